"""The endpoint of a hosted API: its key, its errors, and how long to leave it alone after one."""

import re
import time
from collections.abc import Callable, Mapping
from typing import NoReturn
from urllib.parse import urlsplit

import httpx

from betterdb.core.errors import InputError, ModelReplyError, ModelUnavailableError
from betterdb.core.settings import PREFIX
from betterdb.core.times import parse_time
from betterdb.host.http import check_clear_text, http_client
from betterdb.providers.endpoint import Endpoint, RejectedError
from betterdb.providers.models import Json

_CONNECT_TIMEOUT_S = 5
_FIRST_WAIT_S = 1.0
_LONGEST_BACK_OFF_S = 60.0
_STOPPED_WAIT_S = 300.0
"""The wait after a bad key or an empty account, which only a person can fix."""
_LONGEST_WAIT_S = 3_600.0
_MAYBE_THE_INPUT = (400, 403, 413, 422, 500)
_TOO_LARGE = re.compile(r"too (?:large|long|big)|must be reduced|reduce your (?:message|input|prompt)", re.IGNORECASE)
_OVER_QUOTA = re.compile(r"limit:? (\d{1,15})\b.{0,40}?requested:? ~?(\d{1,15})", re.IGNORECASE)
_NO_SUCH_FORMAT = re.compile("response_format|json_schema|requested parameters")


class HostedEndpoint(Endpoint):
    """An API whose variables start with `setting`, such as `BETTERDB_EMBED`."""

    def __init__(
        self,
        url: str,
        key: str | None,
        setting: str,
        *,
        needs_key: bool,
        headers: Mapping[str, str] | None = None,
        allow_http: bool = False,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        if not _is_web_address(url):
            raise InputError(f"{setting}_URL is not valid. Write it as https://host/v1 or http://host:port/v1.")
        # A key that is no valid header is never sent, since the HTTP library would quote it in its error.
        self._lacks_key = not (key.isascii() and key.isprintable()) if key else needs_key
        signed = {"Authorization": f"Bearer {key}"} if key and not self._lacks_key else {}
        client = http_client(url, {**(headers or {}), **signed})
        parts = urlsplit(url)
        has_secret = bool(key or parts.username or parts.password or parts.query)
        self._may_use_http = allow_http or not has_secret
        where = f"The API at {parts.netloc.rpartition('@')[2]}"
        unreachable = f"{where} could not be reached. Check the network and {setting}_URL."
        remedy = f"Check {setting}_MODEL, and the account's rights and balance."
        super().__init__(client, url, _CONNECT_TIMEOUT_S, where, unreachable, remedy)
        self._setting = setting
        self._clock = clock
        self._last_outage = ""
        self._resume_at = 0.0
        self._back_off_s = _FIRST_WAIT_S

    def check(self) -> None:
        """Raise if the key is missing or would go in clear text, or a wait is not over.

        Nothing is sent, since a request may cost money.
        """
        try:
            check_clear_text(self.url, self._may_use_http, f"set {PREFIX}ALLOW_HTTP=1")
        except InputError as error:
            raise ModelUnavailableError(f"{self._setting}_URL is refused. {error}") from None
        if self._lacks_key:
            raise ModelUnavailableError(f"{self.where} has no usable key. Set {self._setting}_API_KEY.")
        if self._clock() < self._resume_at:
            raise ModelUnavailableError(self._last_outage)

    def send(self, method: str, path: str, body: Json | None, timeout_s: float) -> Json:
        self.check()
        reply = super().send(method, path, body, timeout_s)
        self._back_off_s = _FIRST_WAIT_S
        return reply

    def _refuse(self, response: httpx.Response, error: Json) -> NoReturn:
        # OpenRouter can answer 200 with the real status in the body.
        status = error["code"] if response.is_success and type(error.get("code")) is int else response.status_code
        answered, wait_s = f"{self.where} answered with status {status}.", _retry_after_s(response.headers)
        if "insufficient_quota" in (error.get("type"), error.get("code")) or (status == 402 and wait_s is None):
            self._outage(f"{answered} The account is out of credit: top it up.", _STOPPED_WAIT_S)
        if status == 401:
            self._outage(f"{answered} Check {self._setting}_API_KEY.", _STOPPED_WAIT_S)
        message = str(error.get("message"))
        if status in (*_MAYBE_THE_INPUT, 429) and _is_too_large(message):  # no wait would help
            raise RejectedError(f"{answered} The request is too large for it.")
        if status in (404, 501) and _NO_SUCH_FORMAT.search(message):
            raise RejectedError(answered)
        if status in _MAYBE_THE_INPUT and wait_s is None:
            raise ModelReplyError(answered) if status == 500 else RejectedError(answered)
        if status in (402, 408, 409, 429) or status >= 500:
            self._outage(f"{answered} It is tried again by itself.", wait_s)
        if response.is_success:
            raise ModelReplyError(f"{self.where} sent a reply that could not be used.")
        self._outage(f"{answered} Check {self._setting}_MODEL and {self._setting}_URL.")

    def _outage(self, message: str, wait_s: float | None = None) -> NoReturn:
        """Raise, and have `check` raise the same for `wait_s`, or else for a time that doubles with each outage."""
        self._last_outage = message
        self._resume_at = self._clock() + (self._back_off_s if wait_s is None else wait_s)
        self._back_off_s = min(2 * self._back_off_s, _LONGEST_BACK_OFF_S)
        super()._outage(message)


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _is_too_large(message: str) -> bool:
    """Say whether an error's message means that this one request is over a limit, however little else is sent."""
    amounts = _OVER_QUOTA.search(message)
    return bool(_TOO_LARGE.search(message) or (amounts and int(amounts[2]) > int(amounts[1]) > 0))


def _retry_after_s(headers: httpx.Headers) -> float | None:
    """Return the wait that the API asks for, in milliseconds, in seconds or until a date."""
    after = headers.get("retry-after", "")
    try:
        wait_s = float(headers["retry-after-ms"]) / 1000 if "retry-after-ms" in headers else float(after)
    except ValueError:
        if (until_ms := parse_time(after)) is None:
            return None
        wait_s = until_ms / 1000 - time.time()
    return max(0.0, min(_LONGEST_WAIT_S, wait_s))
