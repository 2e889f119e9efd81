"""Tells from its output that a test, lint or build failed, where a pipe or the client hides the exit status."""

import re

_CHECK = re.compile(
    r"(?<![\w./-])(?:\w*test|tests|\w*lint|golangci-lint|check|typecheck|build|vet|tsc|mypy|pyright|ruff|clippy"
    r"|jest|rspec|phpunit|make|mvn|gradlew?|tox|nox)(?![\w./=-])"
)
_SHOWS = re.compile(r"(?:^|&& |; )(?:git|gh|cat|grep|rg|sed|head|tail|ls|find|echo|curl|docker logs|kubectl)\b[^&;\n]*")
_HIDES = re.compile(r"\||;|\n")
_VERDICT = re.compile(
    r"^(?:--- )?FAIL(?:ED)?\b|^\(fail\) |^error(?:\[\w+\])?: |^npm (?:ERR!|error) |^BUILD FAIL|^make.{0,10}: \*\*\*"
    r"|(?<![\w.:])[1-9]\d* (?:fail(?:ed|ing|ures?)?|errors?)\b(?!:)|\berror (?:TS|CS)\d+|\bERROR +(?:task|run) failed"
    r"|^\S+:\d+(?::\d+)?: (?:fatal )?error\b|^Traceback \(most recent|: command not found$",
    re.MULTILINE,
)
_END_CHARS = 3_000


def is_check(command: str) -> bool:
    """Say whether a command runs tests, a linter or a build."""
    return _CHECK.search(_SHOWS.sub("", command[:2_000])) is not None


def may_hide_failure(command: str) -> bool:
    """Say whether a check's exit status may be hidden: `pytest | tail` ends with the status of `tail`."""
    return _HIDES.search(command) is not None and is_check(command)


def shows_failure(output: str) -> bool:
    """Say whether the output ends in a verdict of failure. The rest does not count: passing tests log errors too."""
    return _VERDICT.search(output[-_END_CHARS:]) is not None
