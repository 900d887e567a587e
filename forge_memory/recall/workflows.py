"""Show another task's steps as the workflow that they belong to, which says where each value comes from."""

from collections.abc import Sequence
from dataclasses import replace

from dream.confidence import Situation, factors_of
from dream.fitting.blanks import mentions
from dream.fitting.slots import fitted
from dream.lessons.workflows import is_from_a_step, is_open_choice, with_slots
from dream.model import PLACEHOLDER, SLOT, Item, Lesson, Source, is_incomplete
from forge_memory.core.records import Workflow
from forge_memory.recall.briefing import Advised
from forge_memory.recall.gather import Gathered
from forge_memory.recall.offers import Offer
from forge_memory.recall.question import Question


def workflow_of(offer: Offer, lessons: Sequence[Lesson]) -> Lesson | None:
    if offer.lesson.kind != "procedure" or not offer.fit.example.procedure:
        return None
    return next((e for e in lessons if e.kind == "workflow" and e.examples and _case(e, offer)), None)


def _case(workflow: Lesson, offer: Offer) -> list[Source]:
    example = offer.fit.example
    return [e for e in workflow.sources_on.get(example.item or "", ()) if e.attempt == example.attempt]


def with_workflows(
    question: Question, gathered: Gathered, chosen: Sequence[Offer], lessons: Sequence[Lesson]
) -> tuple[list[Offer], list[Advised[Workflow]]]:
    """A workflow is shown only where a value is left to find, and then no second case of it is."""
    kept, found, seen = [], [], set()
    for offer in chosen:
        workflow = workflow_of(offer, lessons)
        if workflow and workflow.state == "live":
            steps = _steps(question, gathered, workflow, offer) if offer.fit.nearness < 1 else []
            if any(map(SLOT.search, steps)):
                if workflow.id in seen:
                    continue
                found.append(_advised(question, workflow, offer, steps))
            seen.add(workflow.id)
        kept.append(offer)
    return kept, found


def _steps(question: Question, gathered: Gathered, workflow: Lesson, offer: Offer) -> list[str]:
    """One sequence may serve several purposes, so it is spelled as the near task ran it."""
    (case,), example = _case(workflow, offer), offer.fit.example
    ran = replace(example, procedure=tuple(each.text for each in case.steps), recovered=(), matters=())
    item = question.item or Item(key="", id="", title=question.query)
    other = (
        gathered.neighbours[case.item].item if question.item and case.item in gathered.neighbours else None
    )
    for_this_task = fitted(ran, other, item, (), 1).example.procedure or ran.procedure
    task = f"{item.title}\n{item.description}\n{question.query}".lower()
    pairs = zip(with_slots(workflow, case.steps), for_this_task, strict=True)
    return [_filled(*pair, task, has_varied=len(workflow.sources_on) > 1) for pair in pairs]


def _advised(question: Question, workflow: Lesson, case: Offer, steps: list[str]) -> Advised[Workflow]:
    served = Workflow(id=workflow.id, lesson=case.lesson.id, steps=steps, tasks=workflow.task_count)
    factors = factors_of(workflow, Situation(environment=question.environment, nearness=case.fit.nearness))
    return Advised(workflow, workflow.examples[0], factors, served)


def _filled(template: str, step: str, task: str, *, has_varied: bool) -> str:
    """With those of the fitted step's values that this task gives, or that are one of a few choices.

    One task cannot show which other values vary, so they stay unless fitting took them for that task's own.
    """
    if (values := _values(template, step)) is None:
        return template

    def chosen(slot: str, value: str) -> str:
        is_known = (
            is_open_choice(slot) or mentions(task, value.lower()) or (slot == PLACEHOLDER and not has_varied)
        )
        return value if value and is_known and not (is_from_a_step(slot) or is_incomplete(value)) else slot

    remaining = iter(values)
    return SLOT.sub(lambda slot: chosen(slot[0], next(remaining)), template)


def _values(template: str, step: str) -> list[str] | None:
    """What stands in the step where the template has its slots. None if the rest differs."""
    first, *rest = SLOT.split(template)
    if not (rest and step.startswith(first) and step[len(first) :].endswith(rest[-1])):
        return None
    values, remaining = [], step[len(first) : len(step) - len(rest[-1])]
    for between in rest[:-1]:
        value, found, remaining = remaining.partition(between) if between else ("", "", "")
        if not found:
            return None
        values.append(value)
    return [*values, remaining]
