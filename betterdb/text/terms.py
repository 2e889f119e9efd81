"""Turns text into the terms that the keyword index holds and is asked for."""

import re
import unicodedata
from itertools import chain

import tantivy

from betterdb.core.english import BASE_FORMS, FUNCTION_WORDS

_UNSPACED = "\u0e00-\u0e7f\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"
_WORD = re.compile(rf"[{_UNSPACED}]+|(?:[^\W{_UNSPACED}]+|[{_MARKS}]+)++(?:\+\+|#(?!\w))?")
_ASCII_WORD = re.compile(r"\w++(?:\+\+|#(?!\w))?", re.ASCII)
"""Finds the same in a third of the time, where only punctuation and symbols are beyond ASCII."""
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_LONE_SYMBOL = re.compile(r"(?<!\S)[^\w\s]{1,3}(?!\S)")
_ACCENT = re.compile("[\u0300-\u036f]")
_HASH = re.compile(r"(?=.*[a-f])(?=.*\d)[0-9a-f]{7,64}")
_SHORT_HASH = 7
_LONGEST = 80
_WORDS_KEPT = 25_000
_to_ascii = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw()).filter(tantivy.Filter.ascii_fold()).build().analyze

_stem = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
    .filter(tantivy.Filter.stemmer("english"))
    .build()
    .analyze
)


def terms(text: str) -> list[str]:
    """Return stemmed words without accents, and identifiers' parts. Unspaced scripts give characters and pairs."""
    text = unicodedata.normalize("NFKC", text)
    has_ascii_words = text.isascii() or not _WORD.search("".join(_BEYOND_ASCII.findall(text)))
    words = (_ASCII_WORD if has_ascii_words else _WORD).findall(text)
    return list(chain.from_iterable(map(_TERMS_BY_WORD.__getitem__, words)))


def lone_symbols(text: str) -> list[str]:
    """Return the symbols that stand alone, such as `*`. They are searched for only by a query that has no words."""
    return list(dict.fromkeys(_LONE_SYMBOL.findall(text)))


class _TermsByWord(dict[str, tuple[str, ...]]):
    """A cache, in which a known word is looked up with no step in Python."""

    def __missing__(self, word: str) -> tuple[str, ...]:
        if not word.isascii() and _IS_UNSPACED.match(word):
            return (*word, *(word[at : at + 2] for at in range(len(word) - 1)))
        if len(word) > _LONGEST:
            return ()
        if len(self) >= _WORDS_KEPT:
            self.clear()
        found = self[word] = _word_terms(word)
        return found


_TERMS_BY_WORD = _TermsByWord()


def _word_terms(word: str) -> tuple[str, ...]:
    if not word.isascii():  # people leave accents out as they type
        word = "".join(_to_ascii(_ACCENT.sub("", unicodedata.normalize("NFD", word))))
    if _HASH.fullmatch(word.lower()):
        # Every abbreviation starts alike. A longer one that is all digits is indexed as the number that it looks like.
        longer = (word[:length] for length in range(_SHORT_HASH + 1, 13) if word[:length].isdigit())
        return tuple(_stem(" ".join((word[:_SHORT_HASH].lower(), *longer))))
    parts = _PART.findall(word) if word.isascii() else word.split("_")
    forms = [form.casefold() for form in (word.replace("_", ""), *(parts if len(parts) > 1 else ()))]
    is_acronym = len(word) > 1 and word.isupper()  # US, IT
    return tuple(_stem(" ".join(BASE_FORMS.get(f, f) for f in forms if is_acronym or f not in FUNCTION_WORDS)))
