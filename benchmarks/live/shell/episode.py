"""Work on one chore: the model gives a command, sees what it printed, and gives the next."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.live.cache import Answer
from benchmarks.live.interface import Experience, paragraphs
from benchmarks.live.model import Model, code_in
from benchmarks.live.shell import sandbox
from benchmarks.live.shell.chores import Chore
from benchmarks.live.shell.verifier import fault
from benchmarks.real_work.logs import Action, failed

SYSTEM = """\
You type into a bash shell, in a project's folder. Reply with one command and nothing else, and you will see \
its output. Never explain or ask. Never guess an id or a path: look it up first. \
Reply done when the task is finished. The project has its own tool, used like this:
ops set web timeout 5
ops deploy web 1.2
ops drain web
ops tickets (lists their ids)
ops close T1
ops keys (lists their ids)
ops revoke K1
ops apply (makes changes live)"""
# Without it, a small model answers an error with an apology. It shows none of the project's habits.
EXAMPLE = (
    "Task: Add milk to the shopping list.",
    "cat shopping",
    "cat: shopping: No such file or directory",
    "find . -name '*shopping*'",
    "./docs/shopping.txt",
    "echo milk >> ./docs/shopping.txt",
    "(no output)",
    "done",
)
TURNS = 6
MAX_TOKENS = 64
STOP = ("```\n\n",)


class Episode:
    def __init__(self, model: Model, chore: Chore, folder: Path, packet: str) -> None:
        self._model = model
        self._chore = chore
        self._folder = folder
        self._turns = [*EXAMPLE, paragraphs(packet, f"Task: {chore.task.title}")]
        self._actions: list[Action] = []
        self.answers: list[Answer] = []

    def attempt(self, turns: int = TURNS) -> Experience:
        """Until the verifier is satisfied, the model says done or repeats itself, or the turns run out.

        Another attempt goes on from here, told what the verifier said, and holds these actions too.
        """
        for _ in range(turns):
            if not self._take_turn() or not fault(self._chore, self._folder):
                break
        message = fault(self._chore, self._folder)
        told = f"Not finished: {message}\nTask: {self._chore.task.title}"
        self._turns[-1] = paragraphs(self._turns[-1], told)
        actions = tuple(self._actions)
        return Experience(task=self._chore.task, actions=actions, passed=not message, message=message)

    def _take_turn(self) -> bool:
        """Whether the model did something new."""
        self.answers.append(self._model.ask(SYSTEM, self._turns, max_tokens=MAX_TOKENS, stop=STOP))
        command = command_in(self.answers[-1].text)
        if command is None:
            self._turns += ["done", ""]
            return False
        action = sandbox.run(command, self._folder)
        self._actions.append(action)
        self._turns += [command, _seen(action)]
        return self._actions.count(action) == 1


@contextmanager
def new_episode(model: Model, chore: Chore, packet: str = "") -> Iterator[Episode]:
    """In a fresh copy of the chore's project."""
    with tempfile.TemporaryDirectory(prefix="live-") as name:
        chore.project.write(Path(name))
        yield Episode(model, chore, Path(name), packet)


def command_in(reply: str) -> str | None:
    """The first command of a reply, or None if it says that the task is done."""
    lines = (line.strip().removeprefix("$ ") for line in code_in(reply).splitlines())
    command = code_in(next((line for line in lines if line and not line.startswith("#")), ""))
    return None if command.lower().rstrip(".!") in ("", "done") else command


def transcript(actions: Iterable[Action]) -> str:
    return "\n".join(f"$ {action['command']}\n{_seen(action)}" for action in actions)


def _seen(action: Action) -> str:
    return str(action["output"]) or ("(failed, with no output)" if failed(action) else "(no output)")
