"""Finds the value that follows the name of a credential, in code, configuration, markup, flags and prose."""

import functools
import re
from collections.abc import Iterator
from typing import Literal

from betterdb.core.secrets.values import TextSpan, is_code, is_id, is_mixed, is_placeholder, looks_random

Label = Literal["password", "secret", "maybe"]
"""A password may be any word. A secret is longer. Under a name that only may be a credential's, it must be random."""

_NAME_END = re.compile(
    r"(?=[pstkcahPSTKCAHпП密パ])(?i:p(?:ass|wd?|sk|in|epper)|s(?:ecret|alt|ig|ess|enha)|token|key|cred|auth|hmac"
    r"|kennwort|contraseña|пароль|密码|パスワード)[A-Za-z0-9_-]{0,60}+"
)
_NAME_START = re.compile(r"[A-Za-z0-9_.-]*")
_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\x00-\x7f]+")
_QUALIFIER = re.compile(r"(?: (?:prod|production|dev|test|staging|live|old|new|value|base|b|hex|str|string|plain|v))+$")
_PASSWORD = re.compile(
    r"""(?:pass(?:word|wd|phrase|code|wort)|pass[ ](?:word|phrase)|pwd|psk|\bmot[ ]de[ ]passe|masterauth
          |(?:require|store|key|ssh|db|root|admin|user|smtp|mail|ftp|redis|mysql|pg|proxy|auth|wifi|vpn)[ ]?(?:pass|pw)
          |kennwort|contraseña|senha|пароль|密码|パスワード)$""",
    re.VERBOSE,
)
_SECRET = re.compile(
    r"""(?:secret|token|credentials?|\bcreds|\bpass|\bpw
          |(?:api|access|secret|private|account|encryption|signing|master|app|auth|license|client|subscription|admin
             |service|shared|session|webhook|jwt|hmac|aes)[ ]?key(?:[ ]data)?)$""",
    re.VERBOSE,
)
_MAYBE = re.compile(r"password|secret|api ?key|\b(?:token|key|auth|salt|sig|signature|hmac|pepper)\b|key$|sessid$")
_NOT_SECRET = re.compile(
    r"""\b(?:id|ids|name|file|path|dir|url|uri|arn|ref|type|count|hash|sha|commit|version|fingerprint|prefix|field|env)$
      | \b(?:public|pub|publishable|primary|foreign|cache|sort|partition|idempotency|host|page|next|map|row|object)
        [ ](?:key|token)$""",
    re.VERBOSE,
)
_LINE_BREAK = r"[ \t]{0,8}\\?\n[ \t]{0,40}"
_SIGN = re.compile(
    rf"""(?:\\?["'`])?\]?(?:\*\*|__)?(?:
        (?P<pair>(?:,|</\w{{1,12}}>|\\n)?\s{{0,60}}+<?(?:\\?["'])?(?:value|default)(?:\\?["'])?
          [ ]?[:=>][ \t]{{0,8}})
      | (?P<element>(?:[ ][\w:]{{1,30}}="[^"\n]{{0,80}}"){{0,4}}>\s{{0,40}}+(?:<!\[CDATA\[)?)
          (?=[^<\n]{{1,1000}}+\s{{0,40}}</)
      | (?P<typed>\??(?::[ ]?[&A-Za-z][\w.\[\]<>|&'?, ]{{0,40}}?|[ ](?:string|text)[ ]|\[\d{{0,4}}\][ ]?)=[ ]{{0,8}}
          (?:\w{{1,20}}\((?:default=)?)?)(?=[brf]?["'`])
      | (?P<fallback>\)?[ ](?:\|\||\?\?|or|===?|!==?)[ ])(?=["'])
      | (?P<assigned>[ \t]{{0,40}}+(?::=|=>|<-|\?=|:-(?=\w)|=(?!=)|:(?!:)|\uff1a)(?:\*\*(?=\s)|__(?=\s))?
          (?:[ ]?[|>][-+]?{_LINE_BREAK}|{_LINE_BREAK}(?=["']|[^\s:=]{{4,200}}+[ ]*+$)|[ \t]{{0,40}}+))
      | (?P<argument>(?:,[ ]?|\())(?=\\?["'])
      | (?P<cell>[ ]{{0,40}}+\|[ ]{{1,40}}+)(?=[^\s|]{{1,200}}+[ ]{{0,40}}+\|)
      | (?P<prose>(?:[ ](?:for|of|to|on|at|in)(?:[ ][^\s,;]{{1,40}}+){{1,5}}?)?
          (?:[ ](?:is|was|ist|est|es|to|as|will[ ]be|should[ ]be|-|—|→)(?:[ ]
          (?:now|still|just|set[ ]to))?:?|:)[ ]|[是は][ ]?)
      | (?P<space>[ \t]{{1,8}}+(?:\\\n[ \t]{{0,40}}+)?)
    )""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_QUOTED = re.compile(
    r"""(?:[brf@]|\w{1,20}\()?(?:
        \"\"\"\s{0,40}+([^"]{1,2000}+)\"\"\" | \\"([^\n"\\]{1,2000}+) | "((?:[^\n"\\]|\\.){1,2000}+)"
      | '((?:[^\n'\\]|\\.|''){1,2000}+)' | `([^\n`]{1,2000}+)` | [“\u2018]([^\n”\u2019]{1,200}+)
      | \*\*([^\s*]{1,200}+)\*\* | ["']([^\s"']{1,2000}+)$)""",
    re.VERBOSE | re.MULTILINE,
)
_BARE = re.compile(r"(?:[^\s\"'`\\\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef]|\\(?![nrt\"\s])|['\"](?=\w)){1,2000}+")
_NEXT_FIELD = re.compile(r"[;&,](?=[A-Za-z][A-Za-z_.-]{1,30}[=:])|;(?=[A-Z][a-z]+$)|</")
_ELEMENT_TEXT = re.compile(r"[^<\n]{1,1000}?(?=(?:\]\]>)?\s{0,40}</)")
_LINE_END = re.compile(r"[ \t]{0,40}(?:$|#|\\n|[\"'`])", re.MULTILINE)
_DIRECTIVE = re.compile(r"(?:\b(?:ENV|ARG|set|setx|setenv|-g?x)|\blogin \S+) $")
_IDENTIFIER = re.compile(r"[A-Za-z_$][A-Za-z_$-]*\d?[?!]?")


def labelled_values(text: str) -> Iterator[TextSpan]:
    at = 0
    for found in _NAME_END.finditer(text):
        if found.start() < at or not (sign := _SIGN.match(text, found.end())):
            continue
        before = text[max(0, found.start() - 80) : found.start()]
        lead = _NAME_START.match(before[::-1])
        name = (lead[0][::-1] if lead else "") + found[0]
        before = before[: len(before) + len(found[0]) - len(name)]
        if (label := _label_of(name, before[-12:])) and (span := _secret_after(sign, label, name, before)):
            at = span[1]
            yield span


def value_at(text: str, at: int) -> tuple[TextSpan, bool] | None:
    """Return the span of the value that starts here, and whether it is quoted."""
    if quoted := _QUOTED.match(text, at):
        return quoted.span(quoted.lastindex or 0), True
    if text[at : at + 1] in "\"'" or not (bare := _BARE.match(text, at)):
        return None
    value = _NEXT_FIELD.split(bare[0], maxsplit=1)[0].rstrip(".,;:")
    for opening, closing in ("()", "{}", "[]", "()"):
        if opening not in value:
            value = value.rstrip(closing)
    return (at, at + len(value)), False


@functools.lru_cache(4_096)
def _label_of(name: str, before: str) -> Label | None:
    words = _QUALIFIER.sub("", " ".join(_NAME_PART.findall(name)).lower())
    if words in ("key", "token", "phrase", "passe"):  # the name may be several words
        words = before.lower() + words
    if _NOT_SECRET.search(words) or name in ("PASS", "OLDPWD"):
        return None
    if _PASSWORD.search(words) or (name.isupper() and words.endswith((" pass", " pw", " pin"))):
        return "password"
    if _SECRET.search(words) or (name.isupper() and words.endswith(" auth")):
        return "secret"
    return "maybe" if _MAYBE.search(words) else None


def _secret_after(sign: re.Match[str], label: Label, name: str, before: str) -> TextSpan | None:
    text, form = sign.string, sign.lastgroup
    if form == "element" or (form == "pair" and sign[0].endswith(">")):
        content = _ELEMENT_TEXT.match(text, sign.end())
        found = (content.span(), True) if content else None
    else:
        found = value_at(text, sign.end())
    if not found:
        return None
    (start, end), is_quoted = found
    value = text[start:end]
    # In `print("Password: ", name)` the quote ends a string, and starts none.
    if len(value) < 3 or is_placeholder(value) or (re.match(r"[\s,)]", value) if is_quoted else is_code(value)):
        return None
    if (
        re.split(r"[.-]", name.lower())[-1] == "pwd"
        and sign[0] != "="
        and not re.fullmatch(r"(?=.*\d)[^\s/\\]{6,}", value)
    ):
        return None  # the working directory
    is_stated = form in ("pair", "element", "typed", "assigned") or (form == "fallback" and "=" not in sign[0])
    if form == "argument":
        is_stated = (before.endswith(('("', "('")) and name.isupper()) or (sign[0] == "(" and "set" in name.lower())
    elif form == "space":
        is_flag = (
            name.startswith("-")
            and "`" not in sign[0]
            and not value.startswith("-")
            and not re.match("--(?:no|ask|with)-", name)
        )
        is_sql = sign.string[sign.end()] == "'" and name.upper() == "PASSWORD"
        is_directive = name in ("requirepass", "masterauth") or (
            _DIRECTIVE.search(before) is not None and (name != "password" or "login" in before) and value != "to"
        )
        is_stated = is_sql or ((is_flag or is_directive) and (is_quoted or not _is_talk(value)))
    if label == "maybe":
        is_secret = is_stated and _is_random_key(value, name)
    elif not is_stated:
        is_secret = _is_secret_in_prose(value, label, form, is_quoted)
    elif label == "password":
        is_secret = is_quoted or _is_bare_password(sign, name, value, end)
    else:
        is_secret = _is_stated_secret(value, name, is_literal=is_quoted or (name.isupper() and " =" not in sign[0]))
    return (start, end) if is_secret else None


def _is_talk(word: str) -> bool:
    """Tell whether a word goes on with a sentence about a flag or a setting."""
    pattern = r"flags?|options?|arguments?|is|and|the|for|was|when|with|that|which|from|but|instead|are|will|can|not|in"
    return re.fullmatch(pattern, word) is not None


def _is_random_key(value: str, name: str) -> bool:
    is_variable = name.isupper() and "_" in name
    is_path = re.search(r"\s|\.[a-z]{1,4}$|[/:][a-z]{3,}[/:]", value) is not None
    is_slug = len(re.findall(r"[-_][a-z]{3,}(?=[-_])", value)) > 2
    if is_path or is_slug:
        return False
    return looks_random(value, 12 if is_variable else 16) and (is_variable or not is_id(value))


def _is_secret_in_prose(value: str, label: Label, form: str | None, is_quoted: bool) -> bool:
    if re.search(r"\.[a-z]{1,4}(?::[\d-]+)?$|^\d+[-a-z]{1,12}$|(?i:^(?:sha|aes|utf|base|argon|pbkdf|md)-?\d)", value):
        return False
    if label == "secret":
        return form == "prose" and is_mixed(value) and looks_random(value, 12) and (len(value) > 20 or not is_id(value))
    if form == "prose":
        return (len(value) >= 6 and (is_mixed(value) or value.isdigit())) or (is_quoted and not is_code(value))
    return len(value) >= 6 and is_mixed(value) and not is_id(value) and not re.match(r"[a-z-]+=.", value)


def _is_bare_password(sign: re.Match[str], name: str, value: str, end: int) -> bool:
    """Tell `password: hunter` in a configuration from `password: typed,` in code and `Password: see below` in talk."""
    if not _IDENTIFIER.fullmatch(value):
        return len(value) >= 4 and (is_mixed(value) or value.isascii() or bool(_LINE_END.match(sign.string, end)))
    following = sign.string[end : end + 1]
    if following in (",", ")") or len(value) < 4:
        return False
    if sign[0] == "=" or sign.lastgroup == "space":
        return True
    is_variable = "=" in sign[0] and ("_" in value or "." in name) and not name.isupper()
    return not is_variable and following != ";" and (name.isupper() or bool(_LINE_END.match(sign.string, end)))


def _is_stated_secret(value: str, name: str, *, is_literal: bool) -> bool:
    if (
        name.lower().endswith("key")
        and re.fullmatch(r"[a-z]+(?:[-_:.][a-z]+)+", value)
        and "secret" not in name.lower()
    ):
        return False  # the name of an entry, or a stand-in such as `test-key`
    if " " in value:
        return is_literal and name.isupper() and "SECRET" in name
    is_token = name.lower().endswith(("token", "pass", "credentials")) and not name.isupper()  # also a parser's
    if is_literal and not is_token:
        return len(value) >= 8 and not value.isdigit()
    return looks_random(value) or (len(value) >= 10 and is_mixed(value) and not _IDENTIFIER.fullmatch(value))
