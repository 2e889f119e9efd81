"""Asks the agent to save what a prompt says, if that looks meant to last."""

import contextlib

from betterdb.core.errors import BetterDBError
from betterdb.core.operations.hooks import ContextItem
from betterdb.core.operations.memories import RELATED_FACTS, RelatedFact, RelatedRequest
from betterdb.core.records import ProjectLocation, Visibility
from betterdb.core.strings import one_line
from betterdb.recall.profile import PROFILE
from betterdb.service.context import Context
from betterdb.service.handlers.facts import related_in
from betterdb.service.hooks.sessions import Session
from betterdb.text.fact_wording import lasting_sentences, says_everywhere

_ONE_PROMPT_IN = 10
_FACTS_NAMED = 2
_FACT_CHARS = 60
_PROMPT_CHARS = 1_000
_EMBED_TIMEOUT_S = 0.05
_SERVER_TIMEOUT_S = 0.15


def reminder(context: Context, session: Session, location: ProjectLocation, prompt: str) -> list[ContextItem]:
    if not context.settings.remind_to_save or not (said := lasting_sentences(prompt)):
        return []
    if not (_has_room([session]) and _has_room(context.sessions.since(0))):
        return []
    session.reminders += 1
    tool = "store_insight (everywhere=true)" if any(map(says_everywhere, said)) else "store_insight"
    text = f"If what the user just said is meant to last, save it with {tool} as one self-contained sentence."
    if related := _replaceable(context, location, prompt[:_PROMPT_CHARS])[:_FACTS_NAMED]:
        named = ", ".join(f"{fact.id} {one_line(fact.text, _FACT_CHARS)!r}" for fact in related)
        text += f" Pass as replaces any of these quoted facts that it ends: {named}"
    return [ContextItem(f"reminder:{session.prompts}", text, "the prompt may state a fact", is_history=False)]


def _has_room(sessions: list[Session]) -> bool:
    """Say whether one more reminder keeps these sessions within their share. The first need not wait for its turn."""
    given = sum(each.reminders for each in sessions)
    return not given or (given + 1) * _ONE_PROMPT_IN <= sum(each.prompts for each in sessions)


def _replaceable(context: Context, location: ProjectLocation, text: str) -> list[RelatedFact]:
    found: list[RelatedFact] = []
    with contextlib.suppress(BetterDBError):  # the reminder is of use without them
        if team := context.team_for(location):
            request = RelatedRequest(folder="/", text=text)
            found += team.call(RELATED_FACTS, request, location=location, timeout_s=_SERVER_TIMEOUT_S)
        elif project := context.store.catalog.find(location):
            found += related_in(context, Visibility(project=project.pk), text, _EMBED_TIMEOUT_S)
        found += related_in(context, PROFILE, text, _EMBED_TIMEOUT_S)
    return [each for each in found if not each.is_suggested]
