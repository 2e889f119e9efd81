"""Finds the files, symbols, packages, services, people and error types that a text names, by their spelling."""

import posixpath
import re
from collections.abc import Iterator

from betterdb.core.records import Entity, EntityType, Memory
from betterdb.text.technologies import SPELLINGS, TYPE

_CHARS = 10_000
_MOST = 40
_NAME_CHARS = 200
_EXTENSIONS = (
    "py|pyi|ts|tsx|js|jsx|mjs|cjs|go|rs|java|kt|swift|rb|php|c|h|cc|cpp|hpp|cs|ex|scala|sh|ps1|sql|proto|tf|vue"
    "|svelte|css|scss|html|md|mdx|rst|txt|json|jsonl|yaml|yml|toml|ini|cfg|xml|lock"
)
_NOT_A_NAME = r"(?!(?:the|a|an|this|that|our|my|your|each|every|one|same|new|old|it|and|or|of|to|in|for|is|as)\b)"
_NOBODY = r"(?!(?:It|He|She|They|We|You|This|That|Who|User|Assistant|Nobody|Everyone|Someone|Git)\b)"
_NO_FILE = re.compile(r"\b[a-z]+://\S+|\b(?:Node|Next|Nuxt|Vue)\.js\b")
_WORD = re.compile(r"[a-z][a-z0-9]+")
_PATTERNS: list[tuple[EntityType, re.Pattern[str]]] = [
    ("file", re.compile(rf"(?<![\w./@-])([\w./@-]{{0,200}}\w\.(?:{_EXTENSIONS})|Dockerfile|Makefile)(?![\w(]|\.\w)")),
    ("error", re.compile(r"\b((?:[A-Z][A-Za-z0-9]{1,60})(?:Error|Exception)|ERR_[A-Z_]+|(?:TS|E)\d{4})\b")),
    ("error", re.compile(r"\b(E(?:NOENT|ACCES|PERM|PIPE|EXIST|MFILE|NOSPC|ADDRINUSE|TIMEDOUT|CONN[A-Z]+)|SIGSEGV)\b")),
    ("package", re.compile(r"(?<![\w/])(@[a-z][\w-]*/[a-z][\w-]*)")),
    ("package", re.compile(rf"\b(?:npm|pnpm|yarn|bun|pip|uv|cargo) (?:install|add) (?:-\S+ )*{_NOT_A_NAME}(\w[\w-]+)")),
    ("service", re.compile(r"\b([a-z][a-z0-9]{1,30}-(?:service|svc|api|worker|gateway))\b")),
    ("service", re.compile(rf"\b(?:[Tt]he|[Oo]ur) {_NOT_A_NAME}([A-Za-z][\w-]{{1,30}} service)\b")),
    ("person", re.compile(r"(?<=[a-z,] )@(?!param\b|returns?\b|latest\b)([a-zA-Z][\w-]{2,38})(?![\w/(-]|\.\w)")),
    ("person", re.compile(rf"\b{_NOBODY}([A-Z][a-z]+) (?:now )?(?:owns|maintains|said|asked|suggested|approved)\b")),
    ("person", re.compile(rf"\b(?:[Pp]ing|asked|(?:owned|maintained|reviewed) by) {_NOBODY}([A-Z][a-z]+)\b")),
    ("symbol", re.compile(r"\b(_*[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+|[A-Za-z][a-z0-9]+(?:[A-Z][a-z0-9]+)+)\b")),
    ("symbol", re.compile(r"\b([A-Za-z_]\w{2,})\(\)")),
]


def named_in(text: str) -> list[Entity]:
    found: dict[str, Entity] = {}
    for entity in _matches(_NO_FILE.sub(" ", text[:_CHARS])):
        if len(entity.name) <= _NAME_CHARS:
            found.setdefault(normalize_name(entity.name), entity)
    return list(found.values())[:_MOST]


def entities_of(memory: Memory) -> list[Entity]:
    """Return what its text names, the files that it is about under each of their names, and what a model found."""
    files = (*memory.files, *(new for _, new in memory.renamed))
    every = (*(Entity("file", path) for path in files), *named_in(memory.text), *memory.entities)
    return list({normalize_name(entity.name): entity for entity in reversed(every)}.values())[::-1]


def names_of(memory: Memory) -> set[str]:
    """Return the names that lead to a memory. A file is also known without its folder."""
    entities = entities_of(memory)
    short = (posixpath.basename(entity.name) for entity in entities if entity.type == "file")
    return {normalize_name(name) for name in (*short, *(entity.name for entity in entities))}


def normalize_name(name: str) -> str:
    """Give every spelling of a name the same form."""
    name = name.strip("` ").casefold().removeprefix("./").removeprefix("@").removesuffix("()")
    return SPELLINGS.get(name, name)


def _matches(text: str) -> Iterator[Entity]:
    for word in dict.fromkeys(map(normalize_name, _WORD.findall(text.lower()))):
        if word in TYPE:
            yield Entity(TYPE[word], word)
    for type, pattern in _PATTERNS:
        yield from (Entity(type, name.removeprefix("./")) for name in pattern.findall(text))
        if type == "file":
            text = pattern.sub(" ", text)  # or test_cart.py would name a symbol too
