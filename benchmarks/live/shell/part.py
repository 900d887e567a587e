"""The model does the training chores with no memory. Every arm learns from those attempts, and is scored."""

from collections.abc import Sequence

from benchmarks.live.arms import NONE, PRODUCT, Replay, Written, forge_memory, no_memory
from benchmarks.live.interface import Arm, Experience, Outcome, spread
from benchmarks.live.model import Model
from benchmarks.live.shell.chores import Chore, generate
from benchmarks.live.shell.episode import new_episode, transcript
from benchmarks.live.shell.sandbox import require_sandbox
from benchmarks.real_work.logs import failed

TRAINING_ATTEMPTS = 3
MORE_TURNS = 3


class ShellPart:
    def __init__(self, model: Model, seed: int = 0, limit: int | None = None) -> None:
        require_sandbox()
        self._model = model
        self._training, scored = generate(seed)
        self._chores = spread(scored, limit)
        self.tasks = [chore.task for chore in self._chores]
        self.arms: dict[str, Arm] = {
            NONE: no_memory,
            "replay": Replay("Similar tasks, and the commands that did them:", _task_and_commands),
            "written": Written(model, _trajectory),
            PRODUCT: forge_memory,
        }

    def past(self) -> list[Experience]:
        tries = self._model.each(self.train, self._training, "shell, training")
        return [attempt for own in tries for attempt in own]

    def train(self, chore: Chore) -> list[Experience]:
        """After a failure the model hears the verifier, and goes on."""
        with new_episode(self._model, chore) as episode:
            attempts = [episode.attempt()]
            while not attempts[-1].passed and len(attempts) < TRAINING_ATTEMPTS:
                attempts.append(episode.attempt(turns=MORE_TURNS))
        return attempts

    def attempt(self, packets: Sequence[str], label: str) -> list[Outcome]:
        briefed = list(zip(self._chores, packets, strict=True))
        return self._model.each(lambda each: self._outcome(*each), briefed, label)

    def _outcome(self, chore: Chore, packet: str) -> Outcome:
        with new_episode(self._model, chore, packet) as episode:
            attempt = episode.attempt()
        return Outcome(
            task=chore.task,
            group=chore.family,
            packet=packet,
            transcript=transcript(attempt.actions),
            gold="\n".join(chore.goal.solution),
            passed=attempt.passed,
            message=attempt.message or "",
            steps=len(attempt.actions),
            answers=episode.answers,
        )


def _task_and_commands(attempt: Experience) -> str:
    """Without the commands that failed."""
    commands = (action["command"] for action in attempt.actions if not failed(action))
    return "\n".join([f"Earlier task: {attempt.task.title}", *commands])


def _trajectory(attempt: Experience) -> str:
    """An output that was already shown is cut to its first line."""
    shown: set[str] = set()
    actions = []
    for action in attempt.actions:
        first, *rest = action["output"].split("\n")
        actions.append({**action, "output": first if shown.issuperset(rest) else action["output"]})
        shown.update(rest)
    return transcript(actions)
