"""The routine actions of development: whether a prompt asks for one, and whether a fact says how to do it."""

import re
from typing import NamedTuple

from betterdb.text.fact_wording import typed_sentences

_ASKING = (
    r"(?:^[-* ]*|[,;:] +|\b(?:and|then|now|please|let'?s|(?:can|could|would) (?:you|we)|(?:time|ready|you|need|want) to"
    r"|how (?:do|should) (?:i|we)) )(?:(?:ok(?:ay)?|yes|so|just|also|go ahead|git) )*"
)
_MAKE = (
    r"(?:make|create|do|cut|open|raise|submit|prepare|start|write|draft|add|run|tag|ship|publish) (?:[\w.-]+ ){0,3}?"
)
_GOVERNING = (
    r"(?:^(?:the |a |our |git )?|\b(?:before|after|when|whenever|every|each|until|never|always|don'?t|not|to|for|we"
    r"|sign|squash)[ -](?:[\w-]+[ -]){0,2}?)"
)
_GOVERNED = r"(?::| (?:steps?|process|procedure|checklist|messages?|subjects?|titles?|descriptions?|notes|must|need)\b)"
_AS_A_NOUN = r"(?! (?:is|was|are|has|hash|id|fails?|failed|\w+ (?:is|was|are|fails?|failed))\b)"


class Action(NamedTuple):
    request: re.Pattern[str]
    mention: re.Pattern[str]
    instruction: re.Pattern[str]
    """A mention that says how or when to do it, as in "before you commit" or "release steps"."""


def _action(verbs: str, nouns: str, forms: str) -> Action:
    return Action(
        re.compile(rf"(?i){_ASKING}(?:(?:{verbs})(?![\w-]){_AS_A_NOUN}|{_MAKE}(?:{nouns})(?![\w-]))"),
        re.compile(rf"(?i)\b(?:{forms})\b"),
        re.compile(rf"(?i){_GOVERNING}(?:{forms})\b|\b(?:{forms}){_GOVERNED}"),
    )


_ACTIONS = (
    _action("commit|amend", "commits?", "commit(?:s|ting)?"),
    _action("(?:force[ -])?push", "push", "push(?:es|ing)?"),
    _action("pr", "prs?|pull requests?|merge requests?", "prs?|pull requests?|merge requests?"),
    _action("merge", "merge", "merg(?:es?|ing)"),
    _action("rebase", "rebase", "rebas(?:es?|ing)"),
    _action("branch off", "branch", "branch(?:es)?"),
    _action("release|publish|ship|bump the version", r"release|version|v\d[\d.]*", "releas(?:es?|ing)|publish(?:ing)?"),
    _action("deploy|redeploy|roll out|ship", "deploy(?:ment)?", "deploy(?:s|ing|ments?)?"),
    _action("roll back|revert", "rollback", "rollbacks?|roll(?:ing)? back|revert(?:s|ing)?"),
    _action("migrate", "migrations?", "migrat(?:e|ing|ions?)"),
    _action("test", "tests?|test suite", "test(?:s|ing)?"),
    _action("lint|format", "lint(?:er)?|formatter", "lint(?:er|ing)?|formatter"),
    _action("rebuild|build (?:it|the (?:app|project|image))", "build", "builds?"),
    _action("review", "review", "review(?:s|ing|ed)?"),
    _action("install|upgrade", "dependency|dependencies|packages?", "dependency|dependencies|install(?:s|ing)?"),
)


def actions_asked_for(prompt: str) -> list[Action]:
    sentences = list(typed_sentences(prompt))
    return [action for action in _ACTIONS if any(map(action.request.search, sentences))]
