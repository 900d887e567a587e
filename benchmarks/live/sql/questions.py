"""Split the recorded questions into those that a memory holds and those that are scored."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.data import read_lines, read_text
from benchmarks.live.interface import Experience
from benchmarks.live.sql.judge import Database
from benchmarks.real_work.logs import Task, case_of

SCORED = 100
MOST_SCORED = 0.4


@dataclass(frozen=True, kw_only=True)
class Question:
    task: Task
    gold: str

    @property
    def database(self) -> str:
        return self.task.environment["database"]


@dataclass(frozen=True, kw_only=True)
class Split:
    databases: Mapping[str, Database]
    past: Sequence[Experience]
    scored: Sequence[Question]
    """By database."""


def load(data: Path) -> Split:
    scripts = json.loads(read_text(data / "real-work" / "sql-databases.json.xz"))
    databases = {name: Database(script) for name, script in scripts.items()}
    return split(read_lines(data / "real-work" / "sql.jsonl.xz"), databases)


def split(lines: Sequence[Mapping[str, Any]], databases: Mapping[str, Database]) -> Split:
    """Score the last questions of each database, of those whose gold returns rows. The rest are the past."""
    cases = [case_of(line) for line in lines]
    questions = [Question(task=case.task, gold=line["gold"]) for case, line in zip(cases, lines, strict=True)]
    usable: dict[str, list[Question]] = defaultdict(list)
    for question in questions:
        if databases[question.database].returns_rows(question.gold):
            usable[question.database].append(question)
    shares = _shares({name: len(own) for name, own in usable.items()})
    scored = [each for name, own in sorted(usable.items()) for each in own[len(own) - shares[name] :]]
    taken = {mark for question in scored for mark in _marks(question)}
    past = [
        Experience(task=case.task, actions=case.attempt.actions, passed=case.attempt.passed)
        for case, question in zip(cases, questions, strict=True)
        if taken.isdisjoint(_marks(question))
    ]
    return Split(databases=databases, past=past, scored=scored)


def _shares(sizes: Mapping[str, int]) -> dict[str, int]:
    """In proportion to the sizes, with what is left over going to the largest remainders."""
    total = sum(sizes.values())
    count = min(SCORED, round(MOST_SCORED * total))
    shares = {name: size * count // total for name, size in sizes.items()}
    by_remainder = sorted(sizes, key=lambda name: (-(sizes[name] * count % total), name))
    for name in by_remainder[: count - sum(shares.values())]:
        shares[name] += 1
    return shares


def _marks(question: Question) -> set[str]:
    """Two questions that share one of these are the same question, however they are spaced or quoted."""
    return {re.sub(r"""[\s'"`;?.]""", "", text.lower()) for text in (question.task.title, question.gold)}
