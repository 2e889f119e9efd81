"""Finds the files of a patch that Codex's agent applies through the shell, as in `cd src && apply_patch <<EOF`."""

import posixpath
import re

from betterdb.clients.installers.documents import nested
from betterdb.clients.work import patch_paths
from betterdb.core.decoding import Json

_BEGIN, _END = "*** Begin Patch", "*** End Patch"
_APPLIES = re.compile(r"(?:^|[;&|(])[ \t]*apply_?patch\b", re.MULTILINE)
_CD = re.compile(r"""(?:^|[;&(])[ \t]*cd +(?:-- +)?(?:"([^"]+)"|'([^']+)'|((?:\\.|[^\s;&|\\])+))""", re.MULTILINE)


def patched_files(command: str, folder: str = "") -> tuple[str, ...]:
    """Return the paths as seen from where the command starts or, if that is given, under `folder`."""
    before, _, patch = command.partition(_BEGIN)
    if not patch or not _APPLIES.search(before):
        return ()
    for quoted, single_quoted, bare in _CD.findall(before):
        folder = posixpath.join(folder, quoted or single_quoted or bare.replace("\\", ""))
    return tuple(posixpath.normpath(posixpath.join(folder, path)) for path in patch_paths(patch))


def as_edit(payload: Json) -> Json:
    """Return a hook's command as an edit if it ends with a patch. Codex itself does so for the simplest forms."""
    command = nested(payload, "tool_input", "command")
    if payload.get("tool_name") != "Bash" or not isinstance(command, str):
        return payload
    files = patched_files(command)
    if not files or len(command.rpartition(_END)[2].split()) > 1:  # more than the here-document's end follows
        return payload
    patch = "".join(f"*** Update File: {path}\n" for path in files)
    return payload | {"tool_name": "apply_patch", "tool_input": {"command": patch}}
