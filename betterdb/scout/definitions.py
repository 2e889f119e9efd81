"""Finds the definitions in a file with tree-sitter. Each grammar is a package of its own, loaded at its first use."""

import functools
import importlib
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from tree_sitter import Language, Node, Parser

_SUFFIXES = {
    "c.language": ".c",
    "c_sharp.language": ".cs",
    "cpp.language": ".cc .cpp .cxx .h .hh .hpp .hxx",
    "go.language": ".go",
    "java.language": ".java",
    "javascript.language": ".js .jsx .mjs .cjs",
    "php.language_php": ".php",
    "python.language": ".py .pyi",
    "ruby.language": ".rb .rake",
    "rust.language": ".rs",
    "typescript.language_tsx": ".tsx",
    "typescript.language_typescript": ".ts .mts .cts",
}
"""By the function that gives the grammar, in the package tree_sitter_NAME."""
_GRAMMARS = {suffix: grammar for grammar, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_NODE_TYPES = """
    function_definition function_declaration function_item function_expression generator_function_declaration
    arrow_function method method_declaration method_definition singleton_method constructor_declaration macro_definition
    class class_definition class_declaration class_specifier abstract_class_declaration record_declaration module
    struct_declaration struct_item struct_specifier enum_declaration enum_item enum_specifier type_spec
    interface_declaration trait_declaration trait_item impl_item type_alias_declaration
"""
_DEFINITIONS = frozenset(_NODE_TYPES.split())
_BEFORE_A_DEFINITION = ("#", "//", "/*", "*", "@", "[", "template")
"""How its comments, decorators and attributes start."""


class Definition(NamedTuple):
    start: int
    """The index of its first line, or of the comment above it."""
    end: int
    """The index after its last line."""
    name: str
    """With the names of those around it, as in `Cart.total`."""


def find_definitions(path: str, lines: Sequence[str], chunk_chars: int) -> list[Definition]:
    """Return the definitions, each before those inside it. One of up to `chunk_chars` is not looked into."""
    if (grammar := _GRAMMARS.get(PurePosixPath(path).suffix.lower())) is None:
        return []
    tree = Parser(_language(grammar)).parse("\n".join([*lines, ""]).encode())
    found: list[Definition] = []
    waiting = [(node, "") for node in reversed(tree.root_node.named_children)]
    while waiting:
        node, outer = waiting.pop()
        (start, _), (last, _) = node.start_point, node.end_point
        if start == last:
            continue
        if node.type in _DEFINITIONS:
            outer = ".".join(filter(None, (outer, _name(node))))
            while start and lines[start - 1].lstrip().startswith(_BEFORE_A_DEFINITION):
                start -= 1
            found.append(Definition(start, min(last + 1, len(lines)), outer))
            if node.end_byte - node.start_byte <= chunk_chars:
                continue
        waiting += ((child, outer) for child in reversed(node.named_children))
    return found


def _name(node: Node) -> str:
    """Return a definition's own name, that of the type which it implements, or the one that it is assigned to."""
    if node.type in ("arrow_function", "function_expression") and not node.child_by_field_name("name"):
        holder = node.parent or node
        named = next(filter(None, map(holder.child_by_field_name, ("name", "key", "left", "property"))), None)
    else:
        named = next(filter(None, map(node.child_by_field_name, ("name", "declarator", "type"))), None)
        while named and (inner := named.child_by_field_name("declarator")):
            named = inner
    return (named.text or b"").decode(errors="replace").partition("\n")[0][:80] if named else ""


@functools.cache
def _language(grammar: str) -> Language:
    package, _, function = grammar.partition(".")
    return Language(getattr(importlib.import_module(f"tree_sitter_{package}"), function)())
