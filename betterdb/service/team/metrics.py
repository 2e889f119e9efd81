"""Prometheus metrics: those of the queues, which `betterdb worker` serves too, and those of the team's server."""

import contextlib
import threading
import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from betterdb.core.errors import InputError, OutageError
from betterdb.store.lag import Lag
from betterdb.store.store import Store

_SAMPLE_S = 1.0


class _QueueCollector(Collector):
    """Reads the metrics from Valkey, so every server and worker of one store reports the same."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lag = Lag(store)
        threading.Thread(target=self._keep_sampling, name="lag", daemon=True).start()

    def collect(self) -> Iterator[Metric]:
        metrics: list[Metric] = []
        with contextlib.suppress(OutageError):
            metrics = list(self._read())
        yield GaugeMetricFamily("betterdb_valkey_up", "1 if Valkey answers", value=bool(metrics))
        yield from metrics

    def _read(self) -> Iterator[Metric]:
        store, lanes = self._store, self._store.backlogs
        depths = {lane: store.queued() if lane == "store" else backlog.size() for lane, backlog in lanes.items()}
        failed = {lane: backlog.failed() for lane, backlog in lanes.items()}
        stalled = {lane: bool(depths[lane] and store.health.stall(lane)) for lane in lanes}
        for name, meaning, values in (
            ("queue_depth", "Items waiting", depths),
            ("queue_lag_seconds", "How long the oldest item that is due has waited", self._lag.seconds()),
            ("failed_items", "Items set aside", failed),
            ("lane_stalled", "1 while an outage holds the lane up", stalled),
        ):
            gauge = GaugeMetricFamily(f"betterdb_{name}", meaning, labels=["lane"])
            for lane, value in values.items():
                gauge.add_metric([lane], value)
            yield gauge
        yield CounterMetricFamily("betterdb_items_taken", "Items taken from the queue", value=store.inbox.counts()[0])

    def _keep_sampling(self) -> None:
        while True:
            with contextlib.suppress(OutageError):
                self._lag.sample()
            time.sleep(_SAMPLE_S)


def _queue_registry(store: Store) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_QueueCollector(store))
    return registry


def serve_queue_metrics(store: Store, host: str, port: int) -> int:
    """Serve the queues' metrics in the background, and return the port."""
    try:
        server, _ = start_http_server(port, host, _queue_registry(store))
    except (OSError, UnicodeError) as error:
        raise InputError(f"Could not serve the metrics on {host}:{port}: {error}. Choose another address.") from error
    server.handle_error = lambda *_: None  # type: ignore[method-assign]  # would print a scraper's broken connection
    return server.server_port


class Metrics:
    """Those of a team's server."""

    def __init__(self, store: Store) -> None:
        registry = self._registry = _queue_registry(store)
        self.latency = Histogram("betterdb_request_seconds", "Time to answer", ["operation"], registry=registry)
        self.refusals = Counter("betterdb_request_errors", "Requests that failed", ["status"], registry=registry)

    def render(self) -> bytes:
        return generate_latest(self._registry)
