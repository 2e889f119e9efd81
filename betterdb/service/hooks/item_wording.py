"""Words the injected items that are no memories, for those who read a receipt."""

from pathlib import Path

from betterdb.guard.advice import HANDOFF_HEADING, HANDOFF_ITEM
from betterdb.guard.rule_files import RuleFiles
from betterdb.guard.rules import rule_id
from betterdb.service.hooks.receipts import Receipt

RULE_OF = "a must rule of "
"""Starts the reason for a rule, which then names its file."""

_WORDINGS = {
    HANDOFF_ITEM: HANDOFF_HEADING,
    "when-to-save": "A line on when to save a fact.",
    "left-out": "A line on how much did not fit.",
    "reminder": "A reminder to save what the prompt said.",
    "loop": "A warning that edits go on and the same command still fails.",
    "more-rules": "A line saying that more rules apply than fit.",
    "broken": "A notice that a rules file is broken.",
    "outage": "A notice that the store was away.",
    "team": "A notice of a fault in the connection to the team.",
}


def wording_of(files: RuleFiles, receipt: Receipt, id: str) -> str:
    """Return a rule's text, or what sort of line the item was. Empty for a memory."""
    sort, why = id.partition(":")[0], receipt.delivery.reasons[id]
    if sort != "rule":
        return _WORDINGS.get(sort, "")
    file = files.load(Path(why.removeprefix(RULE_OF)) if why.startswith(RULE_OF) else files.personal)
    texts = (rule.text for rule in (file.map.rules if file else ()) if rule_id(rule) == id)
    return next(texts, "A rule that has been changed or removed since.")
