"""The errors that are worth a line: those of the place, and not the slips of one task."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dream.actions.calls import compact
from dream.actions.sql import selects
from dream.confidence import worst_breakage
from dream.lessons.pooling import pitfall_in
from dream.model import Example, grouped
from dream.stages.environments import differences, relevance
from dream.text.words import search_terms, vocabulary
from dream.traces.steps import steps_in
from forge_memory.core.plurals import counted
from forge_memory.engine.playbook.markdown import Line, code, in_turn, lines_of
from forge_memory.postgres.playbook import Candidate

_RECURS = 3
_COMMON = 0.05
"""An error that recurs in this share of tasks has a line of its own, whatever it is."""
_WARNS = 0.02
"""The share from which a warning without a way out is worth reading."""
_PAIR = 0.1
"""While two tasks are this share of all, two are enough."""
_NO_WAY_OUT = 0.5
_TIDIES = vocabulary("rm rmdir unlink")
_QUOTED = re.compile(r"""['"`‘“]\S+['"`’”]\W*""")
_NAME = re.compile(rf"{_QUOTED.pattern}|\S*\w[_./]\w\S*|__\S+")


@dataclass(frozen=True)
class _Met:
    candidate: Candidate
    example: Example
    way_out: tuple[str, ...]

    @property
    def has_advice(self) -> bool:
        return bool(self.way_out or self.example.script_lines)

    @property
    def order(self) -> tuple[int, int, str]:
        return -len(self.candidate.tasks), -self.candidate.passed, self.candidate.lesson.id


def pitfall_lines(found: Sequence[Candidate], environment: str, tasks: int) -> Iterator[Line]:
    met = [each for one in found if one.kind == "pitfall" and (each := _met_here(one, environment))]
    for lead, *others in _families(sorted(met, key=lambda each: each.order), tasks):
        own = lead.candidate.tasks
        alike = frozenset[str]().union(*(each.candidate.tasks for each in others)) - own
        if not _is_worth_a_line(lead, len(own) + len(alike), tasks):
            continue
        evidence = f"met in {len(own):,} of {counted(max(tasks, len(own)), 'tasks')}"
        evidence += f", and the like in {len(alike):,} more" if alike else ""
        says = f"{code(lead.example.error)} from {code(compact(lead.example.action))}."
        if lead.way_out:
            says += f" Way out: {_told(lead)}."
            evidence += f"; {lead.candidate.passed:,} got past it"
        if lead.example.script_lines:
            says += f" Scripts that got past it had {', '.join(map(code, lead.example.script_lines))}."
        worth = (len(own) + len(alike)) / max(tasks, 1) * (1.0 if lead.has_advice else _NO_WAY_OUT)
        yield Line(section="Pitfalls", id=lead.candidate.lesson.id, says=says, evidence=evidence, worth=worth)


def _met_here(candidate: Candidate, environment: str) -> _Met | None:
    lesson = candidate.lesson
    example = pitfall_in(lesson, lambda place: not differences(place, environment))
    is_mended = any(relevance(each, environment, lesson) == 1 for each in lesson.mended_in)
    if is_mended or not candidate.tasks:
        return None
    example = example or lesson.examples[0]
    # The query that worked in the end answers that task's question, and no other's.
    steps = tuple(e for e in example.procedure if not any(selects(s.operation) for s in steps_in((e,))))
    is_open = candidate.passed and in_turn(steps) and not worst_breakage(lesson, environment)
    return _Met(candidate, example, steps if is_open else ())


def _is_worth_a_line(lead: _Met, met: int, tasks: int) -> bool:
    # That a program is not there is a fact about the place, even if one task found it out.
    is_missing = bool(lead.way_out and lead.candidate.lesson.needed) and met >= _WARNS * tasks
    if _is_common(met, tasks) or is_missing:
        return True
    first = steps_in((lead.example.action,))[:1]
    is_slip = any(e.operation.program in _TIDIES or (e.operation.browses and not lead.way_out) for e in first)
    return met >= _RECURS and not is_slip and (lead.has_advice or met >= _WARNS * tasks)


def _is_common(met: int, tasks: int) -> bool:
    return met >= max(_RECURS, _COMMON * tasks) or met >= max(2, _PAIR * tasks)


def _families(met: Sequence[_Met], tasks: int) -> list[list[_Met]]:
    """Rare errors join the commonest that reads alike, such as `no such table` for another table."""
    families: list[list[_Met]] = []
    for alike in grouped(met, lambda each: _wording(each.example.error, names=False)).values():
        found: list[list[_Met]] = []
        for each in alike:
            joined = next((family for family in found if _is_a_case_of(each, family[0])), None)
            if joined and not _is_common(len(each.candidate.tasks), tasks):
                joined.append(each)
            else:
                found.append([each])
        families += found
    return families


def _is_a_case_of(one: _Met, lead: _Met) -> bool:
    if _wording(one.example.error, names=True) == _wording(lead.example.error, names=True):
        return True
    return not one.candidate.lesson.needed and _first_verb(one) == _first_verb(lead)


def _wording(error: str, *, names: bool) -> tuple[str, ...]:
    """Its first word stays, as it may be the kind of exception."""
    first, *rest = error.split() or [""]
    kept = (each for each in rest if not re.search(r"\d", each) and (names or not _NAME.fullmatch(each)))
    return first, *search_terms(" ".join(kept))


def _first_verb(met: _Met) -> list[str]:
    return [each.operation.program for each in steps_in(met.way_out)[:1]]


def _told(met: _Met) -> str:
    *first, last = lines_of(met.way_out)
    is_rerun = bool(first) and last == met.example.action
    return f"{in_turn(first)}, then the same again" if is_rerun else in_turn(met.way_out)
