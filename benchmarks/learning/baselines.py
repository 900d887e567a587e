"""Memories that anyone could write in an afternoon, and an oracle that marks the ceiling."""

from collections import defaultdict

from benchmarks.learning.interface import Advice, Attempt, Learner, Packet, Recalled, Requirement
from benchmarks.learning.nearest import Embed, TextIndex
from benchmarks.learning.requirements import Routine
from benchmarks.learning.world import Task, World

SHOWN = 5


class NearestTexts(Learner):
    """The five distinct reflections nearest to the task's title."""

    def __init__(self, embed: Embed) -> None:
        self._index = TextIndex(embed)

    def recall(self, task: Task, error: str | None) -> Recalled:
        nearest = self._index.nearest(task.title, SHOWN)
        return Recalled(packet=Packet(advice=tuple(Advice(text=text) for text, _ in nearest)))

    def record(self, task: Task, attempt: Attempt) -> None:
        self._index.add(attempt.reflection)


class RunningReward(Learner):
    """Near reflections, ranked again by similarity plus a running mean of the verdicts that followed them."""

    CANDIDATES = 30
    REWARD_WEIGHT = 0.5
    LEARNING_RATE = 0.2

    def __init__(self, embed: Embed) -> None:
        self._index = TextIndex(embed)
        self.rewards: dict[str, float] = {}
        self._shown: list[str] = []

    def recall(self, task: Task, error: str | None) -> Recalled:
        candidates = self._index.nearest(task.title, self.CANDIDATES)
        candidates.sort(key=lambda pair: -(pair[1] + self.REWARD_WEIGHT * self.rewards[pair[0]]))
        self._shown = [text for text, _ in candidates[:SHOWN]]
        return Recalled(
            packet=Packet(advice=tuple(Advice(text=text) for text in self._shown)),
            confidences=tuple(self.rewards[text] for text in self._shown),
        )

    def record(self, task: Task, attempt: Attempt) -> None:
        for text in self._shown:
            self.rewards[text] += self.LEARNING_RATE * (attempt.passed - self.rewards[text])
        self._index.add(attempt.reflection)
        self.rewards.setdefault(attempt.reflection, float(attempt.passed))


class Replay(Learner):
    """The last passing actions of the five nearest tasks, the task itself first. A pass counts at once.

    Actions that failed on the way are left out.
    """

    def __init__(self, embed: Embed) -> None:
        self._index = TextIndex(embed)
        self._passes: dict[str, list[tuple[dict[str, str], tuple[str, ...]]]] = defaultdict(list)

    def recall(self, task: Task, error: str | None) -> Recalled:
        titles = [title for title, _ in self._index.nearest(task.title, SHOWN)]
        distinct = dict.fromkeys(self._procedures(titles))
        return Recalled(packet=Packet(advice=tuple(Advice(procedure=actions) for actions in distinct)))

    def record(self, task: Task, attempt: Attempt) -> None:
        if attempt.passed:
            self._index.add(task.title)
            worked = tuple(action.command for action in attempt.actions if action.ok)
            self._passes[task.title].append((self.run.environment, worked))

    def _procedures(self, titles: list[str]) -> list[tuple[str, ...]]:
        return [self._passes[title][-1][1] for title in titles]


class ReplayByEnvironment(Replay):
    """Replay that prefers each task's last pass in this environment, and shows those first."""

    def _procedures(self, titles: list[str]) -> list[tuple[str, ...]]:
        here, elsewhere = [], []
        for title in titles:
            passes = self._passes[title]
            if local := [actions for environment, actions in passes if environment == self.run.environment]:
                here.append(local[-1])
            else:
                elsewhere.append(passes[-1][1])
        return here + elsewhere


class Oracle(Learner):
    """No rival: it reads the answer from the world, to show what the agent and the verifier leave to win."""

    def __init__(self, world: World) -> None:
        self._world = world

    def recall(self, task: Task, error: str | None) -> Recalled:
        solution = tuple(self._world.solution(self.run, task))
        # Said twice, as a memory may: a requirement makes up for a step that the agent lets slip.
        routine = self.run.routines.get(task.category, Routine())
        halves = {"before": routine.before, "after": routine.after}
        requirements = tuple(Requirement(steps=steps, when=when) for when, steps in halves.items() if steps)
        return Recalled(packet=Packet(advice=(Advice(procedure=solution),), requirements=requirements))
