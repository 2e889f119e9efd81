"""Tells what a value is by its looks: random, a placeholder, code or an id."""

import re

REDACTED = "[REDACTED]"

TextSpan = tuple[int, int]

_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_CHUNK = re.compile(r"[^\s_.:/=,-]+")
_PLACEHOLDER = re.compile(
    r"""\[REDACTED\] | \$[({] | \{\{ | [#%]\{ | %\( | \.\.\. | … | x{4} | \*{3} | •
      | (?:your|my)[_ -] | your(?-i:[A-Z]) | process\.env | os\.environ | (?:https?|op|vault|file):// | arn:
      | (?:\$(?-i:[A-Z_][A-Z0-9_]*|[a-z_][a-z0-9_]*|[A-Za-z_.:]+)|\$\d|%\w+%|%[svq]|[:@][a-z_]+|\W+)$
      | <[^<>]*>$ | <[a-z_-]+$ | \{[\w.\[\]'"()]*\}$ | \[[a-z_ -]*\]$
      | [\w-]{0,16}(?:\.\.\.|…|x{4,}|\*{3,})$
      | (?:~|\.\.?)/ | (?-i:/[a-z][a-z._-]*(?:/|$)|/Users/|[A-Z]:[\\/])""",
    re.VERBOSE | re.IGNORECASE,
)
_STAND_IN = re.compile(
    r"""(?:true|false|null|nil|none|undefined|empty|yes|no|on|off|required|optional|unset|missing|invalid|hidden|masked
          |redacted|placeholder|example|dummy|todo|string|str|bytes|text|int|bool|boolean|number|any|object|unknown
          |value|input|data|varchar|same-origin|include|omit|inherit|read|write|bearer|basic|default|enabled|disabled
          |u?int\d+(?:array)?|await|new|self|this|function|lambda|async|prompt|stdin|env|encrypted|hashed|changed|reset|ok)[?!]?""",
    re.VERBOSE | re.IGNORECASE,
)
_NAMES_A_CREDENTIAL = re.compile(
    r"password|passwd|passphrase|(?<![a-z])(?:pass|pwd|pw)$|^(?:secret|token|key)s?$|api.?key|(?-i:[a-z](?:Pass|Pwd)$)",
    re.IGNORECASE,
)
_WORDS = re.compile(r"[^\W\d]+(?:[ .,:'-]+[^\W\d]+)*+[.:!?]?")
_VARIABLE = re.compile(r"[A-Z][A-Z0-9]{0,11}(?:_[A-Z0-9]{1,14})+")
_REFERENCE = re.compile(r"[&*!]?[A-Za-z_$][\w$]*+(?:(?:\??\.|::|->)[A-Za-z_$][\w$-]*+)++[!?]?")
_CALL = re.compile(r"[&*!]?(?P<callee>[A-Za-z_$][\w$.:?]*+)!?[(\[<{]|[(\[{]")
_ID = re.compile(
    r"""[0-9a-f]{7,20} | [0-9a-f]{40} | [0-9a-f]{64} | [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}
      | (?-i:[0-7][0-9A-HJKMNP-TV-Z]{25}) | (?:sha\d+|md5|h1)[:-].* | (?:[a-z]+[_-])+[0-9a-f]{7,17}
      | (?:toolu|srvtoolu|msg|req|call|resp|run|cus|pi|ch|sub|evt|acct|price|prod|user|org|chatcmpl|pk)[_-].*
      | \d{4}-\d\d-\d\d.* | v?\d+\.\d+.* | 0x[0-9a-f]{1,16} | AAAA[BCE].* | (?:GHSA|CVE)-.*
      | [0-9a-f]{7,40}(?:[~^]\d*)?(?:\.{2,3}[0-9a-f]{7,40})? (?<![0-9a-f]{21}) | secp\d+[kr]1""",
    re.VERBOSE | re.IGNORECASE,
)


def looks_random(value: str, shortest: int = 8) -> bool:
    """Tell whether letters, capitals and digits alternate in a value faster than in any word or identifier."""
    if len(value) < shortest:
        return False
    chunks = [chunk for chunk in _CHUNK.findall(value) if len(chunk) >= 4]
    pieces = [piece for chunk in chunks for piece in _PIECE.findall(chunk)]
    if len(pieces) < max(4, 2 * len(chunks)):
        return False
    has_digit = any(piece.isdigit() for piece in pieces)
    mean = sum(map(len, pieces)) / len(pieces)
    if has_digit and len(value) >= 20 and len(chunks) == 1 and (value.islower() or value.isupper()):
        return mean < 5  # with one case, runs of letters are longer
    return mean < (3.2 if has_digit else 2.7) and (has_digit or len(pieces) >= 6)


def is_mixed(value: str) -> bool:
    """Tell whether a value has letters with a digit or a symbol, and no space, as passwords that people choose do."""
    has_more = re.search(r"\d|[!@#$%^&*+?~].", value.rstrip("*")) is not None
    return has_more and " " not in value and re.search("[A-Za-z]", value) is not None


def is_placeholder(value: str) -> bool:
    """Tell whether a value only stands for a secret, or says where one is."""
    if _PLACEHOLDER.match(value) or _STAND_IN.fullmatch(value):
        return True
    if _VARIABLE.fullmatch(value):
        return True
    return bool(_WORDS.fullmatch(value) and _NAMES_A_CREDENTIAL.search(value))


def is_code(value: str) -> bool:
    """Tell whether an unquoted value is an attribute, a call, an index or the start of a literal."""
    if call := _CALL.match(value):
        callee = call["callee"] or ""
        if re.search(r"\.[a-z]{3}", callee):
            return True
        return not looks_random(callee) and not re.search(r"\d[a-z]|^\w{1,2}\d", callee)
    return bool(_REFERENCE.fullmatch(value)) and not looks_random(value)


def is_id(value: str) -> bool:
    """Tell whether a value has the form of a commit hash, a digest, a UUID, a version or a service's public id."""
    return _ID.fullmatch(value) is not None
