"""Reads once more the transcripts that a release without annotations read. Each cursor records that it is done."""

import contextlib
import time

from betterdb.core.errors import InputError
from betterdb.service.context import Context

_PAUSE_S = 1.0


def annotate_known_transcripts(context: Context) -> None:
    """Go through the cursors while nothing else is queued, resting for as long as each took. Then wait for the end."""
    context.open()
    for file in sorted((context.home.path / "cursors").glob("*.json")):
        while context.spool or context.store.inbox:
            if context.stopping.wait(_PAUSE_S):
                return
        began = time.monotonic()
        with contextlib.suppress(InputError):  # the transcript is gone or unreadable
            context.capture.annotate(file, context.spool.send, is_teams=context.team_for)
        if context.stopping.wait(time.monotonic() - began):
            return
    context.stopping.wait()
