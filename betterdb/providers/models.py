"""The interfaces of an embedder and of a chat model."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from betterdb.core.errors import ModelReplyError
from betterdb.core.records import Generation

Floats = NDArray[np.float32]
Json = dict[str, Any]


class Embedder(Protocol):
    """Turns texts into vectors. An outage is a `ModelUnavailableError`, and a bad input a `ModelReplyError`."""

    batch_size: int

    def identify(self) -> Generation:
        """Say what the model is right now, as generation 0."""

    def embed(self, texts: Sequence[str]) -> Floats:
        """Return one row of unit length for each text, in order."""


class ChatModel(Protocol):
    name: str
    stretch_tokens: int
    """How much of a conversation it reads at once."""

    def check(self) -> None:
        """Raise `ModelUnavailableError` unless the model is there. Quick: it does not load the model."""

    def complete(self, instructions: str, text: str, schema: Json, temperature: float) -> str:
        """Return the whole reply, which should be JSON of that schema."""


def unit_rows(rows: ArrayLike, count: int) -> Floats:
    """Return the rows scaled to unit length. Raise `ModelReplyError` unless they are `count` usable vectors."""
    try:
        matrix = np.asarray(rows, dtype=np.float32)
    except (TypeError, ValueError):
        matrix = np.empty(0, dtype=np.float32)
    if matrix.ndim != 2 or len(matrix) != count:
        raise ModelReplyError("The embedder did not return one vector for each text.")
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    if not (np.isfinite(lengths) & (lengths > 0)).all():
        raise ModelReplyError("The embedder returned a vector that is zero or not a number.")
    return np.asarray(matrix / lengths, dtype=np.float32)
