"""Optional: have an LLM reword lessons' texts. It never touches their steps."""

import json
import re
import warnings
from datetime import UTC, datetime

from dream import model
from dream.actions.effects import is_known_program
from dream.lessons.notes import wording_basis
from dream.text.words import exact_tokens, negations, shorten, words
from forge_memory.core import inputs
from forge_memory.engine.dreaming import take_notes
from forge_memory.postgres import lessons
from forge_memory.postgres.context import Skill
from forge_memory.stack.models.embedding import openai_client

_MOST_PER_DREAM = 50
_LONGEST = 300
_PROMPT = (
    "You are given, as JSON data, a lesson that an agent learned and the steps that passed. Reword the "
    "lesson as one or two plain sentences of advice. Name no command, path, flag or number that the data "
    "does not hold. Answer with the sentences alone."
)


def reword(skill: Skill) -> int:
    """Returns how many lessons were asked about. Answers are stored as notes, so none is asked for twice."""
    endpoint = skill.settings.llm
    if endpoint is None:
        return 0
    with skill.database.transaction() as connection:
        wanted = lessons.unworded(connection, _MOST_PER_DREAM)
    notes = []
    try:
        client = openai_client(endpoint)
        for lesson in wanted:
            data = json.dumps(
                {"lesson": lesson.text, "steps": [step[:1000] for step in lesson.procedure[:20]]}
            )
            answer = client.chat.completions.create(
                model=endpoint.model,
                messages=[{"role": "system", "content": _PROMPT}, {"role": "user", "content": data}],
                temperature=0,
            )
            notes.append(_note(lesson, inputs.text(answer.choices[0].message.content, "The answer")))
    except Exception as error:  # Whatever the endpoint does, the dream stands.
        warnings.warn(f"Lessons keep their own wording, as the LLM failed: {error!r}", stacklevel=3)
    if notes:
        take_notes(skill, "reword", notes)
    return len(notes)


def adds_nothing(answer: str, lesson: model.Lesson) -> bool:
    """Whether every command, path, flag and number in the answer is already in the lesson."""
    known = "\n".join([lesson.text, *lesson.procedure])
    programs = set(filter(is_known_program, words(answer)))
    return (
        set(exact_tokens(answer)) <= set(exact_tokens(known))
        and programs <= set(words(known))
        and all(code in known for code in answer.split("`")[1::2])
        and all(symbol in known for symbol in re.findall(r"[|&$<>{}\\]", answer))
        and (negations(answer) > 0) == (negations(lesson.text) > 0)
    )


def _note(lesson: model.Lesson, answer: str) -> model.Note:
    text = shorten(answer, _LONGEST)
    basis = wording_basis(lesson)
    return model.Note(
        id=f"N-{model.digest('reworded', lesson.id, basis, text)}",
        kind="reworded",
        lesson=lesson.id,
        text=text if words(text) and adds_nothing(text, lesson) else lesson.text,
        basis=basis,
        at=datetime.now(UTC),
    )
