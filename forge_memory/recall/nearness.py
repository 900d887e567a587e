"""How likely it is that what worked for one item is the thing to do for another."""

from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import chain, islice

from dream.actions.reader import read
from dream.fitting.blanks import has_a_record
from dream.fitting.slots import fitted
from dream.lessons.examples import examples_on
from dream.lessons.procedures import is_summary
from dream.model import Example, Item, Lesson
from dream.stages.environments import differences
from dream.text.names import names_of, terms_of
from dream.text.words import is_unspaced, negations, opposed, search_set, term_set, words
from dream.traces.steps import only_queries
from forge_memory.recall.gather import Neighbour
from forge_memory.recall.question import Question

_SAME_BUT_FOR_NAMES = 0.97
_SAME_ID_BUT_FOR_NAMES = 0.45
_BLANK = 0.6
"""Steps with a value left to find are less of a guide."""
_COMPARED = 4
_SAME_QUESTION = 0.6


@dataclass(frozen=True, slots=True)
class Fit:
    """An example, fitted to the item in question."""

    example: Example
    nearness: float
    adapted: bool = False
    support: float = 0.0
    """How many other items bear it out, each counted by its nearness."""
    agreeing: int = 1
    """How many items' examples come out as this one does."""
    leaves_words: bool = False
    """The task has words that the example's lacks, and that went into no slot."""
    drops: frozenset[str] = frozenset()
    """The words that were taken out of its slots."""
    is_example: bool = False
    """It answers another question, and is shown as it ran."""


def ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)


def closeness(question: Question, neighbour: Neighbour) -> float:
    """From the two items' words and meanings alone."""
    item, other = question.item, neighbour.item
    if other is None:
        return 0.8 * ramp(neighbour.cosine, 0.4, 0.9)
    if item is not None and item.key == other.key:
        return 1.0
    asked = _asked_for(question.query or ("" if item else question.error), terms_of(other))
    if question.names(other):
        return 1.0
    cosine = _trusted(neighbour.cosine, item.title if item else question.extra_words, other.title)
    if item is None:
        return max(0.9 * ramp(cosine, 0.3, 0.8), asked)
    alike = max(ramp(cosine, 0.35, 0.95), ramp(_dice(terms_of(item), terms_of(other)), 0.25, 1.0))
    return max(0.85 * alike * _similarity(item, other), asked)


def text_match(question: Question, lesson: Lesson, cosine: float) -> float:
    """How well a lesson's own words answer the question."""
    said = search_set("\n".join([lesson.text, *lesson.procedure])[:4000])
    item = question.item
    texts = (question.query, question.error, item.title or item.id if item else "")
    cosine = _trusted(cosine, " ".join(texts), lesson.text)
    return max(0.9 * ramp(cosine, 0.3, 0.7), *(_asked_for(text, said) for text in texts))


def fit(question: Question, lesson: Lesson, example: Example, other: Item | None, close: float) -> Fit:
    """`other` is the example's item, if it is at hand."""
    found = _fitted_to(question, lesson, example, other, close)
    is_fitted = close == 1 or (found.adapted and found.nearness >= _SAME_QUESTION)
    if is_fitted or not (other and _is_an_example(question, lesson, example)):
        return found
    # A query for another question is of use as an example, and its values show how the data is written.
    if question.item:  # It need not ask the same thing, so a "not" in one of the two is no matter.
        close = min(close / _similarity(question.item, other), max(close, _SAME_QUESTION))
    has_own_values = found.example.procedure != example.procedure
    return Fit(example, close * (min(close, _BLANK) if has_own_values else close), is_example=True)


def _is_an_example(question: Question, lesson: Lesson, example: Example) -> bool:
    """Whether its steps can be shown to another task as they ran: queries here that name no record."""
    if lesson.kind != "procedure" or example.explored:
        return False
    is_elsewhere = differences(lesson.place(example.environment), question.environment)
    if is_elsewhere or not all(each.read_only for step in example.procedure for each in read(step)):
        return False
    return only_queries(example.procedure) and not any(map(has_a_record, example.procedure))


