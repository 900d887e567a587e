"""What one attempt, or one erasure, costs when many items share its lesson. The histories are simulated."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial

from benchmarks.dreaming import counting
from benchmarks.dreaming.loading import load
from benchmarks.scratch import scratch_memory
from dream.model import Action, Attempt, Item, environment_of, item_key
from forge_memory import Memory
from forge_memory.graph.sync import drop_group

KINDS = ("procedure", "pitfall", "note", "workflow", "requirement")
FIGURES = ("ms", "client CPU ms", counting.READ, counting.WRITTEN, counting.HITS)

Figures = dict[str, float]

_START = datetime(2025, 1, 1, tzinfo=UTC)


def name_of(number: int) -> str:
    return f"lib{100 + number}x"


def attempts_on(kind: str, number: int) -> list[Attempt]:
    """One item's. Every item of a kind teaches the same lesson."""
    name = name_of(number)
    title = f"Install the package {name}"
    tries: list[tuple[list[Action], bool | None]]
    if kind == "procedure":
        tries = [([Action(command=f"dnf install -y {name}")], True)]
    elif kind == "pitfall":
        missing = Action(command=f"python {name}.py", ok=False, output="bash: python: command not found")
        tries = [([missing, Action(command=f"python3 {name}.py", ok=True)], None)]
    elif kind == "note":
        tries = [([Action(command="ls /srv", ok=True, output="app conf logs")], None)]
    elif kind == "workflow":
        found = Action(command=f"grep {name} tickets.csv", ok=True, output=f"T-{10_000 + number},{name}")
        tries = [([found, Action(command=f"ticketctl close T-{10_000 + number}", ok=True)], True)]
    else:
        # A fix of its own, and so a procedure of its own, from which the requirement takes a source.
        fix = Action(command=f"tool{number}z repair --all")
        tries = [([fix], False), ([fix, Action(command="confctl apply")], True)]
    item = Item(key=item_key(name, None), id=name, title=title, category="packages")
    return [
        Attempt(
            id=f"{name}-{turn}",
            item=item,
            run="run",
            environment=environment_of({"os": "x"}),
            at=_START + timedelta(minutes=number, seconds=turn),
            passed=passed,
            actions=tuple(actions),
        )
        for turn, (actions, passed) in enumerate(tries)
    ]


@contextmanager
def history(kind: str, items: int) -> Iterator[Memory]:
    """Dreamt, and in the graph."""
    with scratch_memory("sharing") as memory:
        try:
            load(memory, [[each for number in range(items) for each in attempts_on(kind, number)]])
            memory.dream()
            yield memory
        finally:
            drop_group(memory._skill.settings, memory.skill)


def prepared(call: str, memory: Memory, kind: str, items: int, turn: int) -> Callable[[], object]:
    """The items that are forgotten are spread over the history, from its very first."""
    if call == "forget":
        return partial(memory.forget, item=name_of(turn * items // 10 % items + turn // 10))
    load(memory, [attempts_on(kind, items + turn)])
    return memory.dream


def compare(
    kind: str, calls: Sequence[str], *, items: int, times: int, rounds: int
) -> dict[str, list[Figures]]:
    """For each call, the figures with few items and with many. Times are medians, taken by turns."""
    found: dict[str, list[Figures]] = {}
    with ExitStack() as held:
        memories = {size: held.enter_context(history(kind, size)) for size in (items, items * times)}
        for call in calls:
            turns = [
                [_timed(prepared(call, memory, kind, size, turn)) for size, memory in memories.items()]
                for turn in range(rounds + 1)
            ]
            found[call] = []
            for (size, memory), (_warming, *taken) in zip(
                memories.items(), zip(*turns, strict=True), strict=True
            ):
                work = prepared(call, memory, kind, size, rounds + 1)
                with counting.counting() as counts:
                    work()
                medians = {name: statistics.median(each[name] for each in taken) for name in taken[0]}
                found[call].append({**medians, **counts})
    return found


def _timed(work: Callable[[], object]) -> Figures:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return {"ms": 1000 * (time.perf_counter() - wall), "client CPU ms": 1000 * (time.process_time() - cpu)}
