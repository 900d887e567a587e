"""Optional: have an LLM reword lessons' texts. It never touches their steps."""

import json
import re
import warnings
from datetime import UTC, datetime

from dream import model
from dream.actions.effects import is_known_program
from dream.lessons.rulings import wording_basis
from dream.text.words import exact_tokens, negations, shorten, words
from forge_memory.core import inputs
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.settings import llm_timeout
from forge_memory.engine.dreaming import apply_rulings
from forge_memory.postgres import lessons
from forge_memory.postgres.context import Skill
from forge_memory.stack.models import chat
from forge_memory.stack.models.endpoints import EndpointError

_MOST_PER_DREAM = 50
_FAILURES_IN_A_ROW = 3
_LONGEST = 300
_PROMPT = (
    "You are given, as JSON data, a lesson that an agent learned and the steps that passed. Reword the "
    "lesson as one or two plain sentences of advice. Name no command, path, flag or number that the data "
    "does not hold. Answer with the sentences alone."
)


def reword(skill: Skill) -> int:
    """Returns how many lessons got an answer. Answers are stored as rulings, so none is asked for twice."""
    endpoint = skill.settings.llm
    if endpoint is None:
        return 0
    asked = model.digest(endpoint.url, endpoint.model)
    with skill.database.transaction() as connection:
        wanted = lessons.unworded(connection, asked, _MOST_PER_DREAM)
    rulings, failures, cause = [], 0, ""
    for lesson in wanted:
        data = json.dumps({"lesson": lesson.text, "steps": [step[:1000] for step in lesson.procedure[:20]]})
        try:
            answer = chat.ask(endpoint, _PROMPT, data, timeout=llm_timeout())
        except InvalidInputError as error:  # A wrong setting. The dream stands.
            cause = str(error)
            break
        except EndpointError as error:
            failures, cause = failures + 1, error.detail
            if error.lasting or failures == _FAILURES_IN_A_ROW:
                break
        else:
            failures = 0
            rulings.append(_ruling(lesson, inputs.text(answer, "The answer"), asked))
    if rulings:
        apply_rulings(skill, "reword", rulings)
    if cause:
        warnings.warn(f"Some lessons keep their own wording, as the LLM failed: {cause}", stacklevel=3)
    return len(rulings)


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


def _ruling(lesson: model.Lesson, answer: str, asked: str) -> model.Ruling:
    """An answer that is dropped leaves a ruling with the lesson's own text, whose id ends with `asked`."""
    text = shorten(answer, _LONGEST)
    if not (words(text) and adds_nothing(text, lesson)):
        text = lesson.text
    basis = wording_basis(lesson)
    id = f"N-{model.digest('reworded', lesson.id, basis, text)}"
    return model.Ruling(
        id=f"{id}-{asked}" if text == lesson.text else id,
        kind="reworded",
        lesson=lesson.id,
        text=text,
        basis=basis,
        at=datetime.now(UTC),
    )
