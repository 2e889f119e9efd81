"""Serves the page and its operations on a loopback port, from the first `betterdb ui` until the service ends."""

import contextlib
import socket
import threading
from pathlib import Path
from urllib.parse import urlencode

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from betterdb.core.errors import OutageError
from betterdb.core.operations.base import InProject
from betterdb.core.operations.viewer import ViewerAddress
from betterdb.git import locations
from betterdb.git.subprojects import RULES_FILE
from betterdb.service.api import answer, serve_in_thread
from betterdb.service.context import Context
from betterdb.service.viewer.auth import ADDRESS, AuthMiddleware, Tokens
from betterdb.service.viewer.operations import PageOperations
from betterdb.service.viewer.projects import ProjectFolders

_PAGE = Path(__file__).parent / "page"
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


class Viewer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._tokens = Tokens()
        self._folders = ProjectFolders(context)
        self._port: int | None = None
        self._starting = threading.Lock()

    def open(self, context: Context, request: InProject, owner: str) -> ViewerAddress:
        """Start listening, and hand out a token. Only the user's own unix socket offers this."""
        with self._starting:
            self._port = self._port or self._listen()
        query = {"token": self._tokens.issue()}
        location = locations.locate(request.folder)
        with contextlib.suppress(OutageError):  # the page will say so
            has_rules = Path(request.folder, RULES_FILE).is_file()
            if (
                location.is_repository
                or has_rules
                or context.team_for(location)
                or context.store.catalog.find(location)
            ):
                query["project"] = self._folders.note_opened(location)
        return ViewerAddress(url=f"http://{ADDRESS}:{self._port}/?{urlencode(query)}")

    def _listen(self) -> int:
        listener = socket.create_server((ADDRESS, 0))
        port: int = listener.getsockname()[1]
        guarded = AuthMiddleware(_build_app(self._context, self._folders), port, self._tokens)
        serve_in_thread(guarded, listener, lifespan="off", proxy_headers=False, server_header=False, date_header=False)
        return port


def _build_app(context: Context, folders: ProjectFolders) -> Starlette:
    operations = PageOperations(context, folders)
    # Read once, so that the page and the service stay of one version when an upgrade replaces the files.
    files = {
        file.relative_to(_PAGE).as_posix(): (file.read_bytes(), _TYPES[file.suffix])
        for file in _PAGE.rglob("*")
        if file.suffix in _TYPES
    }

    async def page(request: Request) -> Response:
        if found := files.get(request.path_params["name"] or "index.html"):
            return Response(found[0], media_type=found[1])
        return Response("There is no such page.", 404, media_type="text/plain")

    async def operate(request: Request) -> Response:
        return await answer(context, request, lambda fields: operations.run(request.path_params["name"], fields))

    return Starlette(routes=[Route("/api/{name:path}", operate, methods=["POST"]), Route("/{name:path}", page)])
