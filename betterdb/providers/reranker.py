"""The cross-encoder of deep search: it reads the query and a memory together."""

from collections.abc import Iterator, Sequence
from typing import Any

from betterdb.core.errors import ModelUnavailableError
from betterdb.providers.bert import BertClassifier
from betterdb.providers.downloads import model_files

_REPOSITORY = "cross-encoder/ms-marco-MiniLM-L6-v2"
_REVISION = "233902d25c440f23af6f7d6e94d2946bac0bee0a"
_TOKENS = 512
_QUERY_TOKENS = 96
_CHARS = 16 * _TOKENS


def cross_encode(query: str, texts: Sequence[str]) -> Iterator[float]:
    """Yield how well each text answers, from about -11 to 11. Loading is quick, so nothing stays in memory after."""
    tokenizer, model = _load()
    *query_tokens, separator = tokenizer.encode(query[:_CHARS]).ids
    first = [*query_tokens[:_QUERY_TOKENS], separator]
    for text in texts:
        text_tokens = tokenizer.encode(text[:_CHARS]).ids[1:-1]  # without the start and the separator
        second = [*text_tokens[: _TOKENS - len(first) - 1], separator]
        yield model.score(first, second)


def _load() -> tuple[Any, BertClassifier]:
    names = ("tokenizer.json", "config.json", "model.safetensors")
    vocabulary, config, weights = model_files(_REPOSITORY, _REVISION, *names)
    import tokenizers  # a service that embeds with Ollama has no other use for it

    try:
        tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        tokenizer.padding = tokenizer.truncation = None
        return tokenizer.compile(), BertClassifier(config, weights)
    except Exception as error:  # the library has no family of errors
        raise ModelUnavailableError(
            f"Could not load the reranker. Delete {vocabulary.parent} to have it downloaded again."
        ) from error
