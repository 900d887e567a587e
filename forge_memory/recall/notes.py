"""The notes that hold here now, and how far each bears on the task."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence, Set

from dream.actions.sql import described_table
from dream.confidence import Situation, factors_of
from dream.memos import memoized
from dream.model import Lesson, facts_of, grouped
from dream.notes.reads import accesses_of
from dream.notes.subjects import tables_in
from dream.patterns import regex
from dream.stages.environments import differences
from dream.stages.notes import endings
from dream.text.words import search_set
from dream.traces.steps import only_queries, steps_in
from forge_memory.core.records import Note
from forge_memory.core.tokens import count_tokens
from forge_memory.recall.briefing import Advised
from forge_memory.recall.gather import Gathered
from forge_memory.recall.offers import Offer
from forge_memory.recall.question import Question

_LEAST_WORTH = 0.05
_USUAL_TOKENS = 40
"""A longer note has to be worth more in proportion."""
_WORTH = 0.5
"""Of a note that surely bears on the task, beside a lesson that surely passes it."""
_NEAREST = 5
_FEW_WORDS = 12
_EVERYONE = 8
"""What this many tasks have read here, the next is likely to want, whatever it is about."""
_HUMP = regex(r"(?<=[a-z])(?=[A-Z])")
_COMPOUND = regex(r"\b[^\W_]+(?:_[^\W_]+|(?<=[a-z])[A-Z]\w*)+")


def notes(
    question: Question, standing: Sequence[Lesson], chosen: Sequence[Offer], close: Mapping[str, float]
) -> list[Advised[Note]]:
    """In the order of their reads, so that packets begin alike and a model's prompt cache can serve them."""
    bearing = _bearing(question, standing, chosen, close) if standing else {}
    # An agent that is handed the very steps has less to find out.
    need = 1 - max((each.confidence for each in chosen if each.fit.example.procedure), default=0.0) ** 2
    found = []
    for note in sorted(standing, key=lambda each: (_table_of(each.examples[0].action), each.text, each.id)):
        example, worth = note.examples[0], _WORTH * need * bearing[note.id]
        if worth >= _LEAST_WORTH * max(count_tokens(note.text) / _USUAL_TOKENS, 1):
            served = Note(id=note.id, read=example.action, answer=example.answer, tasks=note.task_count)
            factors = factors_of(note, Situation(environment=question.environment))
            found.append(Advised(note, example, factors, served, worth))
    # A list of tables adds nothing once each of them has its own note.
    tables = {_table_of(each.served.read) for each in found}
    return [each for each in found if not tables.issuperset(each.served.answer.lower().split(", "))]


def _table_of(read: str) -> str:
    return (described_table(steps_in((read,))[-1].operation) or "").lower()


def asks_another_database(question: Question, offer: Offer, standing: Sequence[Lesson]) -> bool:
    """Whether it is a query from elsewhere, on a table that the notes on this place's schema do not have."""
    example = offer.fit.example
    is_from_elsewhere = standing and differences(example.environment, question.environment)
    if not (is_from_elsewhere and only_queries(example.procedure)):
        return False
    schema = " ".join(each.text.lower() for each in standing if only_queries((each.examples[0].action,)))
    asked = {table for step in example.procedure for table in tables_in(step)}
    return bool(schema) and not asked.issubset(re.findall(r"\w+", schema))


def standing_notes(question: Question, gathered: Gathered, lessons: Sequence[Lesson]) -> list[Lesson]:
    live = [each for each in lessons if each.kind == "note" and each.state == "live"]
    # A note ends with the attempt that disagrees, and does not wait for the next dream.
    later = [access for each in gathered.pending for access in accesses_of(each.trace)] if live else []
    here = [
        note
        for note in live
        if any(
            not differences(place, question.environment) and not endings(note, place, later)
            for place in note.holds_in
        )
    ]
    # A question that does not say where it is may fit two places that answer a read differently.
    by_read = grouped(here, lambda note: note.sources[-1].keys[0])
    agreed = [rivals[0] for rivals in by_read.values() if len(rivals) == 1]
    # Reads of one subject may say the same, as `ls tests` and `ls -F tests/` do.
    kept: list[Lesson] = []
    for note in sorted(agreed, key=lambda each: (-len(_terms(each.examples[0].answer)), each.id)):
        if not any(_says_it_all(other, note) for other in kept):
            kept.append(note)
    return kept


def _says_it_all(one: Lesson, other: Lesson) -> bool:
    if one.sources[-1].keys[1:] != other.sources[-1].keys[1:]:
        return False
    said = _terms(other.examples[0].answer)
    return len(said & _terms(one.examples[0].answer)) >= 0.9 * len(said)


def _bearing(
    question: Question, standing: Sequence[Lesson], chosen: Sequence[Offer], close: Mapping[str, float]
) -> dict[str, float]:
    item = question.item
    asked = _terms(f"{item.title if item else ''}\n{question.extra_words[:1000]}")
    described = _terms(item.description[:2000] if item else "") - asked
    # The longer a text, the more words it shares with a note by chance.
    in_passing = min(_FEW_WORDS / max(len(described), 1), 1.0)
    followed = _terms("\n".join(step[:1000] for each in chosen for step in each.fit.example.procedure))
    reads = {each.id: _terms(each.examples[0].action) for each in standing}
    answers = {each.id: _terms(each.examples[0].answer) for each in standing}
    in_reads, in_answers = (Counter(term for terms in e.values() for term in terms) for e in (reads, answers))
    in_either = in_reads + in_answers
    nearest = sorted(close, key=lambda key: (-close[key], key))[:_NEAREST]
    most_read = max(each.task_count for each in standing)
    direct = {
        note.id: _any_of(
            0.8 * _telling(reads[note.id] & asked, in_reads),
            0.6 * _telling(answers[note.id] & asked, in_answers),
            0.6 * in_passing * _telling((reads[note.id] | answers[note.id]) & described, in_either),
            0.4 * _telling(reads[note.id] & followed, in_reads),
            *(0.5 * close[key] for key in nearest if key in note.sources_on),
            0.3 * note.task_count / max(most_read, _EVERYONE) * _is_of_this_place(question, note),
        )
        for note in standing
    }
    names = {each.id: _compounds(each.examples[0].answer) for each in standing}
    # Two answers with one name, such as `stadium_id`, describe things that are used together.
    return {
        id: max(value, *(0.5 * direct[other] for other in direct if names[id] & names[other]), 0.0)
        for id, value in direct.items()
    }


def _is_of_this_place(question: Question, note: Lesson) -> bool:
    here = facts_of(question.environment).items()
    return question.item is not None and any(e == "{}" or facts_of(e).items() & here for e in note.holds_in)


def _telling(shared: Set[str], holders: Mapping[str, int]) -> float:
    """A word says less the more notes have it."""
    return _any_of(*(0.7 / holders[term] for term in shared))


def _any_of(*chances: float) -> float:
    return 1 - math.prod(1 - each for each in sorted(chances))


@memoized(4096)
def _terms(text: str) -> frozenset[str]:
    return search_set(text) | search_set(_HUMP.sub(" ", text))


@memoized(4096)
def _compounds(text: str) -> frozenset[str]:
    return frozenset(name.lower() for name in _COMPOUND.findall(text))
