"""The three ways in which the gemma-forge harness ranked its lessons.

Only the rankings are reproduced, not the rest of its prompt (bans, earlier attempts, run-wide lessons).
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache

from benchmarks.learning.interface import Advice, Attempt, Learner, Packet, Recalled
from benchmarks.learning.world import Task

SHOWN = 5
SHOWN_CHARACTERS = 150
MOVED_BY_AN_OUTCOME = 50
MIN_WEIGHT = 0.2
MAX_ACTIVE_TIPS = 2000


def _recalled(texts: list[str]) -> Recalled:
    return Recalled(packet=Packet(advice=tuple(Advice(text=text[:SHOWN_CHARACTERS]) for text in texts)))


@dataclass
class WeightedLesson:
    text: str
    weight: float = 0.5
    category_credit: float | None = None

    def move(self, step: float) -> None:
        # Rounded so that six decays from 0.5 reach the threshold exactly.
        self.weight = round(min(1.0, max(0.0, self.weight + step)), 6)


class Weights(Learner):
    """Each outcome moves the weight of the best lessons in its category."""

    def __init__(self) -> None:
        self.lessons: dict[str, dict[str, WeightedLesson]] = defaultdict(dict)

    def score(self, lesson: WeightedLesson) -> float:
        return lesson.weight

    def ranked(self, category: str) -> list[WeightedLesson]:
        return sorted(self.lessons[category].values(), key=lambda lesson: -self.score(lesson))

    def recall(self, task: Task, error: str | None) -> Recalled:
        return _recalled([one.text for one in self.ranked(task.category) if one.weight >= MIN_WEIGHT][:SHOWN])

    def end_task(self, task: Task, attempts: list[Attempt]) -> None:
        if attempts[-1].passed:
            # Kinder than the original, which saved the reflection of the last failure before the win.
            self._save(task.category, attempts[-1].reflection)
            self._move_best(task.category, +0.1)
        else:
            self._move_best(task.category, -0.05)
            for attempt in attempts:
                self._save(task.category, attempt.reflection)

    def _save(self, category: str, text: str) -> None:
        if text in self.lessons[category]:
            self.lessons[category][text].move(+0.1)
        else:
            self.lessons[category][text] = WeightedLesson(text)

    def _move_best(self, category: str, step: float) -> None:
        for lesson in self.ranked(category)[:MOVED_BY_AN_OUTCOME]:
            lesson.move(step)


class CategoryCredit(Weights):
    """Weights, times a credit that every lesson of a category gets from the category's run."""

    def __init__(self) -> None:
        super().__init__()
        self._outcomes: dict[str, list[bool]] = defaultdict(list)

    def score(self, lesson: WeightedLesson) -> float:
        return lesson.weight * ((lesson.category_credit or 0.0) + 1) / 2

    def end_task(self, task: Task, attempts: list[Attempt]) -> None:
        super().end_task(task, attempts)
        self._outcomes[task.category].append(attempts[-1].passed)

    def end_run(self) -> None:
        for category, outcomes in self._outcomes.items():
            signal = 2 * sum(outcomes) / len(outcomes) - 1
            for lesson in self.lessons[category].values():
                before = lesson.category_credit
                lesson.category_credit = signal if before is None else before + 0.3 * signal
        self._outcomes.clear()


@dataclass(kw_only=True)
class Tip:
    text: str
    task_id: str
    category: str
    run: int
    passed_at_source: bool
    # By task id.
    uses: Counter[str] = field(default_factory=Counter)
    passes: Counter[str] = field(default_factory=Counter)


@cache
def prefix_similarity(first_id: str, second_id: str) -> float:
    first, second = first_id.split("_"), second_id.split("_")
    shared = 0
    while shared < min(len(first), len(second)) and first[shared] == second[shared]:
        shared += 1
    return shared / max(len(first), len(second))


class Tips(Learner):
    """Tips ranked by the likeness of task ids and their record on this task, with eviction."""

    def __init__(self) -> None:
        self.tips: list[Tip] = []
        self._shown: list[Tip] = []

    def score(self, tip: Tip, task: Task) -> float:
        hit = tip.passes[task.id] / tip.uses[task.id] if task.id in tip.uses else 0.0
        total = (
            prefix_similarity(task.id, tip.task_id)
            + 0.3 * (tip.category == task.category)
            + 0.5 * hit
            + 0.15 * tip.passed_at_source
        )
        return total * (0.5 if tip.run == self.run.number else 1.0)

    def recall(self, task: Task, error: str | None) -> Recalled:
        scored = [
            (score, tip) for tip in self.tips[-MAX_ACTIVE_TIPS:] if (score := self.score(tip, task)) > 0
        ]
        scored.sort(key=lambda pair: (-pair[0], -prefix_similarity(task.id, pair[1].task_id)))
        self._shown = [tip for _, tip in scored[:SHOWN]]
        return _recalled([tip.text for tip in self._shown])

    def record(self, task: Task, attempt: Attempt) -> None:
        for tip in self._shown:
            tip.uses[task.id] += 1
            tip.passes[task.id] += attempt.passed
        if not attempt.passed or attempt.number == 0:
            self.tips.append(
                Tip(
                    text=attempt.reflection,
                    task_id=task.id,
                    category=task.category,
                    run=self.run.number,
                    passed_at_source=attempt.passed,
                )
            )

    def end_run(self) -> None:
        self.tips = [
            tip for tip in self.tips if tip.uses.total() < 3 or tip.passes.total() / tip.uses.total() >= 0.3
        ]
