"""Sends much to a team's server at once, within its rate limit, and waits until it is stored."""

import time
import uuid
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from betterdb.core.errors import InputError, OutageError, RateLimitError
from betterdb.core.operations import team
from betterdb.core.operations.base import AnswerT, Operation, Progress, RequestT
from betterdb.core.records import Batch
from betterdb.service.context import Context
from betterdb.service.team.routing import connected_team

CHARS_AT_ONCE = 200_000
"""The text of one request, which then stays under the megabyte that proxies commonly allow."""
POLL_S = 0.2
STALL_S = 120


class Upload:
    def __init__(self, context: Context) -> None:
        self.team = connected_team(context)
        self.pushed = 0
        self.stored: list[int] = []
        """For each pushed batch that is stored by now: its new turns, or `SET_ASIDE`."""
        self._context = context
        self._receipt = uuid.uuid4().hex

    def ask(self, operation: Operation[RequestT, AnswerT], request: RequestT, **options: Any) -> AnswerT:
        while not self._context.stopping.is_set():
            if self._context.team is not self.team:
                raise InputError("This machine has changed its team meanwhile. Run the command again.")
            try:
                return self.team.call(operation, request, **options)
            except RateLimitError:
                time.sleep(POLL_S)
            except OutageError as error:
                raise OutageError(f"{error} Once it answers, run the command again.") from error
        raise OutageError("The service is stopping. Nothing is lost: run the command again.")

    def push(self, batch: Batch) -> None:
        self.ask(team.PUSH, team.PushRequest(batch=replace(batch, receipt=self._receipt)))
        self.pushed += 1

    def await_storing(self) -> Iterator[Progress]:
        moved = time.monotonic()
        while (done := len(self.stored)) < self.pushed:
            yield Progress(step="storing", done=done, total=self.pushed)
            time.sleep(POLL_S)
            self.stored = self.ask(team.COLLECT, team.CollectRequest(receipt=self._receipt))
            if len(self.stored) > done:
                moved = time.monotonic()
            elif time.monotonic() - moved > STALL_S:
                raise OutageError("The team's server has the text, but is not storing it. Check its workers.")
