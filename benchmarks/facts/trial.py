"""Play the workload on one store, and measure what it costs. Each trial has a process of its own."""

import contextlib
import resource
import sqlite3
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from statistics import fmean, median
from typing import Any
from unittest import mock

import psycopg

from benchmarks.facts import topics
from benchmarks.facts.scoring import Answer, quality
from benchmarks.facts.stores import Hit, LatestWins, Product, Store, VectorStore
from benchmarks.facts.workload import SCENARIOS, cases

STORES = ("SQLite, latest wins", "Vector store", "Forge Memory")


@dataclass(frozen=True)
class Trial:
    store: str
    wordings: str
    keys: bool
    now: datetime
    place: str
    """A skill, or the path of an SQLite file."""

    def open(self) -> Store:
        if self.store == "Forge Memory":
            return Product(self.place)
        return (VectorStore if self.store == "Vector store" else LatestWins)(Path(self.place))


def play(trial: Trial) -> tuple[dict[str, float | None], list[Answer]]:
    played = cases(topics.load(trial.wordings), trial.now, keys=trial.keys)
    writes = [(case.scenario, each) for case in played for each in (*case.statements, *case.bystanders)]
    writes.sort(key=lambda write: write[1].at or trial.now)
    store, started = trial.open(), time.process_time()
    with _counting_queries(store) as queries:
        written = [_timed(store.write, *write)[0] for write in writes]
        write_queries = len(queries)
        store.tend()
        queries.clear()
        read = [_timed(store.search, case.scenario, case.question) for case in played]
        read_queries = len(queries)
    processor = time.process_time() - started
    answers = [
        Answer(case, hits, store.search(case.scenario, case.question, case.past[0]) if case.past else [])
        for case, (_, hits) in zip(played, read, strict=True)
    ]
    return {
        **quality(answers, {name: store.held(name) for name in SCENARIOS}),
        "write p50, ms": median(written),
        "read p50, ms": median(milliseconds for milliseconds, _ in read),
        "prompt tokens": fmean(store.prompt_tokens(case.scenario, case.question) for case in played),
        "storage, kB": store.size() / 1000,
        "client CPU, s": processor,
        "client peak RAM, MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "queries a write": write_queries / len(writes),
        "queries a read": read_queries / len(played),
        "cache hits": store.cache_hits(),
    }, answers


def ask_again(trial: Trial) -> list[list[Hit]]:
    store = trial.open()
    played = cases(topics.load(trial.wordings), trial.now, keys=trial.keys)
    return [store.search(case.scenario, case.question) for case in played]


def _timed(call: Callable[..., Any], *arguments: object) -> tuple[float, Any]:
    started = time.perf_counter()
    result = call(*arguments)
    return (time.perf_counter() - started) * 1000, result


@contextlib.contextmanager
def _counting_queries(store: Store) -> Iterator[list[object]]:
    """What the client sends, BEGIN included and COMMIT not."""
    sent: list[object] = []
    database = getattr(store, "database", None)
    if isinstance(database, sqlite3.Connection):
        # FTS5 reports its own inner statements as comments.
        database.set_trace_callback(
            lambda sql: None if sql.startswith(("--", "COMMIT")) else sent.append(sql)
        )
    execute = psycopg.Cursor.execute

    def counted(cursor: Any, query: Any, *arguments: Any, **options: Any) -> Any:
        sent.append(query)
        return execute(cursor, query, *arguments, **options)

    with mock.patch.object(psycopg.Cursor, "execute", counted):
        yield sent
