"""Merges the rules of a backup into a rules file. Whatever is in the file stays as it was written."""

import json
from pathlib import Path

import msgspec
from msgspec.structs import replace

from betterdb.core.ids import derive_id
from betterdb.core.redaction import redact
from betterdb.core.strings import printable
from betterdb.guard.rule_files import Component, Rule, parse
from betterdb.host.files import write_atomically


def merge_rules(file: Path, text: str) -> int:
    """Add the rules and components of `text` that the file lacks, and return the number of new rules."""
    offered = f"{redact(text)}\n".encode()
    content = file.read_bytes() if file.exists() else b""
    theirs, ours = parse(offered), parse(content)
    # A component that means other paths here gets another name, so that each rule keeps its reach.
    names = {
        name: f"{name}-{derive_id(*component.paths)[:6]}"
        for name, component in theirs.components.items()
        if ours.components.get(name, component).paths != component.paths
    }
    components = {
        names.get(name, name): replace(each, depends_on=tuple(names.get(other, other) for other in each.depends_on))
        for name, each in theirs.components.items()
        if names.get(name, name) not in ours.components
    }
    known = {replace(rule, text=redact(rule.text)) for rule in ours.rules} | set(ours.rules)
    renamed = (replace(rule, component=names.get(rule.component, rule.component)) for rule in theirs.rules)
    rules = [rule for rule in dict.fromkeys(renamed) if rule not in known]
    tables = [
        *(_table(f"[components.{_toml(name)}]", component) for name, component in components.items()),
        *(_table("[[rules]]", rule) for rule in rules),
    ]
    if tables:
        merged = content + "".join(tables).encode() if content.strip() else offered
        parse(merged)
        write_atomically(file.resolve(), merged)
    return len(rules)


def _table(header: str, record: Component | Rule) -> str:
    lines = (f"{key} = {_toml(value)}\n" for key, value in msgspec.structs.asdict(record).items() if value)
    return f"\n{header}\n{''.join(lines)}"


def _toml(value: object) -> str:
    return printable(json.dumps(value, ensure_ascii=False))
