"""The lines for requirements, notes and workflows."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from dream.actions.calls import compact
from dream.confidence import worst_breakage
from dream.model import Lesson, Scope, facts_of
from dream.stages.environments import differences, relevance
from dream.traces.steps import steps_in
from forge_memory.core.plurals import counted
from forge_memory.engine.playbook.markdown import Line, code, in_turn, prose
from forge_memory.postgres.playbook import Candidate

_RULE = 3.0
_REQUIRED = 2.0
"""These two are above any share of tasks, so the budget keeps them first."""
_OF_FILES = 0.2
"""A listing of files is one call away and soon stale, so it takes this share of tasks to be worth a line."""
_READ_BY = 0.02
_SAVES_A_READ = 0.5
_LISTS_FILES = ("ls", "find", "tree", "glob")
_MOST_STEPS = 8
_LEAST_PASS_RATE = 0.25
"""Low, since the right steps with a wrong value fail too."""


def stated_lines(found: Sequence[Candidate], environment: str) -> Iterator[Line]:
    """What every task needs, and what people taught."""
    for each in found:
        lesson = each.lesson
        if each.kind not in ("taught", "requirement") or _is_replaced(lesson, environment):
            continue
        scopes = lesson.scopes or [Scope(environment=e.environment) for e in lesson.examples]
        here = [scope for scope in scopes if not differences(scope.environment, environment)]
        limits = "" if not here or (limit := _limits(here, environment)) is None else f"For {limit}: "
        steps = in_turn(lesson.procedure)
        if here and each.kind == "taught":
            says = f"{limits}{prose(lesson.text)}{f' Steps: {steps}.' if steps else ''}"
            note = Line(section="Notes", id=lesson.id, says=says, evidence="taught by a person", worth=1.0)
            yield replace(note, section="Requirements", worth=_RULE) if lesson.scopes else note
        elif here and lesson.scopes and steps and not worst_breakage(lesson, environment):
            says = f"{limits}{lesson.examples[0].action.capitalize()} your own steps, run {steps}."
            tasks = counted(len(each.tasks), "tasks")
            evidence = f"{tasks} failed without it and passed with it" if each.tasks else "learned elsewhere"
            yield Line(section="Requirements", id=lesson.id, says=says, evidence=evidence, worth=_REQUIRED)


def _limits(scopes: Sequence[Scope], environment: str) -> str | None:
    """The tasks that these scopes cover. None if that is all of the environment's."""
    said = set()
    for scope in scopes:
        facts = sorted(facts_of(scope.environment).items() - facts_of(environment).items())
        if not facts and scope.category is None:
            return None
        kind = f"{code(scope.category)} tasks" if scope.category else "tasks"
        said.add(f"{kind} where {where(dict(facts))}" if facts else kind)
    return " or ".join(sorted(said))


def where(facts: Mapping[str, str]) -> str:
    return ", ".join(code(f"{name}={value}") for name, value in sorted(facts.items()))


def note_lines(found: Sequence[Candidate], environment: str, tasks: int) -> Iterator[Line]:
    notes = [
        each
        for each in found
        if each.kind == "note" and any(not differences(place, environment) for place in each.lesson.holds_in)
    ]
    # An environment that is given in part may fit two places that answer a read differently.
    answers = Counter(each.lesson.examples[0].action for each in notes)
    for each in notes:
        example, share = each.lesson.examples[0], len(each.tasks) / max(tasks, 1)
        is_listing = any(e.operation.program.lower() in _LISTS_FILES for e in steps_in((example.action,)))
        is_news = answers[example.action] == 1 and example.answer not in example.action
        if is_news and len(each.tasks) > 1 and share >= (_OF_FILES if is_listing else _READ_BY):
            yield Line(
                section="Notes",
                id=each.lesson.id,
                says=f"{code(compact(example.action))} showed {code(example.answer)}.",
                evidence=f"read in {counted(len(each.tasks), 'tasks')}",
                worth=_SAVES_A_READ * share,
            )


def workflow_lines(
    found: Sequence[Candidate], general: Mapping[str, Sequence[str]], environment: str, tasks: int
) -> Iterator[Line]:
    """`general` has, by id, the steps of procedures without their tasks' own values."""
    said = set()
    for each in sorted(found, key=lambda each: (-len(each.tasks), each.lesson.id)):
        lesson = each.lesson
        steps = lesson.procedure if each.kind == "workflow" else general.get(lesson.id, ())
        is_sound = not (_is_replaced(lesson, environment) or worst_breakage(lesson, environment))
        passed, tried = len(each.tasks), len(each.tasks) + each.tried - each.passed
        is_proven = passed >= max(2, _LEAST_PASS_RATE * tried)
        says = in_turn(steps) if is_sound and is_proven and len(steps) <= _MOST_STEPS else ""
        if says and says not in said:
            said.add(says)
            evidence = f"passed in {passed:,} of {counted(tried, 'tasks')} that ran it"
            worth = passed / max(tasks, 1) * passed / tried
            yield Line(section="Workflows", id=lesson.id, says=f"{says}.", evidence=evidence, worth=worth)


def _is_replaced(lesson: Lesson, environment: str) -> bool:
    return any(relevance(each.environment, environment, lesson) == 1 for each in lesson.superseded)
