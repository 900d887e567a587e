"""Run the arms of one part."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from benchmarks.live.arms import NONE
from benchmarks.live.cache import Answer
from benchmarks.live.interface import Experience, Outcome, Part


@dataclass(frozen=True)
class ArmResult:
    outcomes: Sequence[Outcome]
    lessons: Sequence[Answer] = ()


@dataclass(frozen=True)
class PartResult:
    past: Sequence[Experience]
    arms: dict[str, ArmResult]


def run_part(name: str, part: Part, arms: Collection[str]) -> PartResult:
    chosen = [arm for arm in part.arms if arm in arms]
    # The past may take the model a long time to make.
    past = part.past() if set(chosen) - {NONE} else []
    results = {}
    for arm in chosen:
        briefing = part.arms[arm](past, part.tasks)
        results[arm] = ArmResult(part.attempt(briefing.packets, f"{name}, {arm}"), briefing.lessons)
    return PartResult(past, results)
