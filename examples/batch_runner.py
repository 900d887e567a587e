"""Parallel workers that share one run, with verdicts that come later from another process.

    python examples/batch_runner.py

Each task is to find how a supplier writes its dates. The agent is scripted: it follows the first lesson that
it is served, or else tries a pattern that is not a dead end. Only the judge knows the right dates.
"""

import argparse
import subprocess
import sys
import uuid
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from time import strptime

from forge_memory import Memory

SAMPLES = {"acme": "2026-04-03", "borg": "03/04/2026", "cole": "04/03/2026"}
PATTERNS = ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y")
RIGHT_DATE = (2026, 4, 3)


def work(skill: str, run_id: str, supplier: str) -> None:
    """In a worker process, which joins the run by its id. A job that is retried does nothing twice."""
    memory = Memory(skill)
    if any(memory.attempts(item=supplier, run=run_id)):
        return
    item = memory.run(id=run_id).item(supplier, title=f"Read the dates of {supplier}")
    packet = item.recall()
    advised = [step for lesson in packet.lessons for step in lesson.procedure]
    dead_ends = {each.action for each in packet.dead_ends}
    choices = [*advised, *(f"strptime {pattern}" for pattern in PATTERNS)]
    item.record([next(step for step in choices if step not in dead_ends)], id=f"{run_id}-{supplier}")


def judge(skill: str, run_id: str) -> None:
    """In a process of its own, which needs only the names of the skill and the run."""
    memory = Memory(skill)
    for attempt in memory.attempts(run=run_id):
        if attempt.passed is None:
            pattern = str(attempt.actions[0]).removeprefix("strptime ")
            try:
                passed = strptime(SAMPLES[attempt.item], pattern)[:3] == RIGHT_DATE
            except ValueError:
                passed = False
            memory.attempt(attempt.id).verdict(passed=passed)


def main() -> None:
    parser = argparse.ArgumentParser(description="Parallel workers with late verdicts.")
    parser.add_argument("--skill", default="supplier_dates")
    parser.add_argument("--judge", metavar="RUN", help="only give this run its verdicts")
    options = parser.parse_args()
    if options.judge:
        judge(options.skill, options.judge)
        return

    memory = Memory(options.skill)
    with ProcessPoolExecutor(max_workers=2) as workers:
        for number in range(1, len(PATTERNS) + 1):
            with memory.run(id=f"batch-{uuid.uuid4().hex[:8]}") as run:
                list(workers.map(partial(work, options.skill, run.id), SAMPLES))
            subprocess.run(
                [sys.executable, __file__, "--skill", options.skill, "--judge", run.id], check=True
            )
            passed = sum(bool(attempt.passed) for attempt in memory.attempts(run=run.id))
            print(f"Run {number}: {passed} of {len(SAMPLES)} passed")
    memory.dream()


if __name__ == "__main__":
    main()
