"""What Ollama and the hosted APIs share: sending a request, finding whom a failure is due to, splitting long input.

An error never quotes a reply, which may echo the key or the text, because errors are stored and logged.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import httpx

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


@dataclass
class Endpoint(ABC):
    """The HTTP API of one model. `where`, `unreachable` and `remedy` are the wording of its errors."""

    client: httpx.Client
    url: str
    connect_timeout_s: float
    where: str
    unreachable: str
    remedy: str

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

    def post(self, path: str, body: Json, trivial: Json, timeout_s: float) -> Json:
        """Send `body`. If it fails with the `trivial` fields too, the endpoint is to blame and not the input."""
        try:
            return self.send("POST", path, body, timeout_s)
        except ModelReplyError:
            try:
                self.send("POST", path, body | trivial, timeout_s)
            except ModelReplyError as error:
                self._outage(f"{error} {self.remedy}")
            raise

    def send(self, method: str, path: str, body: Json | None, timeout_s: float) -> Json:
        timeout = httpx.Timeout(timeout_s, connect=self.connect_timeout_s)
        try:
            response = self.client.request(method, self.url.rstrip("/") + path, json=body, timeout=timeout)
        except httpx.ReadTimeout:
            raise ModelReplyError(f"{self.where} did not answer in time.") from None
        except (httpx.HTTPError, httpx.InvalidURL):
            self._outage(self.unreachable)
        try:
            reply = response.json()
        except (ValueError, RecursionError):
            reply = None
        error = reply.get("error") if isinstance(reply, dict) else None
        if error or not response.is_success or not isinstance(reply, dict):
            self._refuse(response, error if isinstance(error, dict) else {})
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
        """Say what the model is right now. Its width is measured again only if its digest has changed."""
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
                return self._request(texts)
        except RejectedError:
            if len(texts) == 1:
                if (half := len(texts[0]) // 2) < _SHORTEST_SPLIT:
                    raise
                return unit_rows([self.embed([texts[0][:half], texts[0][half:]]).sum(axis=0)], 1)
        middle = len(texts) // 2
        return unit_rows([*self.embed(texts[:middle]), *self.embed(texts[middle:])], len(texts))

    def _post(self, path: str, texts: Sequence[str], **fields: object) -> Json:
        body = {"model": self.name, "input": list(texts), **fields}
        return self.endpoint.post(path, body, {"input": ["test"]}, _EMBED_TIMEOUT_S)

    def _measure(self) -> int:
        return int(self._request(["width"]).shape[1])


@dataclass
class HttpChat:
    endpoint: Endpoint
    name: str

    def check(self) -> None:
        self.endpoint.check()

    def _post(self, path: str, system: str | None, text: str, fields: Json, **trivial_fields: object) -> Json:
        self.check()
        messages = [{"role": "system", "content": system}] if system else []
        body = {"model": self.name, "messages": [*messages, {"role": "user", "content": text}], **fields}
        trivial = {"messages": [{"role": "user", "content": "Hi"}], **trivial_fields}
        return self.endpoint.post(path, body, trivial, _CHAT_TIMEOUT_S)
