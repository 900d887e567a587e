"""What the processes that get killed do: write as a harness would, or dream."""

import itertools
import os
import random
import time
import traceback
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.faults.ledger import Pen
from forge_memory import Memory, Run, UnavailableError
from forge_memory.engine.dreaming import consolidate, update_graph
from forge_memory.engine.rewording import reword
from forge_memory.facts.upkeep import tend
from forge_memory.postgres.context import Skill

_T = TypeVar("_T")

THREADS = 4
DREAM_STEPS: dict[str, Callable[[Skill], object]] = {
    "consolidate": consolidate,
    "reword": reword,
    "tend_facts": tend,
    "update_graph": update_graph,
}
TIMEOUT = 3.0
_SERVICES = [f"{kind}{number}" for kind in ("cache", "queue", "proxy", "store") for number in range(10)]
_FIXES = ("systemctl restart {}", "chown -R app /srv/{}", "rm -f /run/{}.lock", "{}ctl migrate")


class _GaveUpError(Exception):
    """The write was refused with a clear error, and so is not acknowledged."""


class Writer:
    """One thread. With `spools` it leaves ids and retries to the client; without, it sees to both itself."""

    def __init__(self, memory: Memory, pen: Pen, name: str, spools: bool) -> None:
        self._memory, self._pen, self._name, self._spools = memory, pen, name, spools
        self._dice, self._serial = random.Random(name), itertools.count()
        self._run: Run | None = None

    def step(self) -> None:
        try:
            self._attempt() if self._dice.random() < 0.7 else self._facts()
        except _GaveUpError:
            pass
        except Exception:
            self._pen.note("error", self._name, error=traceback.format_exc())

    def _attempt(self) -> None:
        dice, memory = self._dice, self._memory
        self._run = run = self._run or self._write(
            "run", lambda mark, id: memory.run({"os": "linux"}, id=id, labels={"mark": mark})
        )
        service, fix = dice.choice(_SERVICES), dice.choice(_FIXES)
        item = run.item(service, f"Bring {service} back")
        if dice.random() < 0.2 and self._retried(item.recall).unavailable:
            self._pen.note("empty recall", self._name)
        passed = (_FIXES.index(fix) == _SERVICES.index(service) // 10) != (dice.random() < 0.1)
        steps, late = ["whoami", fix.format(service)], dice.random() < 0.3
        attempt = self._write(
            "attempt", lambda mark, id: item.record(steps, None if late else passed, output=mark, id=id)
        )
        for verdict in (not passed, passed) if late else ():
            score = dice.random()
            self._write(
                "verdict",
                lambda _, id: memory.attempt(attempt.id).verdict(verdict, score=score, id=id),  # noqa: B023
                mark=repr(score),
                attempt=attempt.id,
            )
        if dice.random() < 0.15:
            self._write(
                "reflection", lambda mark, id: attempt.reflect(f"Look at the log first {mark}", id=id)
            )
        if dice.random() < 0.2:
            self._run = None
            self._write("close", lambda *_: run.close(), mark=f"closed {run.id}")

    def _facts(self) -> None:
        dice = self._dice
        facts, service = self._memory.facts(f"user{dice.randrange(4)}"), dice.choice(_SERVICES)
        # Those that expire give upkeep work, and those with an entity give the graph some.
        fields: dict[str, Any] = {"key": f"{service}.owner", "entities": [service][: dice.random() < 0.2]}
        fields["expires_at"] = datetime.now(UTC) + timedelta(seconds=0.1) if dice.random() < 0.4 else None
        fact = self._write(
            "fact", lambda mark, id: facts.remember(f"It belongs to {mark}", value=mark, id=id, **fields)
        )
        if dice.random() < 0.2:
            self._write("fact", lambda mark, id: facts.correct(fact.id, f"It is {mark}'s", value=mark, id=id))

    def _write(self, kind: str, call: Callable[[str, str | None], _T], mark: str = "", **details: str) -> _T:
        serial = f"{self._name}n{next(self._serial)}"
        mark = mark or serial
        self._pen.note("asked", mark, kind=kind, **details)
        result = self._retried(lambda: call(mark, None if self._spools else serial))
        self._pen.note("acknowledged", mark, id=None if kind == "fact" else getattr(result, "id", None))
        return result

    def _retried(self, call: Callable[[], _T]) -> _T:
        while True:
            try:
                return call()
            except UnavailableError as error:
                if not self._spools:
                    self._pen.note("retried", self._name)
                    time.sleep(0.2)
                elif "No space left" in str(error):
                    self._pen.note("no room", self._name)
                    raise _GaveUpError from error
                else:
                    raise


def write(
    orders: Connection, settings: Mapping[str, str], skill: str, ledger: Path, name: str, spools: bool
) -> None:
    """On each order, every thread takes one step."""
    os.environ.update(settings)
    memory = Memory(skill, on_outage="continue", timeout=TIMEOUT) if spools else Memory(skill)
    writers = [Writer(memory, Pen(ledger), f"{name}t{number}", spools) for number in range(THREADS)]
    with ThreadPoolExecutor(THREADS) as threads:
        orders.send(None)
        while orders.recv():
            list(threads.map(Writer.step, writers))
            orders.send(None)


def dream(orders: Connection, settings: Mapping[str, str], skill: str) -> None:
    """Each order names steps of a dream. The answer is None, or what went wrong."""
    os.environ.update(settings)
    warnings.simplefilter("ignore")
    memory = Memory(skill)
    orders.send(None)
    while steps := orders.recv():
        try:
            for step in steps:
                DREAM_STEPS[step](memory._skill)
        except Exception:
            orders.send(traceback.format_exc())
        else:
            orders.send(None)
