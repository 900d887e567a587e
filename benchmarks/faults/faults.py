"""The faults. Each returns whether it struck work in progress; one that missed is not counted."""

import itertools
import random
import time
from collections.abc import Callable, Sequence
from functools import partial

import psycopg

from benchmarks.faults import disks, workers
from benchmarks.faults.proxy import Tripwire
from benchmarks.faults.rig import Rig, Worker, kill, wait_until
from benchmarks.faults.workers import DREAM_STEPS
from forge_memory import Memory
from forge_memory.spool.files import Spool, spools_under

PROCESSES = 8
"""The even ones go on through outages, and the odd ones retry."""


class Round:
    """One skill, with its writers and two dreamers."""

    def __init__(self, rig: Rig, skill: str, dice: random.Random) -> None:
        self.rig, self.skill, self.dice = rig, skill, dice
        self.ledger = rig.home / f"{skill}.ledger"
        self.ledger.touch()
        self.memory = Memory(skill)
        self._births = itertools.count()
        self._lengths = dict.fromkeys([*DREAM_STEPS, "bolt"], 10)
        """How many requests each step last made."""
        self.writers = [self._writer(number) for number in range(PROCESSES)]
        self.dreamers = [self._dreamer() for _ in range(2)]
        _finish(*self.writers, *self.dreamers)

    def kill_writer(self) -> bool:
        number = self.dice.randrange(PROCESSES)
        victim = self.writers[number]
        wire = self.rig.for_writers.requests = Tripwire(self.dice.randint(1, 40), victim.kill)
        victim.order()
        return self._replace_if_killed(number, wire)

    def kill_spooling_writer(self) -> bool:
        number = self.dice.randrange(0, PROCESSES, 2)
        victim, drafts = self.writers[number], [spool.folder / "draft" for spool in self._spools()]
        self.rig.for_writers.become("refusing")
        victim.order()
        while not (struck := any(draft.exists() for draft in drafts)) and not victim.is_done():
            time.sleep(0)
        victim.kill()
        self.writers[number] = self._writer(number)
        self.writers[number].finish()  # It opens during the outage.
        self.rig.for_writers.become("open")
        return struck

    def kill_replaying_writer(self) -> bool:
        number = self.dice.randrange(0, PROCESSES, 2)
        victim = self.writers[number]
        self.rig.for_writers.become("refusing")
        _burst(victim)
        self.rig.for_writers.commits = wire = Tripwire(self.dice.randint(2, 12), victim.kill)
        self.rig.for_writers.become("open")
        victim.order()
        wait_until(lambda: wire.tripped.is_set() or not self._spooled(), "the replay")
        return self._replace_if_killed(number, wire)

    def cut_after_commit(self) -> bool:
        self.rig.for_writers.commits = wire = Tripwire(self.dice.randint(1, 5))
        _burst(self.dice.choice(self.writers))
        return wire.tripped.is_set()

    def hang_postgres(self) -> bool:
        self.rig.for_writers.requests = wire = Tripwire(
            self.dice.randint(1, 30), lambda: self.rig.for_writers.become("hanging")
        )
        spooling, retrying = self.dice.choice(self.writers[::2]), self.dice.choice(self.writers[1::2])
        retrying.order()
        _burst(spooling)  # It has to finish while Postgres still hangs.
        self.rig.for_writers.requests = Tripwire()
        self.rig.for_writers.become("open")
        return wire.tripped.is_set()

    def kill_dream(self, step: str) -> bool:
        victim = self._dream_up_to(step)
        wire = Tripwire(self.dice.randint(1, self._lengths[step]), victim.kill)
        self.rig.for_dreams.requests = self.rig.for_graph.requests = wire
        victim.order([step])
        if struck := _was_killed(victim, wire):
            self.dreamers = [self.dreamers[1], self._dreamer()]
        # It grows until some kills come too late, so that the last request is struck as well.
        self._lengths[step] = self._lengths[step] * 5 // 4 + 1 if struck else max(wire.count, 1)
        return struck

    def kill_postgres(self) -> bool:
        wire = Tripwire(self.dice.randint(1, 80), lambda: kill(self.rig.postgres))
        self.rig.for_writers.requests = wire
        dreamer = self._dreamer_at_work()
        for writer in (busy := self.dice.sample(self.writers, 4)):
            writer.order()
        wait_until(lambda: wire.tripped.is_set() or all(each.is_done() for each in busy), "the writers")
        struck = wire.disarm()
        self.rig.postgres.url()
        _finish_or_be_told(dreamer)
        return struck

    def kill_neo4j(self) -> bool:
        dreamer = self._dream_up_to("update_graph")
        wire = Tripwire(self.dice.randint(4, max(self._lengths["bolt"], 4)), lambda: kill(self.rig.neo4j))
        self.rig.for_graph.requests = wire
        dreamer.order(["update_graph"])
        dreamer.finish()
        struck = wire.disarm()
        self._lengths["bolt"] = self._lengths["bolt"] * 3 // 2 if struck else wire.count
        _burst(*self.writers[:2])
        self._dreamer_at_work([*DREAM_STEPS]).finish()
        self.rig.neo4j.url()
        return struck

    def fill_postgres_disk(self) -> bool:
        postgres = self.rig.postgres
        if self.dice.random() < 0.3:
            # Postgres halts when it cannot add to its log, so bring the end of the segment near.
            with psycopg.connect(postgres.url(), autocommit=True) as connection:
                connection.execute(_FILL_SEGMENT)
        before = self._notes("retried") + self._spooled()
        with disks.full(postgres.folder):
            dreamer = self._dreamer_at_work()
            for writer in self.writers:
                writer.order()
            _finish(*self.writers[::2])
            struck = self._notes("retried") + self._spooled() > before
        _finish_or_be_told(dreamer)
        wait_until(self._postgres_answers, "Postgres")
        return struck

    def fill_spool_disk(self) -> bool:
        writer, before = self.dice.choice(self.writers[::2]), self._notes("no room")
        self.rig.for_writers.become("refusing")
        _burst(writer)
        with disks.full(self.rig.home / "spool"):
            _burst(writer)
            self.rig.for_writers.become("open")
            self.settle()  # With the disk still full.
        return self._notes("no room") > before

    def two_dreams(self) -> bool:
        _burst(*self.dice.sample(self.writers, 2))
        _finish(*self.dreamers)
        for dreamer in self.dreamers:
            dreamer.order([*DREAM_STEPS])
        _finish(*self.dreamers)
        return True

    def crowd(self) -> bool:
        dreamer = self._dreamer_at_work([*DREAM_STEPS])
        _burst(*self.writers)
        dreamer.finish()
        return True

    def settle(self) -> None:
        """End the fault, and wait until the writers have finished and replayed."""
        for proxy in (self.rig.for_writers, self.rig.for_dreams, self.rig.for_graph):
            proxy.requests = proxy.commits = Tripwire()
        _finish(*self.writers)
        wait_until(lambda: not self._spooled(), "the spool to be replayed")

    def end(self) -> None:
        for worker in (*self.writers, *self.dreamers):
            worker.kill()

    def _writer(self, number: int) -> Worker:
        settings, name = self.rig.settings(self.rig.for_writers), f"{self.skill}w{next(self._births)}"
        return Worker(workers.write, settings, self.skill, self.ledger, name, number % 2 == 0)

    def _dreamer(self) -> Worker:
        return Worker(workers.dream, self.rig.settings(self.rig.for_dreams), self.skill)

    def _replace_if_killed(self, number: int, wire: Tripwire) -> bool:
        if struck := _was_killed(self.writers[number], wire):
            self.writers[number] = self._writer(number)
        return struck

    def _dreamer_at_work(self, steps: Sequence[str] = tuple(DREAM_STEPS)[:3]) -> Worker:
        _finish(*self.dreamers)
        self.dreamers[0].order(steps)
        return self.dreamers[0]

    def _dream_up_to(self, step: str) -> Worker:
        _burst(self.dice.choice(self.writers))
        _finish(*self.dreamers)
        if step in ("reword", "update_graph"):
            self._dreamer_at_work(tuple(DREAM_STEPS)[:1]).finish()
        return self.dreamers[0]

    def _spools(self) -> list[Spool]:
        return spools_under(self.rig.home, self.skill)

    def _spooled(self) -> int:
        return sum(spool.counts()[0] for spool in self._spools())

    def _notes(self, what: str) -> int:
        return self.ledger.read_text().count(f'"what": "{what}"')

    def _postgres_answers(self) -> bool:
        try:
            psycopg.connect(self.rig.postgres.url()).close()
        except psycopg.OperationalError:
            return False
        return True


