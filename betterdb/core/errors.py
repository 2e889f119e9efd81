"""The one family of errors. Each message is a line that names the cause and the remedy."""


class BetterDBError(Exception):
    """Something that the user can understand and put right."""


class InputError(BetterDBError):
    """A request, file or setting is not acceptable."""


class NotFoundError(BetterDBError):
    """A memory or project does not exist."""


class OutageError(BetterDBError):
    """Something that we depend on is away. That is no item's fault, so it uses up no retries."""


class StoreUnavailableError(OutageError):
    """Valkey cannot be reached, or refuses writes."""


class NewerStoreError(BetterDBError):
    """A later release has written to the store."""


class ModelUnavailableError(OutageError):
    """A model cannot be reached, found or downloaded."""


class ModelMismatchError(ModelUnavailableError):
    """The embedder at hand is not the one that made the stored vectors."""


class ModelReplyError(BetterDBError):
    """A model failed on this input, or its reply is unusable."""


class AccessError(BetterDBError):
    """A team's server does not accept the token."""


class RateLimitError(OutageError):
    """A team's server asks the caller to slow down."""


class NotATranscriptError(InputError):
    """A file is in no format that we know."""
