"""Prometheus metrics. All but the requests' are the whole cluster's, whichever store is asked."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evopool_services.storage.runs import Census

_GAUGES = {
    "stored_runs": "Runs in storage.",
    "live_runs": "Runs that are running.",
    "waiting_tasks": "Tasks that wait for a worker.",
    "workers": "Connected workers, one for each job.",
    "busy_workers": "Workers that hold a task.",
    "coordinators": "Connected coordinators.",
    "redis_memory_bytes": "Memory that Redis uses.",
}
_COUNTERS = {
    "runs_started": "Runs started.",
    "runs_finished": "Runs that reached a limit or an exact fit.",
    "runs_cancelled": "Runs cancelled.",
    "runs_failed": "Runs that failed.",
    "claims": "Times a coordinator took a run.",
    "leases": "Tasks handed to a worker.",
    "second_copies": "Straggling tasks handed to a second worker.",
    "expired_leases": "Leases that ran out.",
    "failed_tasks": "Tasks that raised, or gave an invalid result.",
    "results": "Results accepted.",
    "late_results": "Results that were no longer needed.",
    "merges": "Results that a coordinator has dealt with.",
}


class Metrics(Collector):
    def __init__(self) -> None:
        self._census: Census | None = None
        self._registry = CollectorRegistry(auto_describe=False)
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self.request_seconds = Histogram(
            "evopool_request_seconds",
            "Time to answer a request. An idle worker's wait for a task counts too.",
            ["route", "status"],
            registry=self._registry,
        )

    def render(self, census: Census | None) -> bytes:
        """With no census, Redis is away, and the store's own metrics still show."""
        self._census = census
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        census = self._census
        yield GaugeMetricFamily("evopool_redis_up", "Whether Redis answers.", census is not None)
        if census:
            for name, meaning in _GAUGES.items():
                yield GaugeMetricFamily(f"evopool_{name}", meaning, getattr(census, name))
            for name, meaning in _COUNTERS.items():
                yield CounterMetricFamily(f"evopool_{name}", meaning, census.counts.get(name, 0))


class Timing:
    """Labels by the route's name and never by the path, so that the series stay few."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._histogram = app, metrics.request_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def timed_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "name", "none")
                self._histogram.labels(route, message["status"]).observe(
                    time.perf_counter() - started
                )
            await send(message)

        await self._app(scope, receive, timed_send)
