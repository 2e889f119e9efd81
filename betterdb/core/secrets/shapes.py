"""Finds the secrets that need no label: private keys, and tokens with a known prefix."""

import re
from collections.abc import Iterator

from betterdb.core.secrets.values import TextSpan

_KEY_START = re.compile(r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----")
_KEY_END = re.compile(r"-----END [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----")
# What is left of a key whose last line was cut off: headers, then lines of base64, with real or escaped newlines.
_KEY_BODY = re.compile(r"(?:(?:\s|\\[nr])*+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version):[^\n\\]*+))*+")
_KEY_CHARS = 20_000

_TOKEN = re.compile(
    r"""(?:(?<![A-Za-z0-9])|(?<=\\n))(?=[\w./=-]{16})(?:
        (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Za-z0-9])
      | (?:gh[pousr]_|npm_|hf_|gsk_|dop_v1_|shpat_)[A-Za-z0-9]{30,}+
      | (?:github_pat_|glpat-|pypi-AgE|xox[abeprs]-|xapp-|ya29\.|GOCSPX-|AGE-SECRET-KEY-)[\w-]{16,}+
      | sk-(?=[\w-]{0,60}[0-9A-Z])[\w-]{20,}+
      | (?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}+
      | (?:shp(?:ss|ca|pa)_|do[or]_v1_|lin_api_|ntn_|sbp_|r8_|xai-|pplx-|nfp_|pul-|dapi|sq0(?:atp|csp)-|figd_
           |glsa_|glrt-|dckr_pat_|hv[sb]\.|sntry[su]_|tskey-|ATATT3|PMAK-|nvapi-|sb_secret_|dp\.(?:st|pt)\.)
        (?=[\w-]{0,40}\d)[\w=-]{26,}+
      | \d{8,10}:AA[\w-]{33}
      | (?<=discord\.com/api/webhooks/)\d{10,22}/[\w-]{30,}+
      | AIza[\w-]{35}
      | SG\.[\w-]{20,30}\.[\w-]{40,}+
      | (?<![_-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*+
      | (?<=hooks\.slack\.com/services/)[\w/]{20,}+
    )""",
    re.VERBOSE | re.ASCII,
)


def known_tokens(text: str) -> Iterator[TextSpan]:
    return (found.span() for found in _TOKEN.finditer(text))


def private_key_blocks(text: str) -> Iterator[TextSpan]:
    if "PRIVATE KEY" not in text:
        return
    at, end = 0, _KEY_END.search(text)
    while start := _KEY_START.search(text, at):
        if end and end.start() < start.end():
            end = _KEY_END.search(text, start.end())
        if end and end.start() - start.end() < _KEY_CHARS:
            at = end.end()
        else:
            body = _KEY_BODY.match(text, start.end())
            at = body.end() if body else start.end()
        yield start.start(), at