def _fitted_to(question: Question, lesson: Lesson, example: Example, other: Item | None, close: float) -> Fit:
    item = question.item
    if close == 1 or lesson.kind not in ("procedure", "repair") or not example.procedure:
        return Fit(example, close)
    others = tuple(_other_steps(lesson, example))
    target = item or Item(key="", id="", title=question.extra_words)
    keep_text = other is not None and is_summary(lesson, example, other)
    made = fitted(example, other if item else None, target, others, len(lesson.quoted_items), keep_text)
    if item is None or other is None:
        return Fit(made.example, close)
    steps, for_blanks = "\n".join(made.example.procedure), _BLANK if made.blanks else 1.0
    if not made.swaps:
        return Fit(made.example, close * _unfilled(lesson, item, other, steps) * for_blanks)
    taken_out = term_set(" ".join(swap.old for swap in made.swaps))
    put_in = term_set(" ".join(swap.new for swap in made.swaps))
    rest, other_rest = terms_of(item) - put_in - taken_out, terms_of(other) - taken_out - put_in
    alike = ramp(_dice(rest, other_rest), 0.3, 1.0) ** 2 * _similarity(item, other)
    # The longer the procedure and the more that is swapped, the likelier that something else differs.
    alike *= len(rest) / (len(rest) + 0.1 * max(len(put_in) - 1, 0) + 1e-9) / (1 + len(steps) / 5000)
    by_id = (
        _SAME_ID_BUT_FOR_NAMES * _similarity(item, other) if _ids_agree(item, other, put_in, taken_out) else 0
    )
    nearness = max(_SAME_BUT_FOR_NAMES * alike, 0.6 * close, by_id) * for_blanks
    return Fit(
        made.example, nearness, adapted=True, leaves_words=not rest <= other_rest, drops=taken_out - put_in
    )


def _ids_agree(item: Item, other: Item, put_in: Set[str], taken_out: Set[str]) -> bool:
    """Ids that are made of words often say what kind of task it is, where the titles are worded freely."""
    ours, theirs = term_set(item.id), term_set(other.id)
    shared = {term for term in ours & theirs if term.isalpha()}
    return len(shared) >= 2 and ours != theirs and ours - theirs <= put_in and theirs - ours <= taken_out


def _other_steps(lesson: Lesson, example: Example) -> Iterator[str]:
    """Several examples show which words are names: those that change from one to the next."""
    items = chain((each.item for each in lesson.examples), lesson.sources_on)
    for key in islice(dict.fromkeys(each for each in islice(items, 16) if each != example.item), _COMPARED):
        yield from ("\n".join(each.procedure) for each in examples_on(lesson, key or "")[:1])


def _unfilled(lesson: Lesson, item: Item, other: Item, steps: str) -> float:
    """Steps that vary from task to task, or name what only the other item has, are about that item."""
    if (names_of(other) - names_of(item)).intersection(words(steps[:4000])):
        return 0.5
    varies = len({each.exact for each in lesson.sources[-_COMPARED:]}) > 1
    return 0.7 if varies else 1.0


def _similarity(item: Item, other: Item) -> float:
    apart = item.category and other.category and item.category != other.category
    contrary = opposed(terms_of(item), terms_of(other)) or negations(item.title) != negations(other.title)
    return (0.6 if apart else 1.0) * (0.3 if contrary else 1.0)


def _asked_for(text: str, said: Set[str]) -> float:
    wanted = {term for term in search_set(text[:1000]) if not term.isdigit()}
    # Half of the pairs of characters in an unspaced text straddle two words, and match nothing.
    low, high = (0.05, 0.6) if is_unspaced(text[:1000]) else (0.3, 1.0)
    return 0.7 * ramp(len(wanted & said) / len(wanted), low, high) if wanted else 0.0


def _trusted(cosine: float, asked: str, said: str) -> float:
    """To an English embedder, all texts in a script that it cannot read look alike."""
    return 0.0 if is_unspaced(asked) and search_set(asked).isdisjoint(search_set(said)) else cosine


def _dice(first: Set[str], second: Set[str]) -> float:
    return 2 * len(first & second) / (len(first) + len(second)) if first and second else 0.0
