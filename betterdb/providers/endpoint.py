"""What Ollama and the hosted APIs share: sending a request, finding whom a failure is due to, splitting long input.

An error never quotes a reply, which may echo the key or the text, because errors are stored and logged.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import httpx
from msgspec.structs import replace

from betterdb.core.errors import ModelReplyError, ModelUnavailableError
from betterdb.core.records import Generation
from betterdb.providers.models import Floats, Json, unit_rows

_EMBED_TIMEOUT_S = 60
_CHAT_TIMEOUT_S = 600
_SHORTEST_SPLIT = 40
_PREFIXES = {
    "mxbai-embed-large": ("Represent this sentence for searching relevant passages: ", ""),
    "nomic-embed-text": ("search_query: ", "search_document: "),
}
"""What a model wants before a query, and before a document. No server adds them."""


class RejectedError(ModelReplyError):
    """The endpoint works, but not with this input. For an embedding, that mostly means that it is too long."""


class TimedOutError(ModelReplyError):
    """The endpoint took the request, and did not answer in time."""


@dataclass
class Endpoint(ABC):
    """The HTTP API of one model. `where`, `unreachable` and `remedy` are the wording of its errors."""

    client: httpx.Client
    url: str
    connect_timeout_s: float
    where: str
    unreachable: str
    remedy: str
    _form: int = 0
    """The first form of a request that the endpoint is not known to refuse."""

    @abstractmethod
    def check(self) -> None:
        """Raise `ModelUnavailableError` if the model is known not to be there."""

    @abstractmethod
    def _refuse(self, response: httpx.Response, error: Json) -> NoReturn:
        """Raise the error that a failed response stands for."""

    def digest(self) -> str:
        """Return what tells this model from another of the same name. Hosted APIs have no such thing."""
        return ""

    def _outage(self, message: str) -> NoReturn:
        raise ModelUnavailableError(message) from None

    def post(self, path: str, forms: Sequence[Json], trivial: Json, timeout_s: float) -> Json:
        """Send a request in the first of its `forms` that the endpoint takes.

        If a form fails with the `trivial` fields too, the input is not to blame. If all do, that is an outage.
        """
        for number in range(self._form, len(forms)):
            self._form = number
            try:
                return self.send("POST", path, forms[number], timeout_s)
            except ModelReplyError:
                if (refusal := self._failure(path, forms[number] | trivial, timeout_s)) is None:
                    raise
            if isinstance(refusal, TimedOutError):
                break
        self._form = 0
        return self._outage(f"{refusal} {self.remedy}")

    def _failure(self, path: str, body: Json, timeout_s: float) -> ModelReplyError | None:
        try:
            self.send("POST", path, body, timeout_s)
        except ModelReplyError as error:
            return error
        return None

    def send(self, method: str, path: str, body: Json | None, timeout_s: float) -> Json:
        timeout = httpx.Timeout(timeout_s, connect=self.connect_timeout_s)
        content, headers = (json.dumps(body), {"Content-Type": "application/json"}) if body else (None, None)
        url = self.url.rstrip("/") + path
        try:
            response = self.client.request(method, url, content=content, headers=headers, timeout=timeout)
        except httpx.ReadTimeout:
            raise TimedOutError(f"{self.where} did not answer in time.") from None
        except Exception:  # the errors of a host's name and of a SOCKS proxy are not among httpx's own
            self._outage(self.unreachable)
        try:
            reply = response.json()
        except (ValueError, RecursionError):
            reply = None
        error = reply.get("error") if isinstance(reply, dict) else None
        if error or not response.is_success or not isinstance(reply, dict):
            self._refuse(response, error if isinstance(error, dict) else {"message": error or response.text})
        return reply


@dataclass
class HttpEmbedder(ABC):
    endpoint: Endpoint
    name: str
    batch_size: int
    provider: str
    _known: Generation | None = None

    @abstractmethod
    def _request(self, texts: Sequence[str]) -> Floats:
        """Embed the texts in one request."""

    def identify(self) -> Generation:
        """Say what the model is right now. Under the same digest, its width is that of its latest reply."""
        digest = self.endpoint.digest()
        if self._known is None or self._known.digest != digest:
            try:
                dim = self._measure()
            except ModelReplyError as error:
                raise ModelUnavailableError(f"{error} {self.endpoint.remedy}") from error
            query, document = _PREFIXES.get(self.name.lower().partition(":")[0].rpartition("/")[2], ("", ""))
            prefixes = {"query_prefix": query, "document_prefix": document}
            self._known = Generation(
                number=0, provider=self.provider, model=self.name, digest=digest, dim=dim, **prefixes
            )
        return self._known

    def embed(self, texts: Sequence[str]) -> Floats:
        """Embed the texts. A batch that is too large is halved, and so is a text, whose halves are averaged."""
        try:
            if len(texts) <= self.batch_size:
                vectors = self._request(texts)
                if self._known:
                    self._known = replace(self._known, dim=vectors.shape[1])
                return vectors
        except RejectedError:
            if len(texts) == 1:
                if (half := len(texts[0]) // 2) < _SHORTEST_SPLIT:
                    raise
                return unit_rows([self.embed([texts[0][:half], texts[0][half:]]).sum(axis=0)], 1)
        middle = len(texts) // 2
        return unit_rows([*self.embed(texts[:middle]), *self.embed(texts[middle:])], len(texts))

    def _post(self, path: str, texts: Sequence[str], **fields: object) -> Json:
        body = {"model": self.name, "input": list(texts), **fields}
        return self.endpoint.post(path, [body], {"input": ["test"]}, _EMBED_TIMEOUT_S)

    def _measure(self) -> int:
        return int(self._request(["width"]).shape[1])


@dataclass
class HttpChat:
    stretch_tokens = 2_000
    """Dense code takes up to 2.5 times the estimate, and must still fit a small context beside the reply."""

    endpoint: Endpoint
    name: str

    def check(self) -> None:
        self.endpoint.check()

    def _post(self, path: str, forms: Sequence[Json], **trivial_fields: object) -> Json:
        self.check()
        # Some servers refuse to give JSON unless the prompt has that word.
        trivial = {"messages": messages(None, "Reply with a short JSON object."), **trivial_fields}
        return self.endpoint.post(path, [{"model": self.name, **form} for form in forms], trivial, _CHAT_TIMEOUT_S)


def messages(system: str | None, text: str) -> list[Json]:
    first = [{"role": "system", "content": system}] if system else []
    return [*first, {"role": "user", "content": text}]
