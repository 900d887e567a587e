"""The two sections in which the peers take part: what each finds on LoCoMo, and how long each takes."""

import contextlib
import functools
import itertools
import secrets
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from benchmarks.locomo import scoring
from benchmarks.locomo.loading import Conversation
from benchmarks.speed import lessons, prose, servers, stores
from benchmarks.speed.figures import Step, interleaved
from benchmarks.speed.processes import NotRunError, Process
from benchmarks.speed.systems import PRODUCT
from benchmarks.speed.vectors import Embedder

CALLS_A_ROUND = 20
LESSONS = "lessons"
_USER = "user"


def locomo(system: str, conversations: Sequence[Conversation]) -> dict[str, Any]:
    if system == PRODUCT:
        # What it stores depends on the code at hand, and loading takes seconds.
        servers.drop_skills(f"{stores.PREFIX}{PRODUCT}_locomo")
    try:
        with contextlib.closing(Process(system, "locomo", exact=True)) as process:
            answers = []
            for each in conversations:
                process.fill(each.name, [prose.Turn(**asdict(turn)) for turn in each.turns])
                answers.append(scoring.ask(each, functools.partial(process.call, "find", each.name)))
                stores.tell(f"{system}: answered {each.name}")
    except NotRunError as error:
        return {"not_run": str(error)}
    scores = {split: asdict(score) for split, score in scoring.by_split(answers).items()}
    return {"version": process.version, **scores}


def timing(systems: Sequence[str], size: int, rounds: int) -> dict[str, Any]:
    """All get the same calls. What a run writes stays, so each run has texts of its own."""
    seed, stored = secrets.token_hex(4), prose.turns(size)
    asked = prose.questions(size, seed)
    questions = functools.cache(lambda _: list(itertools.islice(asked, CALLS_A_ROUND)))
    first_unused = (int(seed, 16) + 10**6) * 10**6
    steps: dict[str, Step] = {}
    found: dict[str, dict[str, Any]] = {}

    def step(process: Process, number: int) -> dict[str, Any]:
        written = [prose.turn(first_unused + number * CALLS_A_ROUND + n) for n in range(CALLS_A_ROUND)]
        return {
            "search": process.call("search", _USER, questions(number)),
            "write": process.call("write", _USER, written),
        }

    with contextlib.ExitStack() as running:
        for system in systems:
            try:
                process = running.enter_context(contextlib.closing(Process(system, str(size))))
                found[system] = {"version": process.version, "held": process.fill(_USER, stored)}
                steps[system] = functools.partial(step, process)
            except NotRunError as error:
                found[system] = {"not_run": str(error)}
        if PRODUCT in systems:
            embedder = Embedder(stores.folder())
            memory = stores.lesson_store(size, embedder)
            stores.drop_undreamt(memory)
            servers.analyse(PRODUCT, memory.skill)
            found[LESSONS] = {"held": stores.live_lessons(memory)}
            harness = lessons.Harness(memory, lessons.families_for(size), seed)
            steps[LESSONS] = lambda _: {
                operation: [embedder.timed(prepare()) for _ in range(CALLS_A_ROUND)]
                for operation, prepare in (
                    ("recall", harness.recall),
                    ("record", harness.record),
                    ("record_unrecalled", functools.partial(harness.record, recalled=False)),
                )
            }
        figures, failures = interleaved(steps, rounds) if rounds else ({}, {})
    failed = {name: {"not_run": why} for name, why in failures.items()}
    return {name: each | figures.get(name, {}) for name, each in found.items()} | failed
