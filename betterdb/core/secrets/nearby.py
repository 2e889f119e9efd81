"""The general rule: a random-looking value near a word for a credential is one."""

import re
from collections.abc import Iterator

from betterdb.core.secrets.values import TextSpan, is_code, is_id, is_placeholder, looks_random

_REACH = 80
_CHARACTER = r"[A-Za-z0-9_+/!@#$%^&*~.-]"
_CANDIDATE = re.compile(
    rf"(?<!{_CHARACTER})(?={_CHARACTER}{{8}})(?={_CHARACTER}{{1,30}}?[0-9A-Z]){_CHARACTER}++={{0,2}}(?![=(])"
)
_CHOSEN = re.compile(r"[A-Za-z]{3,20}(?:\d{1,6}[!@#$%&]{1,3}|[!@$%&]\d{2,6})")
"""A word with a number and a symbol, as people make passwords."""
_WORD = r"(?:(?<![A-Za-z])|(?-i:(?<=[a-z])(?=[A-Z])))(?:%s)(?-i:(?![a-z]))"
_STRONG_WORD = re.compile(
    _WORD % "pass(?:word|wd|phrase|code|wort)s?|pw|secrets?|credentials?|creds|(?:api|access|license)[ _-]?keys?"
    + "|log(?:ged)? ?in|sign in|mot de passe|contraseña|пароль|密码|密钥|パスワード|비밀번호",
    re.IGNORECASE,
)
_WEAK_WORD = re.compile(_WORD % "token|(?<!public.)(?<!cache )key|auth|authenticate|bearer", re.IGNORECASE)
_HINTS = ["pass", "pw", "secret", "cred", "key", "log", "sign in", "token", "auth", "bearer", "contraseña", "пароль"]
_HINTS += ["密", "パスワード", "비밀번호"]
"""Parts of those words. Looking for these first spares most texts the search."""
_ID_BEFORE = re.compile(
    r"(?:(?:\b|_)(?i:id|sha\d*|hash|commit|digest|checksum|etag|uuid|version|branch|fingerprint|request|trace|integrity)"
    r"|[a-z]I[Dd])(?: is)?[\s\"'`:=\\]{1,6}$"
)
_LOCATION = re.compile(
    r"^(?://|[/~.]{1,2}[a-z]{2,}[/.])|/[a-z_.-]{3,}/|[a-z]{3}/[a-z]{3}|\.[a-z]{1,5}(?:$|[/#@])|@v?\d+\."
)
_PARAGRAPH_BREAK = re.compile(r"(?<![:`\n])\n(?!```)")


def values_near_credential_words(text: str) -> Iterator[TextSpan]:
    lowered = text.lower()
    if not any(hint in lowered for hint in _HINTS):
        return
    for found in _CANDIDATE.finditer(text):
        value = found[0].strip(".*")
        if (
            not (looks_random(value) or _CHOSEN.fullmatch(value))
            or is_id(value)
            or is_placeholder(value)
            or is_code(value)
        ):
            continue
        start = found.end() - len(found[0].lstrip(".*"))
        before = _PARAGRAPH_BREAK.split(text[max(0, start - _REACH) : start])[-1]
        if len(re.findall(r"[-_][a-z]{3,}(?=[-_])", value)) > 2:  # a name made of words
            continue
        if _LOCATION.search(value) or _ID_BEFORE.search(before) or before.endswith(("\\", "SHA256:")):
            continue
        near = before + " " + text[found.end() : found.end() + _REACH // 2].partition("\n")[0]
        if _STRONG_WORD.search(near) or (len(value) >= 16 and _WEAK_WORD.search(near)):
            yield start, start + len(value)
