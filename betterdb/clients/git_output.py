"""Finds the commits and pull requests that a shell command made, from the command and what it printed."""

import re
from collections.abc import Iterator

from betterdb.clients.own_commands import simple_commands

_MADE = re.compile(r"^\[(?:detached HEAD|\S+)(?: \([^)\n]+\))? ([0-9a-f]{7,40})\] (.+)$", re.MULTILINE)
_HASH = re.compile(r"^(?:\* |commit )?([0-9a-f]{7,40})(?: +(?:\([^)\n]*\) )?(.*))?$", re.MULTILINE)
_NOT_MADE = re.compile(
    r"^(?:nothing (?:added )?to commit|no changes added to commit|Aborting commit|fatal: |error: |husky - .*failed)"
    r"|\.{3}Failed$",
    re.MULTILINE,
)
_ADDRESS = re.compile(r"^\s*(https?://\S+/(?:pull|merge_requests)/\d+)\s*$", re.MULTILINE)
_HERE_TEXT = re.compile(
    r"""
      "?\$\(cat\s*<<-?\s*['"]?(?P<end>\w+)['"]?\n\s*(?P<inline>[^\n]*).*?^\s*(?P=end)\s*\)"?
    | @(?P<quote>['"])\n\s*(?P<powershell>[^\n]*).*?^(?P=quote)@
    | (?:-F|--file)[ =]?(?:-|/dev/stdin)\s*<<-?\s*['"]?(?P<stop>\w+)['"]?(?P<rest>[^\n]*)\n\s*(?P<piped>[^\n]*).*?
      ^\s*(?P=stop)$
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_COMMITTING = {"commit", "cherry-pick", "revert", "merge", "rebase"}
_MESSAGE = re.compile(r"(?:-[aqsnv]*m|--message=?)(.*)", re.DOTALL)
_TITLE = re.compile(r"(?:-t|--title=?)(.*)", re.DOTALL)


def commits_made(command: str, output: str, has_succeeded: bool | None) -> list[str]:
    """Return each commit as `HASH subject`. One that git announced counts even if a later part failed."""
    runs = list(_runs("git", command))
    if not any(run[0] in _COMMITTING for run in runs):
        return []
    announced = {subject.strip(): hash for hash, subject in _MADE.findall(output)}
    commits = [at for at, run in enumerate(runs) if run[0] == "commit" and "--dry-run" not in run]
    if announced or not commits:
        return [f"{hash} {subject}" for subject, hash in announced.items()]
    is_sure = has_succeeded and not _NOT_MADE.search(output)
    is_shown = any(run[0] in ("log", "rev-parse", "show") for run in runs[commits[-1] :])
    shown = _HASH.findall(output) if is_shown else []
    made = []
    for at in commits if is_sure else ():
        subject = _option(runs[at], _MESSAGE)
        hash = next((hash for hash, rest in shown if subject and subject in rest), "-")
        if hash == "-" and shown and at == commits[-1] and _shows_head_first(runs, at):
            hash, logged = shown[0]
            if subject and logged:  # another commit is at the head
                continue
            subject = subject or logged
        if subject or hash != "-":
            made.append(f"{hash} {subject}".strip())
    return made


def pull_requests_opened(command: str, output: str) -> list[str]:
    """Return each as `ADDRESS title`."""
    runs = [run for run in _runs("gh", command) if run[:2] == ["pr", "create"]]
    if "already exists" in output:
        return []
    pairs = zip(dict.fromkeys(_ADDRESS.findall(output)), runs, strict=False)
    return [f"{address} {_option(run, _TITLE)}".strip() for address, run in pairs]


def checkouts_made(command: str) -> list[str]:
    """Return the arguments of each clone and new worktree. One of them is its folder."""
    runs = (run for run in _runs("git", command) if run[0] in ("clone", "init", "worktree"))
    return [word for run in runs for word in run[1:]]


def _shows_head_first(runs: list[list[str]], commit: int) -> bool:
    at, first = next((at, run) for at, run in enumerate(runs) if run[0] in ("log", "rev-parse", "show"))
    return at > commit and all(word.startswith("-") or word == "HEAD" or word.isdigit() for word in first[1:])


def _runs(program: str, command: str) -> Iterator[list[str]]:
    """Yield the arguments of each run of a program, from its subcommand on."""
    if program not in command:
        return
    for words in simple_commands(_HERE_TEXT.sub(_first_line, command.replace("\\\n", " "))):
        start = next((at for at, word in enumerate(words) if not re.match(r"\w+=|(?:then|do|env|rtk)$", word)), 0)
        if words and words[start].rpartition("/")[2].removesuffix(".exe") == program:
            rest = words[start + 1 :]
            while rest and rest[0].startswith("-"):
                rest = rest[2:] if rest[0] in ("-C", "-c", "-R", "--repo") else rest[1:]
            if rest:
                yield rest


def _first_line(text: re.Match[str]) -> str:
    """Put a message's first line, as one quoted word, in place of its here-document."""
    line = text["inline"] or text["powershell"] or text["piped"] or ""
    word = "'" + line.replace("'", "'\"'\"'") + "'"
    return f"-m {word}{text['rest']}" if text["stop"] else word


def _option(words: list[str], name: re.Pattern[str]) -> str:
    """Return the first line of an option's value, unless the shell would have computed it."""
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if found := name.fullmatch(word):
            line = (found[1] or following).strip().partition("\n")[0].replace('\\"', '"')
            return "" if re.match(r"\$[\w({]", line) else line
    return ""
