"""Removes secrets, private text and our own output from anything that is about to be kept.

Every pattern starts at a literal or at the start of a word, and every repeat is bounded or possessive, so the time
taken is linear in the text. Redacting twice gives the same result as redacting once.
"""

import re
from typing import Any

from betterdb.core.errors import InputError
from betterdb.core.private_blocks import split_private
from betterdb.core.strings import cut_blocks, printable

REDACTED = "[REDACTED]"

_KEY_START = re.compile(r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----")
_KEY_END = re.compile(r"-----END [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----")
# What is left of a key whose last line was cut off: headers, then lines of base64, with real or escaped newlines.
_KEY_BODY = re.compile(r"(?:(?:\s|\\[nr])*+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version):[^\n\\]*+))*+")
_KEY_CHARS = 20_000

_TOKEN = re.compile(
    r"""(?:(?<![A-Za-z0-9])|(?<=\\n))(?:
        (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Za-z0-9])
      | (?:gh[pousr]_|npm_|hf_|gsk_|dop_v1_|shpat_)[A-Za-z0-9]{30,}+
      | (?:github_pat_|glpat-|pypi-AgE|xox[abeprs]-|xapp-|ya29\.|GOCSPX-|AGE-SECRET-KEY-)[\w-]{16,}+
      | sk-(?=[\w-]{0,60}[0-9A-Z])[\w-]{20,}+
      | (?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}+
      | AIza[\w-]{35}
      | SG\.[\w-]{20,30}\.[\w-]{40,}+
      | (?<![_-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*+
      | (?<=hooks\.slack\.com/services/)[\w/]{20,}+
    )""",
    re.VERBOSE | re.ASCII,
)
# In each of these, group 1 stays and the rest goes.
_LABELLED = [
    re.compile(r"(://[^\s:/@\"']{0,200}+:)(?!\d{1,5}/)(?![$<{*])[^\s\"']{1,200}(?=@[\w\[])"),
    re.compile(r"(?i)(authorization[\"']?\s?[:=]\s{0,3}[\"']?(?:bearer|basic|token) )[\w.~+/=-]{8,}+"),
    re.compile(r"(Bearer )(?=[\w.~+/=-]{0,40}\d)[\w.~+/=-]{20,}+"),
    re.compile(r"(curl [^\n]{0,200}?(?:-u|--user) [\"']?[^\s:]{1,100}+:)(?![$<])[^\s\"']++"),
    re.compile(r"(mysql(?:dump)?(?: [^\n]{0,200}?)? -p)(?![$<])\S{4,}+"),
    # As in a `.env` file, where a value needs no quotes whatever it holds. A call such as `getpass(prompt)` stays.
    re.compile(
        r"((?:PASSW(?:OR)?D|SECRET|_PASS|_PWD)=)(?![$<{%*\[\"'`])(?=\w{0,100}+[&(;,<>{][^\s]{0,100}?\d)\S{7,200}+(?<![),;])"
    ),
    re.compile(r"(?i)(secret_access_key[\"']?\s?[:=]\s?[\"']?)/[A-Za-z0-9/+]{39}(?![\w/+])"),
]
_ASSIGNMENT = re.compile(
    r"""(?P<name>(?P<password>passw(?:or)?d|passphrase|_pwd|_pass)|secret|token|credentials?
                |(?:api|access|secret|private|account|encryption|signing|master)[_ -]?key(?:_base)?)
        (?P<sign>\\?["']?[ \t]{0,8}(?::=|=>|[:=])[ \t]{0,8}|[ ]is:?[ ]|[ ])
        (?:(?P<quote>\\?["'`])(?P<quoted>[^\n"'`\\]{4,1000}+)|(?P<bare>[^\s"'`,;&()<>{}\[\]\\]{4,1000}+)(?![(\[<]))""",
    re.VERBOSE | re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"\$(?:[({]|(?-i:[A-Z0-9_]+|[a-z0-9_]+|[A-Za-z_.:]+)(?!\w))|[<{%*\[/~=]|\.\.|x{4}|your|process\.env|os\.environ|https?:|(?:true|false|null)$",
    re.I,
)
_FLAG_START = re.compile(r"--(?:[a-z]+-)*\Z")
_CODE_NAME = re.compile(r"[A-Za-z_][A-Za-z_.:-]*[?!]?")

# Gemini CLI escapes the angle brackets of what a hook injects.
_OURS = (re.compile(r"(?:<|&lt;)betterdb-memory(?:>|&gt;)"), re.compile(r"(?:<|&lt;)/betterdb-memory(?:>|&gt;)"))


def redact(text: str) -> str:
    """Return `text` as it may be queued, stored, indexed and shown to a model."""
    text = split_private(cut_blocks(printable(text), *_OURS)).open_text
    text = _TOKEN.sub(REDACTED, _without_private_keys(text))
    for pattern in _LABELLED:
        text = pattern.sub(rf"\1{REDACTED}", text)
    return _ASSIGNMENT.sub(_redact_value, text).strip()


def redact_saved(text: str) -> str:
    """Redact text that is saved on purpose. It is refused if an unclosed private tag would cut it short."""
    if split_private(cut_blocks(printable(text), *_OURS)).is_unclosed:
        raise InputError(
            "Nothing was saved: the text has a `<private>` tag that is never closed, which would hide all that follows."
            " Close it with `</private>`, or put the tag in backticks to keep it as text."
        )
    return redact(text)


def has_private_block(text: str) -> bool:
    """Tell whether redaction takes a private block out of `text`, so that whoever saves it can be told."""
    return bool(split_private(printable(text)).blocks)


def _without_private_keys(text: str) -> str:
    kept, at = [], 0
    end = _KEY_END.search(text) if "PRIVATE KEY" in text else None
    while start := _KEY_START.search(text, at):
        if end and end.start() < start.end():
            end = _KEY_END.search(text, start.end())
        kept += [text[at : start.start()], REDACTED]
        if end and end.start() - start.end() < _KEY_CHARS:
            at = end.end()
        else:
            body = _KEY_BODY.match(text, start.end())
            at = body.end() if body else start.end()
    return "".join(kept) + text[at:]


def _redact_value(match: re.Match[str]) -> str:
    value = match["quoted"] or match["bare"]
    if _PLACEHOLDER.match(value) or not _is_secret(match, value):
        return match[0]
    return f"{match['name']}{match['sign']}{match['quote'] or ''}{REDACTED}"


def _is_secret(match: re.Match[str], value: str) -> bool:
    """Tell a secret from code (`token: string`) and from talk (`the password is checked twice`)."""
    is_random = " " not in value and any(c.isdigit() for c in value) and any(c.isalpha() for c in value)
    if match["sign"] == " ":
        is_flag = _FLAG_START.search(match.string[max(0, match.start() - 30) : match.start()]) is not None
        return is_random and (is_flag or len(value) >= 32) and not re.fullmatch(r"[0-9a-f]{40}|.*[/.].*", value)
    if "is" in match["sign"]:
        return is_random and len(value) >= (6 if match["password"] else 16)
    is_variable = match["name"].isupper() and match["sign"] == "="
    if match["password"]:
        return bool(match["quote"]) or match["sign"] == "=" or not _CODE_NAME.fullmatch(value)
    if is_variable or (match["quote"] and " " not in value and match["name"].lower() != "token"):
        return len(value) >= 8 and not value.isdigit()
    return is_random and len(value) >= 12


def redact_json(value: Any) -> Any:
    """Redact every string in a JSON value."""
    if isinstance(value, dict):
        return {redact(name): redact_json(part) for name, part in value.items()}
    if isinstance(value, list):
        return [redact_json(part) for part in value]
    return redact(value) if isinstance(value, str) else value
