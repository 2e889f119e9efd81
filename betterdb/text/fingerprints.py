"""Digests that stand for a distinctive line of code, a commit's subject, or an issue or pull request."""

import re

from betterdb.core.annotations import line_digests
from betterdb.core.ids import derive_id

ANY_REPOSITORY = "*"

_COMMON_CODE = """
    abstract and any append args argv as assert async await begin bool boolean break case catch char class classmethod
    cls console const context continue ctx dataclass def default defer del dict div do done elif else end enum err error
    errors esac except exception exit export exports extends false fi final finally float fmt fn for from func function
    helper if impl in init int interface is len let list log main map module mut name new nil none not null number ok
    option or override parallel pass print println private property protected pub public raise range require result
    return run self some static staticmethod std str strict string struct super switch sys test testing then this throw
    true try type undefined unwrap use value var void while with yield
"""
_COMMON_WORDS = frozenset(_COMMON_CODE.split())
_WORD = re.compile(r"[^\W_]{2,}|\d")
_PREAMBLE = re.compile(
    r"""\s*(?:(?:import|package|using|use)\s+(?:[\w.:*]+(?:\sas\s\w+)?;?\s*$|[{("']|.*\sfrom\s["'])"""
    r"|from\s\S+\simport\s"
    r"""|\#include|\#!|.*=\s*require\(|"[\w./-]+"\s*$|.*SPDX-License)"""
)
_NUMBER_AT_END = re.compile(r"\s*\(#\d+\)$")
_REFERENCE = re.compile(
    r"(?:https?://[^/\s]+/(?P<address>[\w./-]{3,200}?)/(?:-/)?(?:issues|pull|pulls|merge_requests)/"
    r"|(?<![\w/.&#-])(?<!\[Image )(?<!\[Pasted text )(?P<named>[\w.-]+/[\w.-]+)?#"
    r"|\b(?:pr|issue|pull request|gh (?:pr|issue) [a-z]+) ?#?)(?P<number>[1-9]\d{0,8})(?!\w|\.\d)",
    re.IGNORECASE,
)


def distinctive_digest(line: str) -> str:
    """Return a line's digest. Empty for a line that any code has: an import, or one of keywords and stock names."""
    if _PREAMBLE.match(line) or all(word in _COMMON_WORDS or word in "01" for word in _WORD.findall(line.lower())):
        return ""
    return next(iter(line_digests(line)), "")


def subject_digest(subject: str) -> str:
    """Return the digest of a commit's subject, without the number that a squash merge adds."""
    return derive_id(_NUMBER_AT_END.sub("", " ".join(subject.split())).casefold())


def reference_digest(repository: str, number: str) -> str:
    return derive_id(repository.casefold(), number)


def parse_reference(text: str) -> tuple[str, str] | None:
    """Return the repository, if it is given, and the number of the issue or pull request that a text starts with."""
    found = _REFERENCE.match(text)
    return (found["address"] or found["named"] or "", found["number"]) if found else None


def reference_digests(text: str) -> set[str]:
    """Return a digest of each issue and pull request that a text names. An address also counts for any repository."""
    digests = set()
    for found in _REFERENCE.finditer(text):
        digests.add(reference_digest(found["address"] or found["named"] or "", found["number"]))
        if found["address"]:
            digests.add(reference_digest(ANY_REPOSITORY, found["number"]))
    return digests
