"""What a shell command runs, apart from how it was wrapped, so that two runs of the same thing can be matched."""

import re

from betterdb.text.outcomes import is_check

CommandStep = tuple[str, ...]
"""A program and its arguments, less the options."""

_HERE_DOCUMENT = re.compile(r"<<-? ?['\"]?\w+['\"]?\n.*", re.DOTALL)
_MESSAGE = re.compile(r"""(?:-a?m|--(?:message|title|body))[ =](?:"[^"]*"?|'[^']*'?)|(?<=git )-C \S+""")
_TOKEN = re.compile(r"""&&|\|\||[;|\n]|\d?>+&?\s*[^\s;|&]+|(?:"[^"]*"|'[^']*'|[^\s;|&()])+""")
_SETTING = re.compile(r"\w+=")
_PREFIXES = {"sudo", "time", "env", "do", "then", "else", "if", "!"}
_SCAFFOLD = {"cd", "echo", "printf", "export", "source", ".", "set", "for", "done", "fi", "true", "pwd", "sleep"}
_LOOKS = {
    *("ls", "cat", "head", "tail", "grep", "egrep", "rg", "ag", "find", "fd", "which", "type", "command", "whereis"),
    *("test", "[", "[[", "stat", "file", "wc", "diff", "cmp", "tree", "pgrep", "ps", "lsof", "du", "readlink", "nl"),
}
_PROGRAMS = {"python", "node", "ruby", "php", "bun", "deno", "uv", "npx", "go", "java", "psql", "mysql", "sqlite"}
"""Behind a pipe, these are no mere filters."""
_QUERIES = {
    "git": {"status", "log", "show", "grep", "config", "remote", "rev-parse", "ls-files", "check-ignore"},
    "gh": {"api", "search"},
    "npm": {"view", "ls", "outdated"},
    "pip": {"show", "list"},
}


def steps_of(command: str) -> list[CommandStep]:
    """Split a command into the programs it runs, less piped filters, `cd`, redirections and commit messages."""
    steps: list[list[str]] = [[]]
    is_piped = False
    for token in _TOKEN.findall(_MESSAGE.sub("", _HERE_DOCUMENT.sub("", command))):
        if token in ("&&", "||", ";", "\n", "|"):
            is_piped = token == "|"
            steps.append([])
        elif not steps[-1] and (token in _PREFIXES or _SETTING.match(token)):
            continue
        elif is_piped and not steps[-1] and token.rpartition("/")[2].rstrip("0123456789.") in _PROGRAMS:
            is_piped = False
            steps[-1].append(token)
        elif not is_piped and not token.lstrip("012").startswith(">") and not token.startswith("-"):
            steps[-1].append(token)
    return [tuple(step) for step in steps if step and step[0] not in _SCAFFOLD]


def only_reads(command: str) -> bool:
    """Say whether a command only reads, as `grep` does. Its status other than 0 means "no", and is no failure."""
    return all(step[0] in _LOOKS or _QUERIES.get(step[0], set()) & set(step[1:2]) for step in steps_of(command))


def hides_verdict(command: str) -> bool:
    """Say whether a pipe hides both its status and the end of its output, so that it cannot be said to have passed."""
    return re.search(r"\|\s*(?:head|grep|rg|wc|true)\b", command) is not None


def covers(later: list[CommandStep], earlier: list[CommandStep]) -> bool:
    """Say whether a later command runs all that an earlier one did. A whole test suite covers one of its files."""

    def includes(whole: CommandStep, part: CommandStep) -> bool:
        is_narrowed = part[: len(whole)] == whole and all(re.search(r"[./]", word) for word in part[len(whole) :])
        return whole == part or (is_narrowed and is_check(" ".join(whole)))

    return bool(earlier) and all(any(includes(whole, part) for whole in later) for part in earlier)
