"""Reads rules files, and keeps the last good version of each for when it breaks."""

import contextlib
import os
import stat
import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, get_args

import msgspec
from pathspec import GitIgnoreSpec

from betterdb.core.decoding import decode_utf8
from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.strings import one_line, printable
from betterdb.host.files import write_atomically
from betterdb.host.home import Home

RULE_CHARS = 2_000
"""A longer rule would crowd the others out of a hook's answer, so it is not injected."""

_FILE_BYTES = 2 * 2**20

Level = Literal["must", "should"]


class Component(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    paths: tuple[str, ...] = ()
    depends_on: tuple[str, ...] = ()


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One rule. Unknown keys are refused: a misspelt `component` would turn a local rule into one for everything."""

    level: Level
    text: Annotated[str, msgspec.Meta(pattern=r"\S")]
    component: str = ""
    source: str = ""


class RuleMap(msgspec.Struct, forbid_unknown_fields=True, dict=True):
    subprojects: tuple[str, ...] = ()
    components: dict[str, Component] = {}
    rules: tuple[Rule, ...] = ()

    @cached_property
    def matchers(self) -> dict[str, GitIgnoreSpec]:
        return {name: matcher(*component.paths) for name, component in self.components.items()}

    def components_of(self, path: str) -> list[str]:
        return [name for name, spec in self.matchers.items() if spec.match_file(path)]


@dataclass(frozen=True)
class RuleFile:
    path: Path
    map: RuleMap
    error: str = ""
    """Why the file cannot be used. `map` is then its last good version, or empty."""
    good_at_s: float | None = None
    """When that last good version was written."""


def matcher(*globs: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(glob.removeprefix("./") for glob in globs)


def parse(content: bytes) -> RuleMap:
    try:
        rule_map = msgspec.convert(_tidied(tomllib.loads(decode_utf8(content))), RuleMap)
        rule_map.components_of("")  # compiles the globs
    except (ValueError, RecursionError) as error:
        raise InputError(one_line(str(error).replace("`$.", "`"), 200)) from error
    return rule_map


def _tidied(value: object, key: str = "") -> object:
    """Drop hidden characters, which TOML can write as escapes, and take a level in any case."""
    if key == "level" and isinstance(value, str):
        if (level := value.strip().lower()) not in get_args(Level):
            raise ValueError(f'a level is "must" or "should", not "{printable(value)}"')
        return level
    if isinstance(value, dict):
        return {printable(key): _tidied(each, key) for key, each in value.items()}
    if isinstance(value, list):
        return [_tidied(each) for each in value]
    return printable(value) if isinstance(value, str) else value


class RuleFiles:
    def __init__(self, home: Home) -> None:
        self.personal = home.path / "rules.toml"
        self._copies = home.folder("rules")
        self._read: dict[Path, tuple[tuple[int, ...], RuleFile]] = {}

    def load(self, path: Path, *, only_own: bool = False) -> RuleFile | None:
        """Read a rules file, if it is there. `only_own` skips another user's, since anyone may write to /tmp."""
        try:
            status = path.stat()
        except (OSError, ValueError):
            return None
        if not stat.S_ISREG(status.st_mode) or (only_own and status.st_uid not in (0, os.getuid())):
            return None
        stamp = status.st_ino, status.st_size, status.st_ctime_ns
        if path not in self._read or self._read[path][0] != stamp:
            self._read[path] = stamp, self._parse(path, status)
        return self._read[path][1]

    def _parse(self, path: Path, status: os.stat_result) -> RuleFile:
        copy = self._copies / f"{derive_id(path)}.toml"
        try:
            if status.st_size > _FILE_BYTES:
                raise InputError(f"It is over {_FILE_BYTES // 2**20} MB")
            content = path.read_bytes()
            rule_map = parse(content)
        except (InputError, OSError) as error:
            with contextlib.suppress(InputError, OSError):
                return RuleFile(path, parse(copy.read_bytes()), str(error), copy.stat().st_mtime)
            return RuleFile(path, RuleMap(), str(error))
        with contextlib.suppress(OSError):  # a full disk must not keep good rules from being served
            write_atomically(copy, content, durable=False)
            os.utime(copy, (status.st_atime, status.st_mtime))
        return RuleFile(path, rule_map)
