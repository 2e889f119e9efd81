"""Prometheus metrics of the team's server and of the queues behind it."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from betterdb.store.store import Store


class Metrics:
    def __init__(self, store: Store) -> None:
        self._store = store
        registry = self._registry = CollectorRegistry()
        self.latency = Histogram("betterdb_request_seconds", "Time to answer", ["operation"], registry=registry)
        self.refusals = Counter("betterdb_request_errors", "Requests that failed", ["status"], registry=registry)
        self._depth = Gauge("betterdb_queue_depth", "Items waiting", ["lane"], registry=registry)
        self._failed = Gauge("betterdb_failed_items", "Items set aside", ["lane"], registry=registry)
        self._lag = Gauge(
            "betterdb_queue_lag_seconds",
            "Time since a lane with due work finished an item",
            ["lane"],
            registry=registry,
        )

    def render(self) -> bytes:
        store = self._store
        for lane, backlog in store.backlogs.items():
            waiting = len(store.inbox) if backlog is store.backlogs["store"] else 0
            self._depth.labels(lane).set(backlog.size() + waiting)
            self._failed.labels(lane).set(backlog.failed())
            finished_ms = store.health.last_success_ms(lane) or store.clock()
            self._lag.labels(lane).set((store.clock() - finished_ms) / 1000 if waiting or backlog.due() else 0)
        return generate_latest(self._registry)
