"""The Prometheus metrics: what this process counted, and what the stores hold."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate
from typing import get_args

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from forge_memory.core.deadlines import deadline
from forge_memory.core.errors import ERRORS, ForgeMemoryError, UnavailableError
from forge_memory.core.names import skill_name
from forge_memory.core.observing import tallies
from forge_memory.core.observing.calls import OutageEvent
from forge_memory.core.observing.events import cause, event
from forge_memory.core.settings import Settings
from forge_memory.postgres import gauges
from forge_memory.postgres.skills import list_skills
from forge_memory.spool.files import spools_under
from forge_memory.stack import local
from forge_memory.stack.neo4j_server import Neo4jServer
from forge_memory.stack.postgres_server import PostgresServer

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_PREFIX = "forge_memory_"
_POSTGRES_SECONDS = 3
_COUNTERS = {
    "errors": ("Calls that raised.", ["operation", "error"]),
    "failed_writes": ("Writes that raised.", ["error"]),
    "cache_hits": ("Entries found in a cache.", ["cache"]),
    "cache_misses": ("Entries not found in a cache.", ["cache"]),
    "outage_events": ("What became of calls that an outage did not stop.", ["event"]),
    "http_responses": ("The server's answers.", ["status"]),
}
# Prometheus sees no increase in a series that begins at 1.
_FROM_ZERO: list[tallies.Key] = [
    *(("failed_writes", error) for error in (*ERRORS, "internal")),
    *(("outage_events", each) for each in get_args(OutageEvent)),
]
_GAUGES = {
    "spooled_writes": ("Writes in this home's spools, waiting or refused.", ["skill", "state"]),
    "postgres_up": ("Whether Postgres answered.", []),
    "graph_up": ("Whether Neo4j answered.", []),
    "skill_up": ("Whether the skill could be read.", ["skill"]),
    "size_bytes": ("Tables and indexes in Postgres.", ["skill"]),
    "rows": ("Rows, as Postgres estimates them.", ["skill", "table"]),
    "pending_evidence": ("Writes that no dream has read.", ["skill"]),
    "last_dream_timestamp_seconds": ("When the latest dream was stored.", ["skill"]),
    "graph_lag_lessons": ("Lessons whose latest change is not in the graph.", ["skill"]),
    "graph_lag_seconds": ("The age of the oldest of those changes.", ["skill"]),
}


class MetricsCollector(Collector):
    """For a `prometheus_client` registry: this process's calls, and the state of some skills.

    Args:
        skills: The names of those skills.
    """

    def __init__(self, *skills: str) -> None:
        self._skills = [skill_name(each) for each in skills]
        self._settings = Settings.from_environment()

    def describe(self) -> list[Metric]:
        return []  # Without this method, registering would scrape.

    def collect(self) -> list[Metric]:
        stored = stored_metrics(self._settings, self._skills) if self._skills else []
        return [*process_metrics(tallies.totals()), *stored]


def as_text(families: Iterable[Metric]) -> str:
    class Given(Collector):
        def collect(self) -> Iterable[Metric]:
            return families

    return generate_latest(Given()).decode()


def process_metrics(totals: tallies.Totals) -> list[Metric]:
    latency = HistogramMetricFamily(f"{_PREFIX}call_seconds", "How long calls took.", labels=["operation"])
    bounds = [*map(str, tallies.BOUNDS), "+Inf"]
    for operation, nanoseconds in sorted(totals.nanoseconds.items()):
        calls = accumulate(totals.calls[operation, bucket] for bucket in range(len(bounds)))
        latency.add_metric([operation], list(zip(bounds, calls, strict=True)), nanoseconds / 1e9)
    counters = {
        name: CounterMetricFamily(_PREFIX + name, meaning, labels=labels)
        for name, (meaning, labels) in _COUNTERS.items()
    }
    for (name, *values), count in sorted({**dict.fromkeys(_FROM_ZERO, 0), **totals.counts}.items()):
        counters[name].add_metric(values, count)
    return [latency, *counters.values()]


def stored_metrics(settings: Settings, wanted: Collection[str] | None) -> list[Metric]:
    """Of the wanted skills that exist, or of all. It starts no server, and leaves out what it cannot read."""
    families = {
        name: GaugeMetricFamily(_PREFIX + name, meaning, labels=labels)
        for name, (meaning, labels) in _GAUGES.items()
    }
    for name, labels, value in _readings(settings, wanted):
        families[name].add_metric(labels, value)
    for (skill, state), count in _spooled(settings).items():
        if wanted is None or skill in wanted:
            families["spooled_writes"].add_metric([skill, state], count)
    return list(families.values())


def _spooled(settings: Settings) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    try:
        for spool in spools_under(settings.home):
            waiting, refused = spool.counts()
            counts.update({(spool.skill, "waiting"): waiting, (spool.skill, "refused"): refused})
    except ForgeMemoryError as error:
        _unread("spool", error)
    return counts


def _readings(settings: Settings, wanted: Collection[str] | None) -> Iterator[tuple[str, list[str], float]]:
    try:
        if not settings.postgres_url and not PostgresServer(settings.home).process():
            raise UnavailableError("The local Postgres is not running.")
        url = local.postgres_url(settings)
        with deadline(_POSTGRES_SECONDS):
            skills = [each for each in list_skills(url) if wanted is None or each in wanted]
    except ForgeMemoryError as error:
        _unread("postgres", error)
        yield "postgres_up", [], 0
        return
    yield "postgres_up", [], 1
    reached = _graph_positions(settings, skills)
    yield "graph_up", [], int(reached is not None)
    for skill in skills:
        try:
            with deadline(_POSTGRES_SECONDS):
                found = gauges.read(url, skill, (reached or {}).get(skill, {}))
        except ForgeMemoryError as error:
            _unread(skill, error)
            yield "skill_up", [skill], 0
            continue
        yield "skill_up", [skill], 1
        yield "size_bytes", [skill], found.bytes
        yield from (("rows", [skill, table], rows) for table, rows in sorted(found.rows.items()))
        yield "pending_evidence", [skill], found.pending
        if found.dreamt_at is not None:
            yield "last_dream_timestamp_seconds", [skill], found.dreamt_at
        if reached is not None:
            yield "graph_lag_lessons", [skill], found.behind
            yield "graph_lag_seconds", [skill], found.behind_seconds


def _graph_positions(settings: Settings, skills: list[str]) -> dict[str, dict[str, int]] | None:
    if not settings.neo4j_url and (settings.postgres_url or not Neo4jServer(settings.home).process()):
        return None
    from forge_memory.graph.marker import positions

    try:
        return positions(settings, skills)
    except ForgeMemoryError as error:
        _unread("graph", error)
        return None


def _unread(source: str, error: ForgeMemoryError) -> None:
    event("metrics.unread", logging.DEBUG, source=source, error=type(error).__name__, cause=cause(error))
