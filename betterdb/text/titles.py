"""Finds the real request in a prompt, without what was pasted or wrapped round it."""

import re

from betterdb.core.strings import one_line
from betterdb.text.sentences import sentences_in
from betterdb.text.terms import terms

LONGEST = 120
_ENOUGH_TERMS = 6
_LEAST_TERMS = 3
_CLIENT_COMMANDS = (
    "clear",
    "compact",
    "exit",
    "quit",
    "model",
    "resume",
    "login",
    "status",
    "context",
    "cost",
    "mcp",
    "config",
)
_INTRODUCES_PASTE = re.compile(
    r"(?i)(?:(?:can you )?(?:take a )?look at(?: this)?|i got (?:this|the following)[^:]{0,50}|when running):$"
)
_WRAPPED = re.compile(r"<([a-z][\w-]*)[^<>\n]*>.*?</\1>|\[(?:Image|Pasted|Request interrupted)[^\]\n]*\]", re.DOTALL)
_PLAN = re.compile(
    r"(?im)\A(?:[^\n]{0,60}\bplan\b[^\n]{0,20}\s+)?#{1,2} +(?:(?:implementation )?plan\s?[:—–-] *)?(.{8,})"
)
_COMMAND = re.compile(r"\A[/$][\w:-]+(?:\s+|\Z)")
_ISSUE = re.compile(r"https?://\S+/(?:issues|pull|merge_requests|discussions)/(\d+)\S*")
_ADDRESS = re.compile(r"https?://(?:www\.)?([^\s/]+)\S*")
_LOG = re.compile(r"(?m)^(?:\s*[•⨯❯✗✖×⎿⏺]|\s*\[?\d[\d:./T-]{7}|(?: {4}|\t)(?![-*\d])|Traceback |.*\S {4,}\S).*$")
_POLITE = re.compile(
    r"(?i)^(?:(?:hi|hey|hello|ok(?:ay)?|so|now|also|and|yes|please|(?:can|could|would) (?:you|we)(?! not)|can['’]t we"
    r"|i think(?: that)?|let['’]s"
    r"|i(?: want|['’]d like| would like| need) (?:you )?to)[,!]? +)+"
)
_CLAUSE_END = re.compile(r"[.:;] | [-—–] |, (?:and|but|so|because|especially) ")
_ASKS = re.compile(r"(?i)[?？]$|\b(?:can you|could you|can we|please|i want|i['’]d like|let['’]s)\b")
_FILLER = frozenset(
    terms("yes no ok okay sure thanks thank please go ahead continue hi hello hey look take check again got good great")
)


def request_in(prompt: str) -> str:
    """Return a prompt's request in one line. It is empty for a prompt that asks nothing by itself, such as "go on"."""
    text = _WRAPPED.sub("", prompt[:8_000]).strip()
    if plan := _PLAN.match(text):
        return _clipped(plan[1].replace("**", ""))
    if (command := _COMMAND.match(text)) and len(subject_terms(text[command.end() :])) < _LEAST_TERMS:
        name = command[0].strip("/$ \n")
        return "" if name in _CLIENT_COMMANDS else _clipped(f"{re.sub('[:_-]', ' ', name)} {text[command.end() :]}")
    text = _LOG.sub("", _ADDRESS.sub(r"\1", _ISSUE.sub(r"#\1", _COMMAND.sub("", text))))
    sentences = [each.text for each in sentences_in(text) if not _INTRODUCES_PASTE.match(each.text)]
    is_asked_last = len(sentences) > 2 and _ASKS.search(sentences[-1]) and not any(map(_ASKS.search, sentences[:2]))
    if is_asked_last and len(subject_terms(sentences[-1])) >= _ENOUGH_TERMS:
        sentences = sentences[-1:]  # the request follows what was pasted
    request = ""
    for sentence in sentences[:4]:
        plain = _POLITE.sub("", sentence)
        if plain != sentence and plain.endswith("?"):
            plain = f"{plain[:-1]}."
        if len(subject_terms(request)) >= _LEAST_TERMS and len(request) + len(plain) > LONGEST and request[-1] != ":":
            break
        request = f"{request} {plain}".strip()
        if len(subject_terms(request)) >= _ENOUGH_TERMS and request[-1] != ":":
            break
    return _clipped(request) if subject_terms(request) else ""


def subject_terms(text: str) -> set[str]:
    return set(terms(text)) - _FILLER


def _clipped(text: str) -> str:
    line = one_line(text, LONGEST)
    if line.endswith("…") and (ends := list(_CLAUSE_END.finditer(line, LONGEST // 2))):
        whole = (line[: end.start()] for end in reversed(ends))
        line = next((each for each in whole if each.count("`") % 2 == 0 and each.count("(") == each.count(")")), line)
    if line.endswith("…") and " " in line[LONGEST // 2 :]:
        line = line.rpartition(" ")[0].rstrip(",;:") + "…"
    first = line.partition(" ")[0]
    return (line[0].upper() + line[1:] if first.isalpha() and first.islower() else line).rstrip(":.\\")
