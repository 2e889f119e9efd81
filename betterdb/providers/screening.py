"""Tries an embedder on a few texts before a store comes to depend on it."""

import numpy as np

from betterdb.core.errors import ModelReplyError, ModelUnavailableError
from betterdb.core.records import Generation
from betterdb.providers.models import Embedder

_TEXTS = (
    "Nightly backups upload to cold storage.",
    "Why does the login page redirect twice?",
    "Round each invoice total to whole cents.",
    "A stale cache entry broke our release build.",
    "Prefer small commits with clear subjects.",
    "The database query lacks an index on dates.",
)
_LEAST_MARGIN = 0.005


def screen(embedder: Embedder) -> Generation:
    """Say what the embedder is. Raise `ModelUnavailableError` unless it can tell texts apart.

    Each text is embedded twice, and most must be nearer to themselves than to any other. A constant vector fails
    that, and so does noise.
    """
    model = embedder.identify().model
    try:
        first, second = np.split(embedder.embed([*_TEXTS, *reversed(_TEXTS)]), 2)
    except ModelReplyError as error:
        raise ModelUnavailableError(f"{model} failed on a few plain texts. {error} Choose another model.") from error
    cosines = first @ second[::-1].T
    nearest_other = np.where(np.eye(len(_TEXTS), dtype=bool), -1, cosines).max(axis=1)
    if np.median(cosines.diagonal() - nearest_other) < _LEAST_MARGIN:
        raise ModelUnavailableError(f"{model} cannot tell texts apart, so it is not used. Choose another model.")
    return embedder.identify()  # its width is now that of a fresh reply
