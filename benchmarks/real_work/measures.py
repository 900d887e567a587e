"""The measures. Each judges what was served for a task, given the earlier tasks of its environment."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from benchmarks.real_work.errors import quotes, stumbles
from benchmarks.real_work.interface import Served
from benchmarks.real_work.logs import Case, step_text

REPEATED = 3
_RECORD_ID = re.compile(r"\b\d{8}\b")


@dataclass
class Past:
    """What the earlier tasks of one environment did."""

    tasks: int = 0
    errors: Counter[str] = field(default_factory=Counter)
    patched: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    passed_templates: set[str | None] = field(default_factory=set)

    def add(self, case: Case) -> None:
        self.tasks += 1
        self.errors.update(stumble.signature for stumble in stumbles(case.attempt))
        self.patched |= case.answers.patched
        for action in case.attempt.actions:
            self.words |= _words(f"{step_text(action)} {action.get('output', '')}")
        # A pass with no gold calls was right to do nothing, and shows no workflow.
        if case.attempt.passed and case.answers.gold_calls:
            self.passed_templates.add(case.answers.template)


@dataclass(frozen=True, kw_only=True)
class Turn:
    case: Case
    past: Past
    opening: Served
    ask: Callable[[str], Served]
    """Recall again, with an error."""


def foreseen(turn: Turn) -> Iterator[bool]:
    for stumble in stumbles(turn.case.attempt):
        if turn.past.errors[stumble.signature] >= REPEATED:
            yield quotes(turn.opening.text, stumble.signature)


def way_out(turn: Turn, met_by: int = REPEATED) -> Iterator[bool]:
    for stumble in stumbles(turn.case.attempt):
        if turn.past.errors[stumble.signature] >= met_by and stumble.way_out:
            yield _names(turn.ask(stumble.output).text, stumble.way_out)


def foreign_edits(turn: Turn) -> Iterator[bool]:
    steps = "\n".join(turn.opening.steps)
    yield any(_names(steps, file) for file in turn.past.patched - turn.case.answers.patched)


def right_file(turn: Turn) -> Iterator[bool]:
    if turn.case.attempt.passed and (files := turn.case.answers.patched & turn.past.patched):
        yield any(_names(turn.opening.text, file) for file in files)


def names(turn: Turn) -> Iterator[bool]:
    gold = turn.case.answers.gold_names
    if gold and gold <= turn.past.words:
        yield gold <= _words(turn.opening.text)


def workflow(turn: Turn) -> Iterator[bool]:
    for has_foreign_id in foreign_ids(turn):
        tools = (call["tool"] for call in turn.case.answers.gold_calls)
        yield not has_foreign_id and all(_names(turn.opening.text, tool) for tool in tools)


def foreign_ids(turn: Turn) -> Iterator[bool]:
    """Of the tasks that Workflow counts, those whose packet has a record id that the task does not give."""
    answers = turn.case.answers
    if answers.gold_calls and answers.template in turn.past.passed_templates:
        own = set(_RECORD_ID.findall(turn.case.task.text))
        yield not own.issuperset(_RECORD_ID.findall(turn.opening.text))


MEASURES: dict[str, dict[str, Callable[[Turn], Iterator[bool]]]] = {
    "coding": {
        "Foreseen": foreseen,
        "Way out": way_out,
        "Way out, met once before": partial(way_out, met_by=1),
        "Foreign edits": foreign_edits,
        "Right file": right_file,
    },
    "sql": {"Names": names},
    "office": {"Workflow": workflow, "Foreign record ids": foreign_ids},
}


def _names(text: str, name: str) -> bool:
    """As a whole: `python3` does not name `python`."""
    return name in text and re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text) is not None


def _words(text: str) -> set[str]:
    # In a call's JSON, `\n` would join the word after it.
    return set(re.findall(r"\w+", text.replace("\\n", " ").lower()))
