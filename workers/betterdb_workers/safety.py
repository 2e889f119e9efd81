"""Keeps whoever can write to Valkey from running code in a worker.

RQ lets a job name any importable function, callbacks and web addresses. Here a job can only be `run_lane`.
"""

from collections.abc import Callable
from typing import Any

from rq import Queue
from rq.job import Job
from rq.serializers import JSONSerializer

from betterdb.core.lanes import LANES
from betterdb_workers.jobs import run_lane

_IGNORED_FIELDS = (b"success_callback", b"failure_callback", b"stopped_callback", b"webhooks")


class ListedJob(Job):
    def __init__(self, id: str | None = None, connection: Any = None, serializer: Any = None) -> None:
        super().__init__(id, connection=connection, serializer=JSONSerializer)

    def restore(self, raw_data: dict[bytes, bytes]) -> Any:
        return super().restore({name: raw for name, raw in raw_data.items() if not name.startswith(_IGNORED_FIELDS)})

    @property
    def func(self) -> Callable[[str], None]:
        is_ours = self.func_name == f"{run_lane.__module__}.run_lane" and list(self.args) in ([name] for name in LANES)
        if not is_ours or self.instance is not None or self.kwargs:
            raise PermissionError("This job is not one of ours.")
        return run_lane


def open_queue(lane: str, connection: Any) -> Queue:
    return Queue(lane, connection=connection, job_class=ListedJob, serializer=JSONSerializer)
