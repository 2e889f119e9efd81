"""`context`: gives a program's own agent the text that the hooks would inject."""

from msgspec.structs import replace

from betterdb.core import limits
from betterdb.core.ids import derive_id
from betterdb.core.messages_meta import read_id
from betterdb.core.operations.hooks import Brief
from betterdb.core.operations.programs import CONTEXT, ContextRequest
from betterdb.core.redaction import redact
from betterdb.host.files import unless_disk_is_full
from betterdb.recall.brief import names_a_tool
from betterdb.recall.injection import wrap
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.hooks.recalling import PROGRAM
from betterdb.service.hooks.receipts import Delivery, Receipt
from betterdb.service.hooks.selecting import unseen_items
from betterdb.service.team.locating import locate
from betterdb.store.project_lookup import location_of

_EVENT = "UserPromptSubmit"


@handles(CONTEXT)
def program_context(context: Context, request: ContextRequest, owner: str) -> Brief:
    session_id = read_id(request.session_id, "session_id")
    location = locate(context, request.folder, request.project)
    folder = location.worktree if request.project else request.folder
    if (request.caller and request.caller.is_off) or context.switches.is_off(location, folder, session_id):
        return Brief(text="", tokens=0)
    if not context.team_for(location):
        location = location_of(context.store.catalog, request.folder, request.project)
    prompt = redact(request.prompt[: limits.MEMORY_CHARS])
    key = derive_id(request.project or location.path, session_id)  # a program may number each project's sessions from 1
    sessions, now_ms = context.program_sessions, context.store.clock()
    with sessions.locks[key]:
        session = sessions.named(key, PROGRAM, folder)
        in_hand = replace(session, id=session_id, folder=folder or "/", prompts=session.prompts + bool(prompt))
        items, notice = unseen_items(
            context, in_hand, location, prompt, wants_brief=not session.is_briefed, loaded_in=""
        )
        items = [item for item in items if request.tools or not names_a_tool(item)]
        text = wrap(items, notice, names_tools=request.tools)
        delivery = Delivery.of(items, text)
        session.is_briefed, session.prompts = True, in_hand.prompts
        session.shown.update(delivery.reasons, delivery.parts)
        session.see(now_ms)
        sessions.save(session)
    if text:
        origin = {"client": PROGRAM, "session_id": session_id, "folder": folder}
        with unless_disk_is_full():
            context.receipts.add(Receipt(at_ms=now_ms, event=_EVENT, delivery=delivery, **origin))
    return Brief(text=text, tokens=delivery.tokens)
