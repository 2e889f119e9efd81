"""Keeps what was said in a `<private>` block out of the rest of its conversation, where an agent may repeat it."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from betterdb.core import limits
from betterdb.core.common_words import is_common
from betterdb.core.english import FUNCTION_WORDS
from betterdb.core.private_blocks import split_private
from betterdb.core.redaction import REDACTED
from betterdb.core.strings import printable, shorten

NO_SALT = ""
"""For keys that are never stored."""

_THAI = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_HIRAGANA = "\u3040-\u309f"
_UNSPACED = f"{_THAI}{_HIRAGANA}\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_WORD = re.compile(
    rf"""(?P<marker>{re.escape(REDACTED)}|^(?:User|Assistant|Tool):[ ]|\\[nt])
       | (?P<character>[{_UNSPACED}])
       | \d{{1,3}}(?:[,.'\u202f]\d{{3}})++(?!\d)
       | (?:[^\W_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])++""",
    re.VERBOSE | re.MULTILINE,
)
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_NEEDS_FOUR = re.compile(f"[{_THAI}{_HIRAGANA}]")
_ACCENT = re.compile("[\u0300-\u036f]")
_THOUSANDS = re.compile(r"[,.'\u202f]")
_SENTENCE_END = re.compile(r"[.!?;]\s|[\n。！？、，]")
_JOINER = re.compile(r"[ _-]?")
_PHRASE_WORDS = 4


class _Word(NamedTuple):
    form: str
    start: int
    end: int
    is_character: bool = False
    """One character of a script without spaces."""


def private_keys(text: str, salt: str) -> list[str]:
    """Return salted hashes of the distinctive words and phrases that the text has only inside its private blocks."""
    split = split_private(printable(text))
    return hidden_keys(split.blocks, shorten(split.open_text, limits.SPEECH_CHARS), salt) if split.blocks else []


def hidden_keys(blocks: Sequence[str], open_text: str, salt: str, *, phrases: bool = True) -> list[str]:
    """Return salted hashes of what is distinctive in `blocks`, and is not said in `open_text`."""
    hidden = {
        _phrase(words)
        for block in blocks
        for words in _phrases(block)
        if (phrases or len(words) == 1 or words[0].is_character) and _is_distinctive(words, block)
    }
    return sorted(_key(phrase, salt) for phrase in hidden.difference(map(_phrase, _phrases(open_text))))


def without_private_echoes(text: str, keys: Collection[str], salt: str) -> str:
    """Redact each word and phrase whose hash is among `keys`, in any case, and also inside paths and identifiers."""
    known = set(keys)
    return _without(text, lambda phrase: _key(phrase, salt) in known) if known else text


def salted(keys: Iterable[str], salt: str) -> list[str]:
    """Make keys that have no salt fit to be stored."""
    return sorted(_key(key, salt) for key in keys)


def without_salted_echoes(text: str, keys: set[str], salt: str) -> str:
    """Do as `without_private_echoes` does, with keys that `salted` made."""
    return _without(text, lambda phrase: _key(_key(phrase, NO_SALT), salt) in keys)


def _without(text: str, is_private: Callable[[str], bool]) -> str:
    text = printable(text)
    echoes = [(words[0].start, words[-1].end) for words in _phrases(text) if is_private(_phrase(words))]
    kept: list[str] = []
    at = 0
    for start, end in sorted(echoes):
        if not kept or (start > at and not _JOINER.fullmatch(text, at, start)):
            kept += [text[at:start], REDACTED]
        at = max(at, end)
    return "".join(kept) + text[at:]


def _phrases(text: str) -> Iterator[list[_Word]]:
    """Yield each word, each part of an identifier, and each short run of words within a sentence."""
    run: list[_Word] = []
    for found in _WORD.finditer(text):
        if found["marker"] or (run and _SENTENCE_END.search(text, run[-1].end, found.start())):
            run = []
        if found["marker"]:
            continue
        word = _Word(_normalize(found[0]), *found.span(), is_character=bool(found["character"]))
        run = [*run[1 - _PHRASE_WORDS :], word]
        yield from (run[first:] for first in range(len(run)))
        if found[0].isascii() and found[0].isalnum() and len(parts := list(_PART.finditer(text, *found.span()))) > 1:
            yield from ([_Word(_normalize(part[0]), *part.span())] for part in parts if len(part[0]) > 2)


def _normalize(word: str) -> str:
    form = _THOUSANDS.sub("", _ACCENT.sub("", unicodedata.normalize("NFKD", word))).casefold()
    return form if len(form) < 5 or is_common(form) else form.removesuffix("s")


def _is_distinctive(words: list[_Word], text: str) -> bool:
    if any(word.is_character for word in words):
        is_alphabetic = any(_NEEDS_FOUR.match(word.form) for word in words)
        return len(words) >= (_PHRASE_WORDS if is_alphabetic else 2)
    if len(words) > 1:
        return words[0].form not in FUNCTION_WORDS and words[-1].form not in FUNCTION_WORDS
    form, start, end, _ = words[0]
    is_name = text[start:end].istitle() and text[max(0, start - 2) : start].rstrip(" ").islower()
    if len(form) < 3:
        return len(form) == 2 and is_name and not is_common(form)
    return not is_common(form) or (is_name and form not in FUNCTION_WORDS)


def _phrase(words: list[_Word]) -> str:
    """Join words with nothing between, so that `Blue Harbor`, `blue-harbor` and `BlueHarbor` are one phrase."""
    return "".join(word.form for word in words)


def _key(phrase: str, salt: str) -> str:
    return hashlib.blake2b(f"{salt}\0{phrase}".encode(errors="replace"), digest_size=6).hexdigest()
