"""Show another task's steps as the workflow that they belong to, which says where each value comes from."""

from collections.abc import Sequence

from dream.confidence import Situation, factors_of
from dream.fitting.blanks import mentions
from dream.lessons.workflows import is_from_a_step, is_open_choice, with_slots
from dream.model import SLOT, Lesson, Source, is_incomplete
from dream.traces.steps import steps_in
from forge_memory.core.records import Workflow
from forge_memory.recall.briefing import Advised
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
    question: Question, chosen: Sequence[Offer], lessons: Sequence[Lesson]
) -> tuple[list[Offer], list[Advised[Workflow]]]:
    """A workflow is shown only where a value is left to find, and then no second case of it is."""
    item = question.item
    task = f"{item.title}\n{item.description}\n{question.query}" if item else question.query
    kept, found, seen = [], [], set()
    for offer in chosen:
        workflow = workflow_of(offer, lessons)
        if workflow and workflow.state == "live":
            fitted = [each.text for each in steps_in(offer.fit.example.procedure)]
            # One sequence may serve several purposes, so the near task's own arguments are the best guide.
            slotted = with_slots(workflow, _case(workflow, offer)[0].steps)
            steps = [_filled(step, fitted, task.lower()) for step in slotted]
            if offer.fit.nearness < 1 and any(map(SLOT.search, steps)):
                if workflow.id in seen:
                    continue
                found.append(_advised(question, workflow, offer, steps))
            seen.add(workflow.id)
        kept.append(offer)
    return kept, found


def _advised(question: Question, workflow: Lesson, case: Offer, steps: list[str]) -> Advised[Workflow]:
    served = Workflow(id=workflow.id, lesson=case.lesson.id, steps=steps, tasks=len(workflow.sources_on))
    factors = factors_of(workflow, Situation(environment=question.environment, nearness=case.fit.nearness))
    return Advised(workflow, workflow.examples[0], factors, served)


def _filled(step: str, fitted: Sequence[str], task: str) -> str:
    """With those of the fitted step's values that this task gives, or that are one of a few choices."""
    values = next((found for each in fitted if (found := _values(step, each)) is not None), None)
    if values is None:
        return step

    def chosen(slot: str, value: str) -> str:
        is_known = is_open_choice(slot) or mentions(task, value.lower())
        return value if value and is_known and not (is_from_a_step(slot) or is_incomplete(value)) else slot

    remaining = iter(values)
    return SLOT.sub(lambda slot: chosen(slot[0], next(remaining)), step)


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
