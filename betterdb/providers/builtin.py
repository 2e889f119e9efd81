"""The built-in embedder: all-MiniLM-L6-v2 on ONNX Runtime, for those who have no Ollama."""

import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from betterdb.core.errors import ModelUnavailableError
from betterdb.core.records import Generation
from betterdb.providers.downloads import model_files
from betterdb.providers.models import Floats, unit_rows

MODEL = "all-MiniLM-L6-v2"

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_WEIGHTS = "onnx/model_quantized.onnx"
_DIM = 384
_TOKENS = 256
_CHARS = 16 * _TOKENS


class BuiltinEmbedder:
    batch_size = 32

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loaded: tuple[Any, Any] | None = None

    def identify(self) -> Generation:
        self._load()
        return Generation(number=0, provider="builtin", model=MODEL, digest=f"{_REVISION}/{_WEIGHTS}", dim=_DIM)

    def embed(self, texts: Sequence[str]) -> Floats:
        # One text a run: with 8-bit weights, a text's vector would otherwise depend on the rest of its batch.
        # It is also faster, as nothing is padded.
        tokenizer, session = self._load()
        rows = []
        for text in texts:
            ids = np.array([tokenizer.encode(text[:_CHARS]).ids], dtype=np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            rows.append(session.run(None, inputs)[0][0].mean(axis=0))
        return unit_rows(rows, len(texts))

    def _load(self) -> tuple[Any, Any]:
        with self._lock:
            self._loaded = self._loaded or _load_model()
            return self._loaded


def _load_model() -> tuple[Any, Any]:
    # Imported here, because a process that embeds with Ollama, or not at all, is 40 MB smaller without them.
    try:
        import onnxruntime
        import tokenizers
    except ImportError as error:
        raise ModelUnavailableError(
            "The built-in embedder needs ONNX Runtime, which is missing or does not load on this Python. "
            "Install BetterDB Memory with Python 3.13, or use Ollama: `ollama pull mxbai-embed-large`, "
            "then `betterdb migrate-embeddings --model mxbai-embed-large`."
        ) from error

    vocabulary, weights = model_files(_REPOSITORY, _REVISION, "tokenizer.json", _WEIGHTS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(4, max(1, (os.cpu_count() or 1) // 2))
    options.enable_cpu_mem_arena = False  # it would keep for good what the longest text has needed, and gains no time
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(max_length=_TOKENS)
        return tokenizer.compile(), onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
    except Exception as error:  # neither library has a family of errors
        raise ModelUnavailableError(
            f"Could not load the built-in embedder. Delete {vocabulary.parent} to have it downloaded again."
        ) from error
