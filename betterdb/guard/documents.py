"""Picks the files of a repository that say how it is worked on, and cuts them into sections."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from betterdb.guard.rule_files import matcher

_PROSE = (".md", ".mdx", ".mdc", ".markdown", ".rst", ".txt", ".adoc")

PATTERNS = {
    "readme": ("README", "README.*"),
    "decision-record": (
        *("**/adr/**", "**/adrs/**", "**/decisions/**", "**/decision-records/**", "**/rfcs/**"),
        *("ADR-*", "DECISIONS.*", "ARCHITECTURE.*", "DESIGN.*"),
    ),
    "contributing": ("CONTRIBUTING", "CONTRIBUTING.*", "DEVELOPMENT.*", "CONVENTIONS.*", "STYLEGUIDE.*", "HACKING.*"),
    "agent-instructions": (
        *("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".cursorrules", ".windsurfrules", "**/.cursor/rules/**"),
        *("**/.claude/rules/**", ".github/copilot-instructions.md", ".github/instructions/**"),
    ),
    "lint": (
        *("pyproject.toml", "setup.cfg", "ruff.toml", ".ruff.toml", ".flake8", "mypy.ini", ".pylintrc", "tox.ini"),
        *(".eslintrc*", "eslint.config.*", ".prettierrc*", "biome.json*", "tsconfig.json", ".golangci.*"),
        *("clippy.toml", "rustfmt.toml", ".rubocop.yml", ".editorconfig", ".pre-commit-config.yaml"),
    ),
    "ci": (".github/workflows/*", ".gitlab-ci.yml", ".circleci/config.yml", "Jenkinsfile", "azure-pipelines.yml"),
    "tests": (
        *("test_*.py", "*_test.py", "*_test.go", "*.test.*", "*.spec.*", "*_spec.rb", "*Test.java", "*Test.kt"),
        *("**/tests/*.rs", "**/__tests__/**"),
    ),
}
"""By what the files hold. Case does not matter."""

_MATCHERS = {topic: matcher(*map(str.lower, globs)) for topic, globs in PATTERNS.items()}
_FOREIGN = matcher("node_modules/", "vendor/", "third_party/")
_SECTION_CHARS = 1_200
_HEADING = re.compile(r"#{1,6} +(\S.*?)[ #]*$")
_UNDERLINE = re.compile(r"([=~^-])\1{2,}\s*$")
_TEST = re.compile(
    r"""\s*(?:(?:describe|context|it|test|t\.Run)(?:\.\w+)?[( ]\s*(["'`])(?P<said>.+?)\1"""
    r"|(?:async def|def|func|fn|(?:public )?void|fun) [tT]est_?(?P<named>\w+))"
)


@dataclass(frozen=True)
class Section:
    line: int
    title: str
    text: str


def topic_of(path: str) -> str | None:
    """Return the file's key in `PATTERNS`, if any. Prose must be named like prose: `decisions/` may hold code."""
    name = path.lower().rpartition("/")[2]
    is_prose = name.endswith(_PROSE) or "." not in name[1:]
    topics = (topic for topic, spec in _MATCHERS.items() if spec.match_file(path.lower()))
    found = next((topic for topic in topics if is_prose or topic in ("lint", "ci", "tests")), None)
    return found if found and not _FOREIGN.match_file(path) else None


def sections(topic: str, text: str) -> Iterator[Section]:
    lines = list(enumerate(text.split("\n"), 1))
    if topic == "tests":
        found = ((number, test) for number, line in lines if (test := _TEST.match(line[:500])))
        return _pack("tests", [(number, f"- {test['said'] or _spelled(test['named'])}") for number, test in found])
    return _pack("", lines) if topic in ("lint", "ci") else _by_heading(lines)


def _spelled(name: str) -> str:
    return re.sub(r"_+|(?<=[a-z0-9])(?=[A-Z])", " ", name).strip().lower()


def _by_heading(lines: Sequence[tuple[int, str]]) -> Iterator[Section]:
    """Cut prose at its headings. A section's line is that of its heading."""
    title, start, is_code = "", 0, False
    body: list[tuple[int, str]] = []
    for (number, line), (_, below) in zip(lines, [*lines[1:], (0, "")], strict=True):
        if line.lstrip().startswith(("```", "~~~ ")):
            is_code = not is_code
        heading = None if is_code else _HEADING.match(line[:300])
        is_underlined = line.strip() and _UNDERLINE.match(below) and len(below) >= len(line) and not is_code
        if heading or is_underlined:
            yield from _pack(title, body, start)
            title, start, body = heading[1] if heading else line.strip(), number, []
        elif is_code or not _UNDERLINE.match(line):
            body.append((number, line))
    yield from _pack(title, body, start)


def _pack(title: str, lines: Sequence[tuple[int, str]], start: int = 0) -> Iterator[Section]:
    """Pack lines into sections. A half-full one ends at an empty line, so that an edit seldom moves later breaks."""
    held: list[str] = []
    size = 0
    for number, line in lines:
        for at in range(0, len(line) or 1, _SECTION_CHARS):
            piece = line[at : at + _SECTION_CHARS]
            if held and (size + len(piece) > _SECTION_CHARS or (not piece.strip() and size > _SECTION_CHARS // 2)):
                yield Section(start, title, "\n".join(held).rstrip())
                held, size, start = [], 0, 0
            if held or piece.strip():
                held.append(piece)
                size, start = size + len(piece) + 1, start or number
    if held:
        yield Section(start, title, "\n".join(held).rstrip())
