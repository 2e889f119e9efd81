"""The pattern by which `--matching` finds whole words."""

import re
import unicodedata

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uff66-\uff9f"
"""Scripts that put no space between words, or before a word's ending. A word may start and end anywhere in them."""
_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963])"
_LOWER, _UPPER = "[a-zß-öø-ÿа-я0-9]", "[A-ZÀ-ÖØ-ÞА-Я]"
_CAMEL = rf"(?-i:(?<={_LOWER})(?={_UPPER})|(?<={_UPPER})(?={_UPPER}[a-z]))"


def words_pattern(text: str) -> re.Pattern[str]:
    """Match the text as whole words, in any case. The parts of `heron_client` and `HeronClient` count as words."""
    words = text.split()
    first, last = _continuing(words[0][0]), _continuing(words[-1][-1])
    start = f"(?:(?<!{first})|{_CAMEL})" if first else ""
    end = f"(?:(?!{last})|{_CAMEL})" if last else ""
    return re.compile(start + rf"(?:\s++|[-_/]|{_CAMEL})".join(map(_in_any_form, words)) + end, re.IGNORECASE)


def _in_any_form(word: str) -> str:
    """Return a pattern for a word whether its accents are composed or, as in macOS's file names, apart."""
    forms = dict.fromkeys((word, unicodedata.normalize("NFC", word), unicodedata.normalize("NFD", word)))
    return f"(?:{'|'.join(map(re.escape, forms))})"


def _continuing(character: str) -> str:
    """Return a pattern for what would make a longer word with this character, or "" if nothing would."""
    if character.isdecimal():
        return rf"(?:\d|{_LETTER})"
    return _LETTER if re.match(_LETTER, character) else ""
