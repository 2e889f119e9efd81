"""Drafts a rules file, and adds rules to one. Whatever is in the file stays as it was written."""

import json
import os
import re
from collections import defaultdict
from pathlib import Path

import msgspec

from betterdb.core.decoding import decode_text
from betterdb.core.errors import InputError
from betterdb.core.redaction import redact_saved
from betterdb.core.strings import printable
from betterdb.git.files import list_files
from betterdb.git.subprojects import RULES_FILE
from betterdb.guard.rule_files import RULE_CHARS, Rule, parse
from betterdb.host.files import write_atomically

_CONTAINERS = {"src", "lib", "app", "apps", "packages", "services", "crates", "cmd", "internal", "pkg", "modules"}
_CODE = (".py", ".js", ".jsx", ".ts", ".tsx", ".mjs", ".go", ".rs", ".java", ".kt", ".rb", ".cs", ".swift", ".php")
_IMPORT = re.compile(r"""(?:from |require\(|import )['"]([^'"\n]+)|^[ \t]*(?:from|import|use|using) +([\w.:]+)""", re.M)
_FILES_READ = 200
_HEAD_BYTES = 4_000
_EXAMPLE = """\
# A rule says what may or may not be written. Add one with `betterdb rules add`, or like this:
#
# [[rules]]
# level = "must"                  # or "should"
# text = "SQL is written only under src/db."
# component = "db"                # leave out for the whole repository
# source = "docs/architecture.md" # optional: the document that states the rule
"""


def draft(root: Path) -> Path:
    """Write a rules file with a component for each main folder, and the dependencies that their imports show."""
    file = root / RULES_FILE
    if os.path.lexists(file):
        raise InputError(f"{file} exists already. Edit it, or remove it to draft a new one.")
    folders = _folders(list_files(root))
    last_names = [Path(folder).name for folder in folders]
    names = {each: Path(each).name if last_names.count(Path(each).name) == 1 else each for each in folders}
    tables = []
    for folder, paths in folders.items():
        imported = _imported(root, paths, set(last_names))
        needs = [names[other] for other in folders if other != folder and Path(other).name in imported]
        key = names[folder] if re.fullmatch(r"[\w-]+", names[folder], re.ASCII) else _toml(names[folder])
        glob = re.sub(r"[][*?\\]|^[#!]", r"\\\g<0>", folder) + "/**"
        depends_on = f"depends_on = {_toml(needs)}\n" if needs else ""
        tables.append(f"[components.{key}]\npaths = {_toml([glob])}\n{depends_on}")
    _write(file, "\n".join((*tables, _EXAMPLE)).encode())
    return file


def add_rule(file: Path, documents: Path, rule: Rule) -> bool:
    """Append a rule to the file. Return False if it has that rule already."""
    rule = msgspec.structs.replace(rule, text=redact_saved(rule.text))
    if not 0 < len(rule.text) <= RULE_CHARS:
        raise InputError(f"A rule needs a text of 1 to {RULE_CHARS} characters.")
    content = file.read_bytes() if file.exists() else b""
    lines = (f"{key} = {_toml(value)}\n" for key, value in msgspec.structs.asdict(rule).items() if value)
    added = f"\n\n[[rules]]\n{''.join(lines)}".encode()
    longer = (content.rstrip() + (added.replace(b"\n", b"\r\n") if b"\r\n" in content else added)).lstrip()
    try:
        known = parse(content)
        parse(longer)
    except InputError as error:
        raise InputError(f"Nothing was added, as {file} needs repair first: {error}.") from error
    if rule.component and rule.component not in known.components:
        declared = ", ".join(known.components) or "none"
        raise InputError(f"{file} has no component {rule.component}. It declares: {declared}.")
    if rule.source and "://" not in rule.source and not (documents / rule.source.partition("#")[0]).exists():
        raise InputError(f"The source {rule.source} does not exist. Give its path from {documents}.")
    if rule not in known.rules:
        _write(file, longer)
    return rule not in known.rules


def _write(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file.resolve(), content, mode=file.stat().st_mode & 0o777 if file.exists() else 0o644)


def _toml(value: str | list[str]) -> str:
    """Write a value as TOML. JSON's strings and lists of strings are TOML's too."""
    return printable(json.dumps(value, ensure_ascii=False))


def _folders(paths: list[str]) -> dict[str, list[str]]:
    """Group the paths by main folder. One that mainly holds folders, such as src or a Python package, is split."""
    present = set(paths)
    folders: defaultdict[str, list[str]] = defaultdict(list)
    for path in paths:
        parts, depth = path.split("/")[:-1], 1
        deepest = 1 if path.startswith(("test/", "tests/")) else min(len(parts), 3)
        package_depth = 2 if path.startswith("src/") else 1
        while depth < deepest and (
            parts[depth - 1] in _CONTAINERS
            or ("/".join((*parts[:depth], "__init__.py")) in present and depth == package_depth)
        ):
            depth += 1
        if parts and not parts[0].startswith("."):
            folders["/".join(parts[:depth])].append(path)
    split = {str(parent) for folder in folders for parent in Path(folder).parents}
    return {folder: held for folder, held in sorted(folders.items()) if folder not in split}


def _imported(root: Path, paths: list[str], folders: set[str]) -> set[str]:
    """Return the folders that these files import from: of each imported name, the first part that is one."""
    words: set[str] = set()
    for path in [path for path in paths if path.endswith(_CODE)][:_FILES_READ]:
        with (root / path).open("rb") as file:
            head = decode_text(file.read(_HEAD_BYTES)).replace("\r\n", "\n")
        quoted = re.findall(r'^\t(?:\w+ )?"([\w./-]+)"$', head, re.MULTILINE) if path.endswith(".go") else []
        for name in (*quoted, *("".join(found) for found in _IMPORT.findall(head))):
            words.update([part for part in re.split(r"[./:]", name) if part in folders][:1])
    return words
