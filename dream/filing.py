"""The keys that a lesson is found by. None holds text."""

from dream.memos import memoized
from dream.model import GONE, KEYS_VERSION, PLACEHOLDER, SLOT, Lesson, digest, facts_of, grouped
from dream.rows import step_keys
from dream.text.words import bands, term_set
from dream.traces.steps import Step, steps_in

INCIDENTS = "incidents"
RULES = "rules"
"""Requirements, learned or taught."""
PITFALLS = "pitfalls"
"""Those that several tasks met."""
NOTES = "notes"
"""Those that hold in any environment."""
AILING = "ailing"
"""Lessons with a failing step, and pitfalls about something that is not there."""
HOLDER = "+"
"""Begins the key of a step that the lesson holds."""

_MOST_STEPS = 32


def filing_keys(lesson: Lesson) -> set[str]:
    return evidence_keys(lesson).union(holder_keys(lesson), () if lesson.state in GONE else link_keys(lesson))


def holder_keys(lesson: Lesson) -> set[str]:
    """Those by which a step that fails finds it."""
    if lesson.state in GONE:
        return set()
    keys = {holder_key(key) for step in held_steps(lesson) for key in step_keys(step)}
    return keys | {holder_key(key) for pattern in lesson.patterns for key in pattern[:_MOST_STEPS]}


def evidence_keys(lesson: Lesson) -> set[str]:
    """Those by which attempts and questions find it. They take no parsing."""
    if lesson.state in ("merged", "forgotten"):
        return set()
    keys = {lesson.id, *lesson.aliases, *lesson.keys, *(key for each in lesson.sources for key in each.keys)}
    if lesson.state == "withdrawn":
        return keys
    keys |= {*lesson.items, *lesson.parts, *_telling_keys(lesson)}
    if lesson.kind == "pitfall" and len(lesson.sources_on) > 1:
        keys |= {key for each in lesson.stats for key in pitfall_keys(each.environment)}
    keys |= {key for place in lesson.holds_in for key in note_keys(place)[place != "{}" :]}
    marks = {
        INCIDENTS: lesson.kind == "incident",
        RULES: lesson.scopes,
        AILING: lesson.breakages or (lesson.kind == "pitfall" and lesson.needed),
    }
    return keys | {mark for mark, applies in marks.items() if applies}


def _telling_keys(lesson: Lesson) -> list[str]:
    """One key of each sequence that it is known by: its longest step's, which the fewest others share."""
    sequences, words = (*lesson.patterns, *lesson.effects), dict[str, int]()
    if lesson.kind == "procedure" and any(len(each) > 1 for each in sequences):
        for (pattern, effects), alike in grouped(lesson.sources, lambda e: (e.pattern, e.effects)).items():
            sizes = {step.key: len(step.text.split()) for step in alike[0].steps}
            for keys in (each for each in (pattern, effects, alike[0].exact) if len(each) == len(pattern)):
                words = {key: sizes.get(step, 0) for key, step in zip(keys, pattern, strict=True)} | words
    return [max(each, key=lambda key: (words.get(key, 0), key)) for each in sequences]


def pitfall_keys(environment: str) -> list[str]:
    return _keys_by_fact(PITFALLS, environment)


def note_keys(environment: str) -> list[str]:
    return _keys_by_fact(NOTES, environment)


def _keys_by_fact(mark: str, environment: str) -> list[str]:
    return [mark, *(digest(mark, *fact) for fact in facts_of(environment).items())]


def holder_key(step_key: str) -> str:
    return f"{HOLDER}{step_key}"


def held_steps(lesson: Lesson) -> tuple[Step, ...]:
    is_served = lesson.reasoning == KEYS_VERSION and lesson.kind != "shape"
    steps = lesson.procedure
    if lesson.kind == "workflow":
        steps = tuple(SLOT.sub(PLACEHOLDER, step) for step in steps)
    return steps_in(steps)[:_MOST_STEPS] if is_served else ()


def link_keys(lesson: Lesson) -> tuple[str, ...]:
    """Lessons that read alike are likely to share one of these."""
    return _bands(content_of(lesson), lesson.user) if is_linkable(lesson) else ()


def is_linkable(lesson: Lesson) -> bool:
    return lesson.kind not in ("incident", "pitfall", "requirement", "note", "workflow")


def content_of(lesson: Lesson) -> str:
    return "\n".join(lesson.procedure) or lesson.text


@memoized(8192)
def _bands(content: str, user: str | None) -> tuple[str, ...]:
    return bands(term_set(content), ("link", user), count=8, width=3)
