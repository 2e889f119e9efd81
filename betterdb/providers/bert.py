"""BERT's forward pass for sequence classification, in NumPy: the reranker needs nothing else of PyTorch."""

import json
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]


class BertClassifier:
    """A `BertForSequenceClassification` with one output, from a `config.json` and a `model.safetensors`."""

    def __init__(self, config: Path, weights: Path) -> None:
        settings = json.loads(config.read_bytes())
        self._layers: int = settings["num_hidden_layers"]
        self._heads: int = settings["num_attention_heads"]
        self._epsilon: float = settings["layer_norm_eps"]
        self._weights = _map_safetensors(weights)

    def score(self, first: list[int], second: list[int]) -> float:
        """Return the logit for a pair of texts, given as their tokens."""
        x = self._weights["bert.embeddings.word_embeddings.weight"][first + second]
        segments = self._weights["bert.embeddings.token_type_embeddings.weight"]
        x[: len(first)] += segments[0]
        x[len(first) :] += segments[1]
        x += self._weights["bert.embeddings.position_embeddings.weight"][: len(x)]
        x = self._normalize(x, "bert.embeddings.LayerNorm")
        for number in range(self._layers):
            # Only the first token's state is read after the last layer.
            queried = x[:1] if number == self._layers - 1 else x
            x = self._layer(queried, x, f"bert.encoder.layer.{number}")
        return float(self._dense(np.tanh(self._dense(x, "bert.pooler.dense")), "classifier")[0, 0])

    def _layer(self, queried: Matrix, x: Matrix, name: str) -> Matrix:
        query, key, value = (
            self._dense(source, f"{name}.attention.self.{part}").reshape(len(source), self._heads, -1).swapaxes(0, 1)
            for source, part in ((queried, "query"), (x, "key"), (x, "value"))
        )
        attention = (query / math.sqrt(query.shape[2])) @ key.swapaxes(1, 2)
        attention -= attention.max(axis=2, keepdims=True)
        # Far smaller weights change nothing, and would be subnormal numbers, which processors multiply slowly.
        np.exp(np.maximum(attention, -30, out=attention), out=attention)
        mixed = (attention @ value / attention.sum(axis=2, keepdims=True)).swapaxes(0, 1).reshape(queried.shape)
        x = queried + self._dense(mixed, f"{name}.attention.output.dense")
        x = self._normalize(x, f"{name}.attention.output.LayerNorm")
        x += self._dense(_gelu(self._dense(x, f"{name}.intermediate.dense")), f"{name}.output.dense")
        return self._normalize(x, f"{name}.output.LayerNorm")

    def _dense(self, x: Matrix, name: str) -> Matrix:
        y = x @ self._weights[f"{name}.weight"].T
        y += self._weights[f"{name}.bias"]
        return y

    def _normalize(self, x: Matrix, name: str) -> Matrix:
        x -= x.mean(axis=1, keepdims=True)
        x /= np.sqrt((x * x).mean(axis=1, keepdims=True) + self._epsilon)
        return x * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]


def _gelu(x: Matrix) -> Matrix:
    """Approximate GELU by tanh, since NumPy has no error function."""
    y = x * x
    y *= 0.0356774
    y += 0.7978846
    y *= x
    np.tanh(y, out=y)
    y += 1
    y *= x
    y *= 0.5
    return y


def _map_safetensors(path: Path) -> dict[str, Matrix]:
    """Map the file instead of reading it, so that its memory is given back when the model is dropped."""
    data = np.asarray(np.memmap(path, mode="r"))
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    weights = {}
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if entry.get("dtype") == "F32":
            first, last = entry["data_offsets"]
            values = data[start + first : start + last].view(np.float32).reshape(entry["shape"])
            weights[name] = np.require(values, requirements="A")
    return weights
