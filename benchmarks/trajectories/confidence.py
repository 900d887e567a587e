"""tau-bench: learn from three trials, and score the first lesson's confidence on the one left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from benchmarks.scratch import scratch_memory
from benchmarks.trajectories.loading import imported
from dream.actions.effects import tool_only_reads
from dream.actions.reader import action_text
from forge_memory import AttemptRecord
from forge_memory.core import nested_inputs


@dataclass(frozen=True)
class Forecast:
    confidence: float
    """Zero where nothing was served."""
    base_rate: float
    followed: bool
    """The agent never saw the packet, but it happened to take the lesson's steps."""
    passed: bool


def measure(data: Path) -> dict[str, dict[str, float]]:
    with scratch_memory("tau") as memory:
        attempts = imported(memory, data / "tau-bench" / "gpt-4o-airline.json.gz")
    folds = [_forecasts(attempts, held_out) for held_out in sorted({each.run for each in attempts})]
    panels = {}
    print("| Trial left out | Attempts | Count | Passed | Mean confidence | Brier | Brier of the base rate |")
    print("|---|---|---|---|---|---|---|")
    for trial, forecasts in (
        ("the fourth", folds[-1]),
        ("each in turn", [f for fold in folds for f in fold]),
    ):
        for which, chosen in (
            ("all", forecasts),
            ("that took the steps", [f for f in forecasts if f.followed]),
        ):
            ours = fmean((each.confidence - each.passed) ** 2 for each in chosen)
            base = fmean((each.base_rate - each.passed) ** 2 for each in chosen)
            rates = f"{fmean(f.passed for f in chosen):.2f} | {fmean(f.confidence for f in chosen):.2f}"
            print(f"| {trial} | {which} | {len(chosen)} | {rates} | {ours:.3f} | {base:.3f} |")
            if forecasts is folds[-1]:
                title = f"tau-bench, Brier score (lower is better), attempts: {which}"
                panels[title] = {"Base rate": round(base, 3), "Forge Memory": round(ours, 3)}
    return panels


def _forecasts(attempts: Sequence[AttemptRecord], held_out: str) -> list[Forecast]:
    learned = [each for each in attempts if each.run != held_out]
    base_rate = fmean(bool(each.passed) for each in learned)
    forecasts = []
    with scratch_memory("tau") as memory:
        for each in learned:
            memory.run(id=each.run).item(each.item, each.title).record(
                each.actions, each.passed, output=each.output
            )
        memory.dream(graph=False)
        for each in (each for each in attempts if each.run == held_out):
            lessons = memory.run(id=held_out).item(each.item, each.title).recall(max_tokens=4000).lessons
            first = lessons[0] if lessons else None
            took = set(map(action_text, nested_inputs.actions(each.actions)))
            steps = first.procedure if first else []
            advised = [step for step in steps if not tool_only_reads(step.partition("(")[0])] or steps
            followed = bool(advised) and took.issuperset(advised)
            forecasts.append(
                Forecast(first.confidence if first else 0.0, base_rate, followed, bool(each.passed))
            )
    return forecasts
