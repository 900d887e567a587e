"""The three sets of logs. What a memory may see is kept apart from what scores it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.data import read_lines

Action = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class WorkSet:
    name: str
    warm_up: int
    """How many tasks of each environment go unscored."""
    skill_per_environment: bool = False


SETS = {
    "coding": WorkSet(name="coding", warm_up=10, skill_per_environment=True),
    "sql": WorkSet(name="sql", warm_up=5),
    "office": WorkSet(name="office", warm_up=5),
}


@dataclass(frozen=True, kw_only=True)
class Task:
    id: str
    title: str
    description: str
    environment: Mapping[str, str]

    @property
    def place(self) -> str:
        """The environment, as a key."""
        return json.dumps(dict(self.environment), sort_keys=True)

    @property
    def text(self) -> str:
        return f"{self.id}\n{self.title}\n{self.description}"


@dataclass(frozen=True, kw_only=True)
class Attempt:
    actions: tuple[Action, ...]
    passed: bool


@dataclass(frozen=True, kw_only=True)
class Answers:
    """For scoring only."""

    patched: frozenset[str]
    gold_names: frozenset[str]
    gold_calls: tuple[Action, ...]
    template: str | None


@dataclass(frozen=True, kw_only=True)
class Case:
    task: Task
    attempt: Attempt
    answers: Answers


def load(data: Path, name: str) -> list[Case]:
    return [case_of(line) for line in read_lines(data / "real-work" / f"{name}.jsonl.xz")]


def case_of(line: Mapping[str, Any]) -> Case:
    gold = line.get("gold")
    return Case(
        task=Task(
            id=line["item"],
            title=line["title"],
            description=line.get("description", ""),
            environment=line["environment"],
        ),
        attempt=Attempt(actions=tuple(line["actions"]), passed=line["passed"]),
        answers=Answers(
            patched=frozenset(line.get("patched", ())),
            gold_names=frozenset(line.get("gold_names", ())),
            # For SQL, `gold` is the text of a query.
            gold_calls=tuple(gold) if isinstance(gold, list) else (),
            template=line.get("template"),
        ),
    )


def step_text(action: Action) -> str:
    """An action as a packet writes it."""
    if "command" in action:
        return str(action["command"])
    return f"{action['tool']}({json.dumps(action.get('args') or {}, sort_keys=True, ensure_ascii=False)})"


def failed(action: Action) -> bool:
    return action.get("ok") is False
