"""Gets a failure, and what was done about it, into the store while the conversation goes on."""

from pathlib import Path

from betterdb.clients.databases import is_database
from betterdb.clients.events import Event
from betterdb.clients.tool_calls import ToolCall
from betterdb.core.ids import derive_id
from betterdb.core.records import Batch, Origin, ProjectLocation, Role, Turn
from betterdb.core.redaction import redact
from betterdb.git import locations
from betterdb.ingest.transcript_files import is_transcript_there
from betterdb.service.context import Context
from betterdb.service.hooks.sessions import Session


def report(
    context: Context, event: Event, session: Session, location: ProjectLocation, call: ToolCall, *, is_news: bool
) -> None:
    """Have the transcript read now or, if it has no tool results, store the call itself as turns.

    `is_news` says that a command failed, or passed after failing.
    """
    path = Path(session.transcript)  # a hook has no time to look into a database
    if event.client.has_results_in_transcript and (is_database(path.parent) or is_transcript_there(path)):
        if is_news:
            context.watcher.look_at(session)
        return
    if not is_news and not any(loops.streaks for loops in session.loops.values()):
        return
    now_ms = context.store.clock()
    conversation = derive_id(session.client, session.id, "tool events")
    paths = (redact(locations.relative(path, location, event.text("cwd") or session.folder)) for path in call.files)
    command, error, *files = context.capture.lineages.without_echoes(
        session.client, session.id, (call.command, call.error or "Exit code 1", *paths)
    )
    said: list[tuple[Role, str]] = [("action", command)]
    if call.error is not None:
        said.append(("error", error))
    turns = tuple(
        Turn(
            id=derive_id(conversation, position, now_ms),
            conversation=conversation,
            position=position,
            exchange=session.reported,
            role=role,
            text=text,
            said_at_ms=now_ms,
            tool=call.tool,
            call=derive_id(conversation, session.reported, now_ms),
            files=tuple(files) if role == "action" else (),
            changes_files=bool(files) and role == "action",
        )
        for position, (role, text) in enumerate(said, session.reported)
    )
    session.reported += len(turns)
    # As a subagent's work it gets no summary, and no brief takes it for the last conversation.
    origin = Origin(
        conversation=conversation,
        session_id=session.id,
        client=session.client,
        source="",
        location=location,
        is_subagent=True,
    )
    batch = Batch(format=1, origin=origin, turns=turns, ended=True, live=True)
    if admitted := context.switches.admit(batch, session.folder):
        context.watcher.send_soon(admitted)
