"""Apply what people, imports and LLMs said about lessons."""

from collections.abc import Sequence
from dataclasses import replace

from dream.model import Action, Example, Lesson, Note, digest
from dream.steps import core_of, steps_of


def stated_id(text: str, procedure: Sequence[str]) -> str:
    return f"L-{digest('stated', text, list(procedure))}"


def stated_lesson(notes: Sequence[Note]) -> Lesson | None:
    """The lesson that a person taught or an import brought, from the notes about one id, in order."""
    stated = [note for note in notes if note.kind in ("taught", "imported")]
    if not stated:
        return None
    first = stated[0]
    core = core_of(steps_of(Action(command=step) for step in first.procedure))
    examples = (
        Example(item=n.item, attempt=None, environment=n.environment, text=n.text, procedure=n.procedure)
        for n in stated
    )
    return Lesson(
        id=first.lesson,
        kind="taught" if any(note.kind == "taught" for note in stated) else "imported",
        since=first.at,
        examples=tuple(dict.fromkeys(examples)),
        keys=tuple(step.literal for step in core[:1]),
        patterns=(tuple(step.literal for step in core),) if core else (),
    )


def wording_basis(lesson: Lesson) -> str:
    return digest(lesson.text, lesson.procedure)


def heed(lesson: Lesson, notes: Sequence[Note]) -> Lesson:
    """`notes` are those about the lesson's id and aliases, in order."""
    rulings = [note for note in notes if note.kind in ("taught", "retired")]
    if rulings and rulings[-1].kind == "retired":
        lesson = replace(lesson, state="retired", reason=rulings[-1].text)
    basis = wording_basis(lesson)
    for note in reversed(notes):
        if note.kind == "reworded" and note.basis == basis:
            examples = (replace(e, text=note.text) if e.text == lesson.text else e for e in lesson.examples)
            return replace(lesson, examples=tuple(examples), wording=note.id)
    return lesson
