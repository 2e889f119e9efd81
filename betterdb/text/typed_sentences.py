"""Finds the sentences of a prompt that the user typed and that state something, and the words to compare them by."""

import re

from betterdb.core.records import ERASED
from betterdb.text.statements import phrasing
from betterdb.text.technologies import FAMILY
from betterdb.text.terms import terms

_PROMPT_CHARS = 6_000
_TYPED_CHARS = 1_200
"""Few people type more. Of a longer prompt, only the first and the last paragraph count as the user's own."""
_SENTENCE_CHARS = 400
_FENCED = re.compile(r"```.*?(?:```|\Z)|<([a-z][\w-]*)>.*?</\1>", re.DOTALL)
_NOT_TYPED = re.compile(r"""    |\t|\s*(?:[>|#$❯➜{}\[<+@=│╰⎿]|//|\*\*|--?\w|\S+:\d+|"\w+":)""")
_PASTE_FOLLOWS = re.compile(r"(?i)\b(?:feedback|review|comments?|error|output|logs?|says|said)\b[^\n.:]{0,40}:\s*\n")
_NO_SENTENCE = re.compile(r"[:,\[{]$|[─│┌└]|^\S*[/=<]\S*$")
_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])")
_ASKS = re.compile(r"(?i)[?？]\W*$|^(?:what|why|how|(?:can|could|should|would|do|does|did|is|are) (?:we|i|you|it))\b")
_EMPTY = frozenset(terms(" ".join((*phrasing.EMPTY, "never per every get like"))))

FAMILY_OF = {term: f"family {family}" for name, family in FAMILY.items() for term in terms(name)[:1]}


def typed_sentences(prompt: str) -> list[str]:
    """Return the sentences in order, without questions, and without what was pasted or forgotten."""
    is_long = len(prompt) > _PROMPT_CHARS
    text = _FENCED.sub("\n", prompt[:_PROMPT_CHARS]).strip()
    if paste := _PASTE_FOLLOWS.search(text):
        text = text[: paste.start()]
    if len(text) > _TYPED_CHARS:
        first, *others = text.split("\n\n")
        ends = (first,) if is_long else (first, *others[-1:])
        text = "\n".join(each for each in ends if len(each) <= _TYPED_CHARS)
    lines = (line for line in text.splitlines() if not _NOT_TYPED.match(line))
    sentences = (each.strip() for line in lines for each in _END.split(line))
    return [
        each
        for each in sentences
        if 0 < len(each) <= _SENTENCE_CHARS and not (ERASED in each or _ASKS.search(each) or _NO_SENTENCE.search(each))
    ]


def subject_words(text: str) -> frozenset[str]:
    """Return the terms that say what a text is about, and the families of the tools that it names."""
    words = frozenset(terms(text)) - _EMPTY
    return words | {FAMILY_OF[word] for word in words if word in FAMILY_OF}
