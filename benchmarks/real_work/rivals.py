"""Simple memories. They have the product's budget, and keep environments apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from benchmarks.real_work.errors import signature_of, stumbles
from benchmarks.real_work.interface import BUDGET, Served
from benchmarks.real_work.logs import Attempt, Task, failed, step_text
from benchmarks.real_work.nearness import nearest_first

NEAR = 3
_TOKEN = re.compile(r"[A-Za-z]{1,8}|\d{1,3}|\n|\S")
_PATH = re.compile(r"(?<![\w/.-])(?:[\w-]+/)+[\w-]+\.\w+")
_WRITES = re.compile(r"sed -i|<<|\.write\(")


def count_tokens(text: str) -> int:
    """The estimate that the product's budget uses."""
    return max(len(_TOKEN.findall(text)), -(-len(text) // 4))


def within_budget(lines: Iterable[str], *, are_steps: bool = False) -> Served:
    """The distinct lines that fit, each whole or not at all."""
    kept: list[str] = []
    for line in dict.fromkeys(lines):
        if count_tokens("\n".join([*kept, line])) <= BUDGET:
            kept.append(line)
    text = "\n".join(kept)
    return Served(text=text, tokens=count_tokens(text), steps=tuple(kept) if are_steps else ())


class _NearPasses:
    def __init__(self) -> None:
        self._passes: dict[str, list[tuple[str, Attempt]]] = defaultdict(list)

    def record(self, task: Task, attempt: Attempt) -> None:
        if attempt.passed and attempt.actions:
            self._passes[task.place].append((task.title, attempt))

    def _near(self, task: Task) -> list[Attempt]:
        passes = self._passes[task.place]
        order = nearest_first(task.title, [title for title, _ in passes])
        return [passes[position][1] for position in order[:NEAR]]


class Replay(_NearPasses):
    """The steps of three near passes, but for those that failed."""

    def recall(self, task: Task, error: str | None = None) -> Served:
        actions = (action for attempt in self._near(task) for action in attempt.actions)
        return within_budget((step_text(action) for action in actions if not failed(action)), are_steps=True)


class ToolNames(_NearPasses):
    """The names of the tools that three near passes called."""

    def recall(self, task: Task, error: str | None = None) -> Served:
        return within_budget(action["tool"] for attempt in self._near(task) for action in attempt.actions)


class Files(_NearPasses):
    """The files that three near passes edited. It reads them from the commands: `patched` is for scoring."""

    def recall(self, task: Task, error: str | None = None) -> Served:
        commands = (step_text(action) for attempt in self._near(task) for action in attempt.actions)
        return within_budget(
            path for text in commands if _WRITES.search(text) for path in _PATH.findall(text)
        )


class ErrorTable:
    """For each error, the program that most often came next."""

    def __init__(self) -> None:
        self._next: dict[tuple[str, str | None], Counter[str]] = defaultdict(Counter)

    def recall(self, task: Task, error: str | None = None) -> Served:
        counts = self._next[task.place, signature_of(error or "")]
        return within_budget(program for program, _ in counts.most_common(1))

    def record(self, task: Task, attempt: Attempt) -> None:
        for stumble in stumbles(attempt):
            if stumble.way_out:
                self._next[task.place, stumble.signature][stumble.way_out] += 1


class OutputWords:
    """The distinctive words of what earlier steps printed, those that most tasks read first."""

    MOST_WORDS = 30

    def __init__(self) -> None:
        self._reads: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
        self._places: dict[str, set[str]] = defaultdict(set)

    def recall(self, task: Task, error: str | None = None) -> Served:
        reads = self._reads[task.place]
        # A word that many environments print, such as `varchar`, tells nothing about this one.
        common = max(2, len(self._reads) // 2)
        seen: set[str] = set()
        lines = []
        for words, _ in reads.most_common():
            fresh = [word for word in words if word not in seen and len(self._places[word]) <= common]
            seen.update(fresh[: self.MOST_WORDS])
            lines.append(" ".join(fresh[: self.MOST_WORDS]))
        return within_budget(filter(None, lines))

    def record(self, task: Task, attempt: Attempt) -> None:
        outputs = (action.get("output", "") for action in attempt.actions if not failed(action))
        for output in dict.fromkeys(outputs):
            words = tuple(dict.fromkeys(re.findall(r"[A-Za-z]\w+", output)))
            self._reads[task.place][words] += 1
            for word in words:
                self._places[word].add(task.place)
