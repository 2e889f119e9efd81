"""Adds the user's profile and personal rules to what a project recalls. Both are read on this machine only."""

import contextlib
from collections.abc import Sequence

from betterdb.core.errors import BetterDBError
from betterdb.core.operations.hooks import ContextItem, Recalled, RecallRequest
from betterdb.guard.rule_files import RULE_CHARS
from betterdb.guard.rules import rule_id, rule_line
from betterdb.recall.brief import profile_items, with_opening
from betterdb.recall.profile import PROFILE, profile_facts
from betterdb.recall.prompt_facts import action_items
from betterdb.service.context import Context
from betterdb.text.actions import actions_asked_for


def with_profile(context: Context, request: RecallRequest, recalled: Recalled) -> Recalled:
    actions = actions_asked_for(request.prompt)
    opening = personal_rules(context) if request.wants_brief else []
    for_action: Sequence[ContextItem] = []
    if request.wants_brief or actions:
        with contextlib.suppress(BetterDBError):  # a team's project is served even while the own store is away
            context.open()
            facts = profile_facts(context.store, context.indexes)
            opening += profile_items(context.store, facts) if request.wants_brief else []
            for_action = action_items(context.store, facts, actions, PROFILE, request.session_id)
    for_prompt = {item.id: item for item in (*for_action, *recalled.for_prompt)}
    return Recalled(with_opening(opening, recalled.brief), list(for_prompt.values()))


def personal_rules(context: Context) -> list[ContextItem]:
    """Return the personal rules that are not bound to certain files, the musts first."""
    file = context.rule_files.load(context.rule_files.personal)
    if file is None:
        return []
    general = (rule for rule in file.map.rules if not rule.component and len(rule.text) <= RULE_CHARS)
    return [
        ContextItem(
            rule_id(rule),
            rule_line(rule, is_stale=bool(file.error)),
            "brief: a personal rule",
            "The user's own rules, for every project",
            is_history=False,
            stands_for=1,
        )
        for rule in sorted(general, key=lambda rule: rule.level != "must")
    ]