_FILL_SEGMENT = """SELECT pg_logical_emit_message(false, '', repeat('x', greatest(0,
    (16777216 - (pg_current_wal_insert_lsn() - '0/0') % 16777216) * 0.996 - 20000)::int))"""

Fault = Callable[[Round], bool]
FAULTS: dict[str, tuple[Fault, int]] = {
    "kill -9 of a writer, inside a call": (Round.kill_writer, 190),
    "kill -9 of a writer, as it spools": (Round.kill_spooling_writer, 40),
    "kill -9 of a writer, as it replays": (Round.kill_replaying_writer, 50),
    "connection cut after a commit, before its reply": (Round.cut_after_commit, 380),
    "Postgres hangs": (Round.hang_postgres, 10),
    "kill -9 of a dream, as it consolidates": (partial(Round.kill_dream, step="consolidate"), 120),
    "kill -9 of a dream, as it rewords": (partial(Round.kill_dream, step="reword"), 25),
    "kill -9 of a dream, in the upkeep of facts": (partial(Round.kill_dream, step="tend_facts"), 40),
    "kill -9 of a dream, as it updates the graph": (partial(Round.kill_dream, step="update_graph"), 30),
    "kill -9 of Postgres": (Round.kill_postgres, 30),
    "kill -9 of Neo4j": (Round.kill_neo4j, 3),
    "full disk under Postgres": (Round.fill_postgres_disk, 12),
    "full disk under the spool": (Round.fill_spool_disk, 25),
    "two dreams at once": (Round.two_dreams, 25),
    "32 writers in 8 processes during a dream": (Round.crowd, 20),
}
"""Each with its share of 1,000."""


def _burst(*writers: Worker) -> None:
    for writer in writers:
        writer.order()
    _finish(*writers)


def _finish(*busy: Worker) -> None:
    for worker in busy:
        worker.finish()


def _finish_or_be_told(dreamer: Worker) -> None:
    """A dream needs Postgres. Without it, the right end is a clear error."""
    try:
        dreamer.finish()
    except RuntimeError as error:
        if "UnavailableError: " not in str(error).strip().splitlines()[-1]:
            raise


def _was_killed(victim: Worker, wire: Tripwire) -> bool:
    wait_until(lambda: wire.tripped.is_set() or victim.is_done(0.05), "a process")
    return wire.disarm()
