"""The service's operations in the test's own process, on the pipeline's store and models."""

from collections.abc import Iterator

import msgspec

from betterdb.core.operations.base import Caller
from betterdb.core.settings import Settings
from betterdb.host.home import Home
from betterdb.service.context import Context
from betterdb.service.dispatch import run_here


class Service:
    def __init__(self, pipeline, valkey_server, folder):
        self.folder = folder
        self.context = Context(Home.at(pipeline.folder / "data"), Settings(valkey_url=valkey_server.url))
        self.context.models = pipeline.models

    def ask(self, operation, **fields):
        """Return an operation's answer, without its progress."""
        answer = run_here(self.context, operation, msgspec.to_builtins({"folder": str(self.folder)} | fields))
        return list(answer)[-1] if isinstance(answer, Iterator) else answer

    def agent_that_is_off(self):
        return Caller(folder=str(self.folder), is_off=True)
