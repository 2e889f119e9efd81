"""Tells a failed command from noise, and finds the essence of its output."""

import re
from dataclasses import dataclass

from betterdb.core.ids import derive_id
from betterdb.core.strings import one_line
from betterdb.text.commands import only_reads

FIX = "Fix: "
"""Starts the line of a mistake that says what fixed it."""

_LINE_CHARS = 240
_FILES = 5

_STATUS = re.compile(r"^(?:Error: )?Exit [cC]ode:? -?\d+$\n?", re.MULTILINE)
# The user, the client or a signal stopped the command: it did not fail.
_STOPPED = re.compile(
    r"\A(?:.{0,200}(?:requires? approval|was blocked|hook (?:error|blocked))|Cancelled|Sibling tool|The user "
    r"|Permission (?:to|for) |Working directory |Exit code (?:130|137|143)\b|Command (?:was )?(?:aborted|cancel))"
    r"|\[Request interrupted|^KeyboardInterrupt",
    re.MULTILINE,
)
_FILE_SYSTEM = re.compile(r"\bE(?:ACCES|PERM|ROFS|NOSPC)\b")
_FAILED_TEST = re.compile(r"(?:^|: )(?:FAILED |--- FAIL: |\(fail\) |FAIL: |[✕✗●] |not ok \d+ )\S")
# The most telling kind of line first.
_DIAGNOSES = [
    re.compile(pattern)
    for pattern in (
        r"^E {2,}\S|(?:^|[\s(])[\w.:]*[a-z](?:Error|Exception)\b(?: \[\w+\])?(?::|\)|$)|^panic: |panicked at",
        r"\berror(?: [A-Z]+\d+|\[[\w-]+\])|\.\w+:\d+(?::\d+)?:? (?!warning|note|- warning)\S"
        r"|^CONFLICT |^[A-Z]+\d{3,4} ",
        r"(?i)(?:^|[:\]] |- )(?:fatal|error)(?: error)?: |command not found|no such file|permission denied",
        _FAILED_TEST.pattern,
        r"(?i)\b(?:errors?|ERR!|fail(?:s|ed|ure)?|cannot|can't|could not|unable|not found|no matches|invalid|denied"
        r"|unknown|unrecognized|unused|missing|refused|timed out|not (?:a|an|the|allowed)|ignored by)\b|[×✖❌]",
    )
]
# Lines that say only that something failed, or that are no complaint at all.
_EMPTY_WORDS = re.compile(
    r"(?i)exit(?:ed)? (?:with )?(?:code|status|\()|(?:task|run|command|script|job) failed"
    r"|^\W*(?:fail(?:ed)?|error)\W*$|^warn"
    r"|^(?:ok|pass|\(pass\)|--- pass|✓|✔|hint:|info:|note:|\$ |> |\d+ +[|│]|at |raise |except |=== RUN)|\bPASSED\b"
    r"|\b0 (?:errors?|fail)|^\S+: \(pass\)"
)
# A line as a program prints it, and not as a person speaks of an error.
_PRINTED_ERROR = re.compile(
    r"(?m)^[ \t>]*(?:E {2,}\S|(?:Uncaught )?[\w.]*(?:Error|Exception)(?: \[\w+\])?: \S|(?:panic|fatal|error|ERROR): \S"
    r"|error\[\w+\]: |npm (?:ERR!|error) |FAILED \S+::|--- FAIL: |\S+\.\w+(?::\d+:\d+:|[:(][\d:,]+\)?:? (?:- )?error) "
    r"|\S+: (?:\S+: )?command not found)"
)
_ERROR_AFTER_WORDS = re.compile(r"(?<=[:`] )(?=[A-Z]\w+(?:Error|Exception): \S)")
_PASTED_CHARS = 20_000
_ASSERTION = re.compile(r"(?i)assert|expect")
_PATH = re.compile(r"(?<![\w/.:-])(?:[A-Za-z]:)?[\w@./\\-]{0,200}\w\.[a-z]{1,5}(?=[:(]\d|\", line|::)")
_NOT_OURS = re.compile(r"node_modules|site-packages|/lib/(?:python|ruby)|^/usr/")
_VARYING = re.compile(
    r"(?<![\w.])(?:[A-Za-z]:)?[/\\](?:[\w@.~-]+[/\\])+"  # the folders of an absolute path
    r"|(?<=\w)(?::\d+){1,2}(?=[:\s)]|$)(?<!\d\d\d\d)|\(\d+,\d+\)|\bline \d+"
    r"|\b0x[0-9a-f]+|\b[0-9a-f]{7,}\b|\d[\d.]* ?m?s\b|\d{4}-\d\d-\d\d[T \d:.Z+_-]*|\btmp\w+"
)


@dataclass(frozen=True)
class Failure:
    essence: str
    signature: str
    """The same whenever this error comes back, whatever the folder, line number or time."""
    state: str
    """Changes when anything that the run complains of does, which is how progress shows."""
    files: tuple[str, ...]


def failure_of(command: str, output: str) -> Failure | None:
    """Describe a failure, or return None for noise, such as most slips of a tool that has no shell `command`."""
    if _STOPPED.search(output) or not (command or _FILE_SYSTEM.search(output)):
        return None
    if command and only_reads(command) and not re.search(r"cd:.*(?i:no such)|command not found", output):
        return None
    every_line = [" ".join(line[:500].split()) if line[:2] != "E " else line for line in _said(output).splitlines()]
    lines = [line for line in every_line if line and not _EMPTY_WORDS.search(line)]
    found = [[line for line in lines if diagnosis.search(line)] for diagnosis in _DIAGNOSES]
    # Claude Code used to hand over the user's reason for a refusal as if it were the command's output.
    is_output = _STATUS.search(output) is not None or len(every_line) > 2
    telling = next(filter(None, found), lines[-1:] if is_output else [])
    if not telling:
        return None
    # Of chained Python exceptions the last one ended the program.
    first = telling[-1] if telling is found[0] and "Traceback (most" in output else telling[0]
    test = next((line for line in lines if _FAILED_TEST.search(line)), first)
    essence = [one_line(line.removeprefix("E "), _LINE_CHARS) for line in dict.fromkeys((first, test))]
    # One assertion reads much like another, and a last line may say nothing: those need more to be told apart.
    naming = essence if _ASSERTION.search(first) else essence[:1] if any(found) else [essence[0], command]
    named = _PATH.findall(f"{first}\n{test}") or [path for line in every_line for path in _PATH.findall(line)]
    paths = (path.replace("\\", "/").removeprefix("./") for path in named)
    return Failure(
        essence="\n".join(essence),
        signature=derive_id(*map(_without_varying, naming)),
        state=derive_id(*sorted({_without_varying(line) for each in (telling, *found) for line in each})),
        files=tuple(dict.fromkeys(path for path in paths if not _NOT_OURS.search(path)))[:_FILES],
    )


def pasted_failure(prompt: str) -> Failure | None:
    """Describe the failure whose output a prompt holds, with the signature that it has when the agent meets it."""
    text = _ERROR_AFTER_WORDS.sub("\n", prompt[:_PASTED_CHARS])
    if not (printed := _PRINTED_ERROR.search(text)):
        return None
    start = text.find("Traceback (most", 0, printed.start())
    return failure_of("pasted", text[printed.start() if start < 0 else start :].partition("```")[0])


def has_fix(mistake: str) -> bool:
    return f"\n{FIX}" in mistake


def _said(output: str) -> str:
    return _STATUS.sub("", output).replace("(empty)", "").strip()


def _without_varying(line: str) -> str:
    return " ".join(_VARYING.sub("", line).split())
