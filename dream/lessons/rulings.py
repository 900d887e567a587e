"""What people, imports and LLMs said about lessons."""

import re
from collections.abc import Sequence

from dream.model import KEYS_VERSION, Example, Lesson, Ruling, Scope, digest
from dream.patterns import regex

_UNIVERSAL = regex(r"\b(always|never|every)\b|^\W*(all|any)\b", re.IGNORECASE)


def stated_id(text: str, procedure: Sequence[str]) -> str:
    return f"L-{digest('stated', text, list(procedure))}"


def sounds_like_a_rule(text: str) -> bool:
    return bool(_UNIVERSAL.search(text))


def stated_lesson(rulings: Sequence[Ruling]) -> Lesson | None:
    """The lesson that a person taught or an import brought, from the rulings about one id, in order."""
    stated = [ruling for ruling in rulings if ruling.kind in ("taught", "imported")]
    if not stated:
        return None
    examples = (
        Example(item=n.item, attempt=None, environment=n.environment, text=n.text, procedure=n.procedure)
        for n in stated
    )
    # For one scope, a person's latest word stands.
    scopes = {
        Scope(environment=ruling.environment, category=ruling.category): ruling.always for ruling in stated
    }
    return Lesson(
        id=stated[0].lesson,
        kind="taught" if any(ruling.kind == "taught" for ruling in stated) else "imported",
        since=stated[0].at,
        reasoning=KEYS_VERSION,
        examples=tuple(dict.fromkeys(examples)),
        scopes=tuple(scope for scope, always in scopes.items() if always),
    )


def wording_basis(lesson: Lesson) -> str:
    return digest(lesson.text, lesson.procedure)
