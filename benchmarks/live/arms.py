"""The memories that both parts compare. Each learns from the same attempts, and has the same budget."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from benchmarks.live.cache import Answer
from benchmarks.live.interface import Briefing, Experience, paragraphs
from benchmarks.live.model import Model
from benchmarks.real_work.interface import BUDGET
from benchmarks.real_work.logs import Task
from benchmarks.real_work.nearness import nearest_first
from benchmarks.real_work.rivals import NEAR, within_budget
from benchmarks.scratch import scratch_memory
from forge_memory import Item, Run

NONE = "none"
PRODUCT = "forge-memory"


def nearest(task: Task, past: Sequence[Experience]) -> list[Experience]:
    """The attempts in the task's environment, nearest first. Of tries at one task, the last comes first."""
    here = [each for each in past if each.task.place == task.place and each.actions]
    return [here[position] for position in nearest_first(task.title, [each.task.title for each in here])]


def nearest_passes(task: Task, past: Sequence[Experience]) -> list[Experience]:
    return nearest(task, [each for each in past if each.passed])


def no_memory(past: Sequence[Experience], tasks: Sequence[Task]) -> Briefing:
    return Briefing([""] * len(tasks))


@dataclass(frozen=True)
class Replay:
    """The three nearest passes."""

    heading: str
    show: Callable[[Experience], str]

    def __call__(self, past: Sequence[Experience], tasks: Sequence[Task]) -> Briefing:
        shown = ([self.show(each) for each in nearest_passes(task, past)[:NEAR]] for task in tasks)
        return Briefing([within_budget([self.heading, *passes]).text if passes else "" for passes in shown])


@dataclass(frozen=True)
class Written:
    """The lessons that the model drew from the nearest attempt, passed or failed, as in ReasoningBank.

    Lessons depend on their attempt alone, so only those that are retrieved need to be written. ReasoningBank
    has the model judge the attempt, and leave out specifics. Here it is told the verdict, and to keep exact
    names, since names are what these tasks turn on.
    """

    model: Model
    trajectory: Callable[[Experience], str]

    SYSTEM = (
        "You are given an agent's attempt at a task. Write at most three lessons for similar tasks in the "
        "same environment: what worked, or what to avoid. Give the exact names and commands. "
        "One short line for each lesson, under 40 words in all, and nothing else."
    )
    MAX_TOKENS = 80

    def __call__(self, past: Sequence[Experience], tasks: Sequence[Task]) -> Briefing:
        sources = [[self._story(each) for each in nearest(task, past)[:1]] for task in tasks]
        stories = sorted({story for source in sources for story in source})
        lessons = dict(zip(stories, self.model.each(self._write, stories, "lessons"), strict=True))
        packets = [paragraphs(*(self._packet(lessons[story]) for story in source)) for source in sources]
        return Briefing(packets, list(lessons.values()))

    def _story(self, attempt: Experience) -> str:
        verdict = "It passed." if attempt.passed else f"It failed. {attempt.message or ''}".strip()
        return f"Task: {attempt.task.title}\n{self.trajectory(attempt)}\n{verdict}"

    def _write(self, story: str) -> Answer:
        return self.model.ask(self.SYSTEM, [story], max_tokens=self.MAX_TOKENS)

    @staticmethod
    def _packet(lessons: Answer) -> str:
        return f"Lessons from a similar task:\n{lessons.text}" if lessons.text else ""


def forge_memory(past: Sequence[Experience], tasks: Sequence[Task]) -> Briefing:
    with scratch_memory("live") as memory:
        earlier = memory.run(id="earlier")
        for number, each in enumerate(past):
            _item(earlier, each.task).record(
                [dict(action) for action in each.actions],
                passed=each.passed,
                output=each.message,
                # Fixed ids, so that ties broken by id fall the same way every time.
                id=f"attempt-{number:05}",
            )
        memory.dream(graph=False)
        scored = memory.run(id="scored")
        return Briefing([_item(scored, task).recall(max_tokens=BUDGET).text for task in tasks])


def _item(run: Run, task: Task) -> Item:
    return run.item(task.id, task.title, description=task.description, environment=task.environment)
