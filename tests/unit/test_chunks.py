"""Reading a source file as redacted lines, and cutting it at its definitions."""

import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from betterdb.git.source_files import source_lines
from betterdb.scout.chunks import cut
from tests.support.secrets import ADDRESS, CORE, PEM

BRACES = "{\n  work();\n}"
TWO_DEFINITIONS = {
    "a.py": "def one():\n    work()\n\n# Says why.\n@cached\ndef two():\n    work()",
    "a.rb": "def one\n  work\nend\n# Says why.\ndef two\n  work\nend",
    "a.go": f"func one() {BRACES}\n// Says why.\nfunc (c *Cart) two() {BRACES}",
    "a.rs": f"fn one() {BRACES}\n/// Says why.\n#[inline]\npub fn two() {BRACES}",
    "a.js": f"function one() {BRACES}\n// Says why.\nexport const two = () => {BRACES}",
    "a.ts": f"function one(): void {BRACES}\n// Says why.\ninterface two {{\n  x: number\n}}",
    "a.tsx": f"function one() {BRACES}\n// Says why.\nconst two = () => (\n  <b>hi</b>\n)",
    "a.c": f"int one() {BRACES}\n/* Says why. */\nchar *two(int x) {BRACES}",
    "a.cpp": f"int one() {BRACES}\n// Says why.\ntemplate <class T>\nT two(T x) {BRACES}",
    "A.java": "class one {\n  int x;\n}\n// Says why.\nenum two {\n  X\n}",
    "a.cs": "class one {\n  int x;\n}\n// Says why.\nstruct two {\n  int x;\n}",
    "a.php": f"<?php function one() {BRACES}\n// Says why.\nfunction two() {BRACES}",
}


@pytest.mark.parametrize("path", TWO_DEFINITIONS)
def test_each_grammar_cuts_at_definitions_and_keeps_the_comment_above(path):
    first, second = cut(path, TWO_DEFINITIONS[path].split("\n"))

    assert (first.name, first.line, second.name, second.line) == ("one", 1, "two", 4)
    assert "Says why." in second.text.split("\n")[0]


def test_a_long_class_is_cut_at_its_methods_and_a_long_method_by_lines():
    steps = [f"        step_{number}(self.items, self.prices)" for number in range(60)]
    lines = ["class Cart:", "    def add(self):", "        pass", "", "    def total(self):", *steps]

    assert [chunk.name for chunk in cut("cart.py", lines)] == ["Cart.add", "Cart.total", "Cart.total"]


def test_a_file_with_no_grammar_is_cut_at_empty_lines():
    paragraph = ["select amount, currency from invoices where paid;"] * 20

    assert [chunk.line for chunk in cut("report.sql", [*paragraph, "", *paragraph])] == [1, 22]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["def f():", "class É:", "    x = 1", "", "# note", "  (y", "z" * 390, "'''a"])))
def test_every_line_with_a_word_is_in_one_chunk_under_its_own_number(lines):
    cut_lines = [each for chunk in cut("a.py", lines) for each in enumerate(chunk.text.split("\n"), chunk.line)]

    assert [each for each in cut_lines if each[1]] == [each for each in enumerate(lines, 1) if each[1]]


def test_redaction_leaves_every_other_line_where_it_was():
    text = f'\n  top()\nKEY = """{PEM}"""\nend()\n# <private>\nend()\n# </private>\nurl = "{ADDRESS}"\n\tlast()\n'
    lines = source_lines(text.encode())

    assert CORE not in "".join(lines) and lines.count("end()") == 1
    assert (lines[1], lines[6], lines[11:]) == ("  top()", "end()", ["\tlast()"])
    assert lines[10].startswith("url = ")


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + "café()\n\nend()\n".encode(),
        "café()\r\n\r\nend()".encode(),
        "café()\r\rend()\r".encode(),
        "café()\r\n\r\nend()\r\n".encode("utf-16"),
        "café()\n\f\nend()\n".encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(content):
    assert source_lines(content) == ["café()", "", "end()"]
