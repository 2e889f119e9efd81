"""Chooses what a session is given: its brief once, and at a prompt what it has not been shown."""

from betterdb.core.operations.hooks import ContextItem
from betterdb.core.records import ProjectLocation
from betterdb.recall.brief import fit_brief
from betterdb.recall.injection import PROMPT_TOKENS, fit_to_budget
from betterdb.service.context import Context
from betterdb.service.hooks.already_loaded import without_loaded
from betterdb.service.hooks.recalling import recall_at
from betterdb.service.hooks.sessions import Session
from betterdb.service.problems import most_serious, problems


def unseen_items(
    context: Context, session: Session, location: ProjectLocation, prompt: str, *, wants_brief: bool, loaded_in: str
) -> tuple[list[ContextItem], str]:
    """Return the items to inject, and a notice of a fault. The agent loads the instruction files of `loaded_in`."""
    recalled = recall_at(context, location, session.folder, session, wants_brief=wants_brief, prompt=prompt)
    reports = wants_brief and not session.is_briefed and not context.team_for(location)
    notice = most_serious(problems(context)) if reports else ""
    whole_brief = without_loaded(recalled.brief, session.client, loaded_in)
    brief = [item for item in fit_brief(whole_brief, notice) if item.id not in session.shown]
    shown = session.shown.union(*(item.keys for item in brief))
    unseen = [item for item in recalled.for_prompt if not item.keys <= shown]
    return [*brief, *fit_to_budget(without_loaded(unseen, session.client, loaded_in), PROMPT_TOKENS)], notice
