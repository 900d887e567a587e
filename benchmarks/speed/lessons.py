"""A simulated history of shell work, which the product's own import and dream turn into lessons.

A family is a few items that one procedure fixes, but for each item's own name. Everything is a function of
a family's number, so a small history is the start of a larger one.
"""

import functools
import json
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.speed import prose
from benchmarks.speed.chores import ADVICE, CHORES, LOOKS, SERVICES
from forge_memory import Item, Memory, Run
from forge_memory.importers.importing import Import

ENVIRONMENTS = (
    {"os": "rocky-9.4", "image": "base"},
    {"os": "rocky-9.4", "image": "hardened"},
    {"os": "ubuntu-24.04", "image": "base"},
)
LESSONS_A_FAMILY = 1.05
"""A little under what a dream finds: each family's procedure, and some advice."""
_FAMILIES_A_RUN = 200
_START = datetime(2025, 1, 1, tzinfo=UTC)
_SERVICES = prose.Zipf(SERVICES.split())


@dataclass(frozen=True, kw_only=True)
class Task:
    id: str
    title: str
    description: str
    category: str
    fix: list[str]
    wrong: list[str]
    error: str
    advice: str

    def item(self, run: Run) -> Item:
        return run.item(self.id, self.title, description=self.description, category=self.category)


def task(family: int, member: int | str) -> Task:
    shared, own = Random(f"family {family}"), Random(f"item {family} {member}")
    chore, about, rare = shared.choice(CHORES), prose.topic(shared), prose.content_words()
    slots = {
        "service": _SERVICES.one(shared),
        "subject": " ".join(about.one(shared) for _ in range(shared.randint(1, 3))),
        "setting": f"{about.one(shared)}_{rare.one(shared)}",
        "word": rare.one(shared),
        "n": shared.randrange(2, 9000),
        "name": rare.one(own),
    }
    background = prose.sentence(shared, about, shared.randint(6, 24))
    looks = own.sample(LOOKS, own.choice((0, 1, 1, 2, 3)))
    return Task(
        id=f"{slots['service']}_{slots['name']}_{own.getrandbits(40)}",
        title=chore.title.format_map(slots),
        description=background if shared.random() < 0.6 else "",
        category=chore.category,
        fix=[step.format_map(slots) for step in (*looks, *chore.fix)],
        wrong=[step.format_map(slots) for step in (*looks, chore.wrong)],
        error=chore.error.format_map(slots),
        advice=shared.choice(ADVICE).format_map(slots),
    )


def members(family: int) -> int:
    return Random(f"size {family}").choices((1, 2, 3, 8), (75, 17, 6, 2))[0]


def attempts(families: Iterable[int]) -> Iterator[dict[str, Any]]:
    """Records of the attempts JSONL. A quarter of the items fail first, and a few never pass."""
    for family in families:
        random, night = Random(f"attempts {family}"), family // _FAMILIES_A_RUN
        for member in range(members(family)):
            each = task(family, member)
            place = (night + member * (random.random() < 0.3)) % len(ENVIRONMENTS)
            outcomes = random.choices(([True], [False, True], [False]), (72, 24, 4 * bool(member)))[0]
            for number, passed in enumerate(outcomes):
                yield {
                    "id": f"A-{family}-{member}-{number}",
                    "run": f"night-{night}-{place}",
                    "environment": ENVIRONMENTS[place],
                    "item": each.id,
                    "title": each.title,
                    "description": each.description,
                    "category": each.category,
                    "at": (_START + timedelta(minutes=7 * family, seconds=40 * member + number)).isoformat(),
                    "actions": each.fix if passed else each.wrong,
                    "output": "ok" if passed else each.error,
                    "passed": passed,
                    "reflection": each.advice if random.random() < (0.3 if passed else 0.5) else None,
                }


def families_for(lessons: int) -> int:
    return round(lessons / LESSONS_A_FAMILY)


def learn(memory: Memory, families: range) -> None:
    """Import these families' attempts and dream, without the graph, which recall does not read."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "attempts.jsonl"
        path.write_text("".join(f"{json.dumps(each)}\n" for each in attempts(families)))
        report = Import(lambda: memory._skill, {}, print).run([path])
    if report["rejected"]:
        raise RuntimeError(f"The import rejected attempts: {report['problems']}")
    memory.dream(graph=False)


def tasks(families: int, seed: str) -> Iterator[Task]:
    """No two alike: by turns an item of the history, while there are any, and an unseen one near it."""
    random = Random(f"tasks {seed}")
    unasked = random.sample(range(families), families)
    for number in range(2**62):
        if number % 2 == 0 and unasked:
            family = unasked.pop()
            yield task(family, random.randrange(members(family)))
        else:
            yield task(random.randrange(families), f"{seed} {number}")


class Harness:
    """Prepares one call at a time, so that only the call itself is timed."""

    def __init__(self, memory: Memory, families: int, seed: str) -> None:
        self._runs = [memory.run(environment) for environment in ENVIRONMENTS]
        self._tasks, self._random = tasks(families, seed), Random(seed)

    def next(self) -> tuple[Item, Task]:
        each = next(self._tasks)
        return each.item(self._random.choice(self._runs)), each

    def recall(self) -> functools.partial[Any]:
        """One in five comes with an error, as on a retry."""
        item, each = self.next()
        return functools.partial(item.recall, error=each.error if self._random.random() < 0.2 else None)

    def record(self, *, recalled: bool = True) -> functools.partial[Any]:
        """A harness records after it has recalled. Without that, a new item has yet to be embedded."""
        item, each = self.next()
        if recalled:
            item.recall()
        if self._random.random() < 0.7:
            return functools.partial(item.record, each.fix, True, output="ok")
        return functools.partial(item.record, each.wrong, False, output=each.error)
