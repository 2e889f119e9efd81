"""Finds the secrets that their place gives away: in an address, a header, a command or a statement of SQL."""

import re
from collections.abc import Iterator

from betterdb.core.secrets.labels import value_at
from betterdb.core.secrets.values import TextSpan, is_mixed, is_placeholder, looks_random

_REST_OF_COMMAND = r"(?:[^\n|;&\\]|\\[\s\S]){0,400}?(?<=\s)"
_GAP = r"(?:[ =]|[ ]\\\n){1,40}+"
_USER = r"[\"']?[^\s:%\"']{0,100}+"
_BEFORE_PASSWORD = {
    r"(?:docker|podman|buildah|nerdctl|skopeo|oras|registry|az|oc|cf) login": f"-p{_GAP}",
    r"mysql(?:dump|admin|import)?|mariadb(?:-dump)?|7za?|unrar": r"-p(?=\S)",
    r"sshpass": f"-p(?:{_GAP})?",
    r"mongo(?:sh|dump|restore|export|import)?|twine|cqlsh|jarsigner": f"-p{_GAP}",
    r"(?:redis|valkey|keydb)-cli": f"(?:-a|--pass|AUTH){_GAP}",
    r"sqlcmd|bcp|ipmitool|mosquitto_[ps]ub|zip|unzip|keytool": f"-P{_GAP}",
    r"ldap(?:search|add|modify|delete|whoami)|security add-\w{1,10}-password": f"-w{_GAP}",
    r"ssh-keygen": f"-[NP]{_GAP}",
    r"openssl": f"(?:-pass(?:in|out|word)?{_GAP}pass:|-k{_GAP})",
    r"htpasswd": r"-[a-zA-Z]{0,4}b[a-zA-Z]{0,4} \S{1,200}+ \S{1,100}+ ",
    r"rabbitmqctl": r"(?:add_user|change_password) \S{1,100}+ ",
    r"curl|https?|xh": f"(?:-[a-zA-Z]{{0,4}}[uU]|-a|--(?:proxy-)?user|--auth)(?:{_GAP})?{_USER}:",
    r"net use": r"/user:\S{1,100}+ (?!/)",
    r"smbclient": f"-U{_GAP}{_USER}%",
}
_NAMES = "|".join(f"({command})" for command in _BEFORE_PASSWORD)
_COMMAND = re.compile(rf"\b(?=[a-z7][\w-]{{1,14}}+\s)(?:{_NAMES})(?=\s)")
_FLAGS = [re.compile(_REST_OF_COMMAND + flag) for flag in _BEFORE_PASSWORD.values()]
_BEFORE_VALUE = re.compile(
    r"""\b(?=[iIaHBNCle.])(?:(?i:identified(?:[ ]with[ ]\w{1,40})?[ ]by[ ](?:password[ ])?)(?=["'`]|\S{0,30}\d)
      | (?:auth=\(|HTTPBasicAuth\(|BasicAuth\(|NetworkCredential\(|\.?login\()["'][^"'\n]{1,100}+["'],[ ]?(?=["'])
      | ConvertTo-SecureString[ ](?:-String[ ])?(?=["'])
      | echo[ ](?=\S{1,200}+[ ]?\|[ ]?(?:sudo[ ]-S|(?:sudo[ ])?chpasswd
          |[^\n|]{0,100}--(?:password-stdin|with-token))))""",
    re.VERBOSE,
)
# In each of these, group 1 is the secret.
_ENCLOSED = [
    re.compile(r"://[^\s:/@\"']{0,200}+:(?!\d{1,5}[/?])([^\s\"']{1,200})(?=@[\w\[])"),
    re.compile(r":([^\s:\"']{1,200}?)@(?:tcp|unix)\("),
    re.compile(
        r"(?i:authorization)\\?[\"']?\]?\s?[:=,]\s{0,3}\\?[\"']?(?i:bearer|basic|token|bot|apikey|key|ssws|negotiate) "
        r"(?![a-z]{1,14}\b)([\w.~+/=:|-]{8,}+)"
    ),
    re.compile(r"(?i:bearer) (?=[\w.~+/=-]{0,40}\d)([\w.~+/=|-]{20,}+)"),
    re.compile(
        r"(?:[Cc]ookie\\?[\"']?:[ ]?\\?[\"']?|--cookie[ =][\"']?|-b [\"'])"
        r"((?:[\w.-]{1,100}+=[^\s;\"'`\\]{0,4000}+(?:;[ ]?(?=[\w.-]{1,100}+=))?)++)"
    ),
]
_URL_USER = re.compile(r"://([\w.~%+=-]{12,300}+)(?::[\w-]{0,20}+)?@[\w\[]")
_AUTHORIZATION = re.compile(r"(?i:authorization)[\"']?\s?[:=]\s{0,3}[\"']?([\w.~+/=-]{12,}+)")


def placed_values(text: str) -> Iterator[TextSpan]:
    starts = [found.end() for found in _BEFORE_VALUE.finditer(text)]
    for command in _COMMAND.finditer(text) if any(hint in text for hint in (" -", "/user:", "rabbitmqctl")) else ():
        if flag := _FLAGS[(command.lastindex or 1) - 1].match(text, command.end()):
            starts.append(flag.end())
    spans = [value[0] for start in starts if text[start : start + 1] != "-" and (value := value_at(text, start))]
    spans += (found.span(1) for pattern in _ENCLOSED for found in pattern.finditer(text))
    yield from (span for span in spans if _is_filled_in(text[span[0] : span[1]]))
    yield from (found.span(1) for found in _URL_USER.finditer(text) if looks_random(found[1]))
    yield from (found.span(1) for found in _AUTHORIZATION.finditer(text) if is_mixed(found[1]))


def _is_filled_in(value: str) -> bool:
    return len(value) >= 3 and not is_placeholder(value) and not re.fullmatch(r"[\w.-]+=(?:[$<{.…].*)?", value)
