"""Tells whether a shell command runs our own program. Its arguments and its output quote memories."""

import re
from collections.abc import Iterator

_OURS = re.compile(r"betterdb(?:[-_]memory)?(?:\.exe|\.cmd|\[.*|[@=<>~].*)?", re.IGNORECASE)
_OUR_MODULE = re.compile(r"(?:^| )-[A-Za-z]*m ?betterdb(?:\.\S+)?(?: |$)")
_LOOKED_UP = re.compile(r"(?:\$\(|`)(?:which|command -v) (betterdb)[)`]")
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?[ ]?['"]?(\w+)['"]?([^\n]*)\n(.*?)(?:^\s*\1$|\Z)""", re.DOTALL | re.MULTILINE)
_TOKEN = re.compile(
    r"""(?P<ignored>\#[^\n]*|\d?[<>]+&?[ ]*[^\s;|&()`]+)
      | (?P<end>[;|&()`\n])
      | (?:"(?:\\.|[^"\\])*+"|'[^']*+'|\\.|[^\s;|&()`<>])++""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r""""((?:\\.|[^"\\])*+)"|'([^']*+)'""", re.DOTALL)
_SUBSTITUTION = re.compile(r"(?<!\\)(?:\$\(([^)]*)|`([^`]*)`)")
_NO_PROGRAM = re.compile(r"\w+=.*|[\d.]+[smh]?|[!{]|if|then|elif|else|while|until|do", re.DOTALL)
_PYTHON = re.compile(r"(?:python[\d.]*|py|\$\{?PYTHON\w*\}?)(?:\.exe)?")
_SHELLS = {"sh", "bash", "zsh", "dash", "fish", "pwsh", "powershell", "eval"}
_UV_OPTIONS = (
    "--from --with -w --with-editable --with-requirements --python -p --project --directory --package --extra --group "
    "--env-file --index --index-url --default-index --find-links --cache-dir --config-file"
)
_RUNNERS = {
    **dict.fromkeys(("command", "nohup", "setsid", "nice", "stdbuf", "watch", "time", "exec", "npx"), ""),
    **dict.fromkeys(("poetry", "pdm", "pipenv", "hatch", "pixi", "rye"), "-C --directory -p --project -e"),
    **dict.fromkeys(("conda", "mamba", "micromamba"), "-n --name -p --prefix"),
    **dict.fromkeys(("uv", "uvx"), _UV_OPTIONS),
    **dict.fromkeys(("sudo", "doas"), "-u --user -g --group -D"),
    "pipx": "--spec --python --index-url --pip-args",
    "env": "-u --unset -C --chdir",
    "timeout": "-s --signal -k",
    "xargs": "-I -d -a -E",
}
"""Programs that run another, each with its options that take a value."""
_RUNNER_VERBS = {"run", "tool"}
_DEEPEST = 4


def runs_our_program(command: str, depth: int = 0) -> bool:
    """Whether any part of a command runs `betterdb`. A part that only names it, as `cd betterdb` does, does not."""
    if "betterdb" not in command.lower() or depth > _DEEPEST:
        return False
    command = _LOOKED_UP.sub(r"\1", command.replace("\\\n", " "))
    return any(_is_ours(words, depth) for words in simple_commands(command))


def simple_commands(command: str) -> Iterator[list[str]]:
    """Yield the words of each part of a shell command."""
    return _simple_commands(_HERE_DOCUMENT.sub(_script_of, command))


def _script_of(document: re.Match[str]) -> str:
    """Drop a here-document, unless a shell runs it."""
    before = document.string[: document.start()].rpartition("\n")[2].split()
    is_run = not _SHELLS.isdisjoint(before[-2:])
    return f"{document[2]}\n{document[3] if is_run else ''}"


def _simple_commands(command: str) -> Iterator[list[str]]:
    """Yield the words of each part, unquoted. A substitution in double quotes is yielded as an `eval`."""
    words: list[str] = []
    for token in _TOKEN.finditer(command):
        if token["end"]:
            yield words
            words = []
        elif not token["ignored"]:
            words.append(_QUOTED.sub(lambda quoted: quoted[1] or quoted[2] or "", token[0]))
            for double_quoted, _ in _QUOTED.findall(token[0]):
                yield from (["eval", "".join(inner)] for inner in _SUBSTITUTION.findall(double_quoted))
    yield words


def _is_ours(words: list[str], depth: int) -> bool:
    runner, previous = "", ""
    for at, word in enumerate(words):
        is_value = previous in _RUNNERS.get(runner, "").split()
        program, previous = re.split(r"[/\\]", word)[-1], word
        if runner == "command" and word in ("-v", "-V"):
            return False
        if is_value or _NO_PROGRAM.fullmatch(word) or (runner and (word.startswith("-") or word in _RUNNER_VERBS)):
            continue
        if program in _RUNNERS:
            runner = program
        elif program in _SHELLS:
            script = next((each for each in words[at + 1 :] if not each.startswith("-")), "")
            return runs_our_program(" ".join(words[at + 1 :]) if program == "eval" else script, depth + 1)
        elif _PYTHON.fullmatch(program):
            arguments = words[at + 1 :]
            return _OUR_MODULE.search(" ".join(arguments[:5])) is not None or _is_ours(arguments[:1], depth)
        else:
            return _OURS.fullmatch(program) is not None
    return False
