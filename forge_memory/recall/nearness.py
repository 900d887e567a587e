"""How likely it is that what worked for one item is the thing to do for another."""

import functools
import re
from collections.abc import Set
from dataclasses import dataclass, replace

from dream.adapt import Swaps, swaps_between
from dream.model import Example, Item, Lesson
from dream.names import names_of, terms_of
from dream.words import negations, opposed, term_set, words
from forge_memory.recall.gather import Neighbour, Question

_SAME_BUT_FOR_NAMES = 0.97
_RECORD_ID = re.compile(r'"(?:\w*_)?id": "?([\w-]+)')


@dataclass(frozen=True, slots=True)
class Fit:
    """An example, fitted to the item in question."""

    example: Example
    nearness: float
    adapted: bool = False
    support: float = 0.0
    """How many other items bear it out, each counted by its nearness."""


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
    if item is None and question.query.strip().lower() in (
        other.id.lower(),
        other.title.strip().lower() or None,
    ):
        return 1.0
    if item is None:
        return max(0.9 * ramp(neighbour.cosine, 0.3, 0.8), asked)
    alike = max(ramp(neighbour.cosine, 0.35, 0.95), ramp(_dice(terms_of(item), terms_of(other)), 0.25, 1.0))
    return max(0.85 * alike * _kinship(item, other), asked)


def text_match(question: Question, lesson: Lesson, cosine: float) -> float:
    """How well a lesson's own words answer the question."""
    said = term_set("\n".join([lesson.text, *lesson.procedure])[:4000])
    item = question.item
    texts = (question.query, question.error, item.title or item.id if item else "")
    return max(0.9 * ramp(cosine, 0.3, 0.7), *(_asked_for(text, said) for text in texts))


def fit(question: Question, lesson: Lesson, example: Example, neighbour: Neighbour, close: float) -> Fit:
    item, other = question.item, neighbour.item
    if (
        item is None
        or other is None
        or item.key == other.key
        or lesson.kind == "shape"
        or not example.procedure
    ):
        return Fit(example, close)
    steps = "\n".join(example.procedure)
    swaps = _warranted(swaps_between(other, item, steps), lesson, example)
    if not swaps:
        return Fit(
            example, close * _unexplained_names(item, other, steps) * _foreign_ids(item, lesson, steps)
        )
    taken_out = term_set(" ".join(swap.old for swap in swaps.swaps))
    put_in = term_set(" ".join(swap.new for swap in swaps.swaps))
    rest, other_rest = terms_of(item) - put_in - taken_out, terms_of(other) - taken_out - put_in
    alike = ramp(_dice(rest, other_rest), 0.3, 1.0) ** 2 * _kinship(item, other)
    # The longer the procedure and the more that is swapped, the likelier that something else differs.
    alike *= len(rest) / (len(rest) + 0.1 * max(len(put_in) - 1, 0) + 1e-9) / (1 + len(steps) / 5000)
    adapted = functools.cache(swaps.apply)  # The marked steps are among the others.
    fitted = replace(
        example,
        text=example.text if example.text.startswith("Worked for:") else swaps.apply(example.text),
        procedure=tuple(map(adapted, example.procedure)),
        recovered=tuple(map(adapted, example.recovered)),
        matters=tuple(map(adapted, example.matters)),
    )
    nearness = max(_SAME_BUT_FOR_NAMES * alike, 0.6 * close)
    return Fit(fitted, nearness * _foreign_ids(item, lesson, "\n".join(fitted.procedure)), adapted=True)


def _warranted(swaps: Swaps, lesson: Lesson, example: Example) -> Swaps:
    """Several examples show which words are names: those that change from one to the next."""
    others = ["\n".join(each.procedure) for each in lesson.examples[:8] if each.item != example.item]

    def varies(swap_only: Swaps) -> bool:
        return any(not swap_only.used_in(other) for other in others)

    # One example cannot tell a small number that is a name from one that is a setting.
    return Swaps(
        tuple(
            swap
            for swap in swaps.swaps
            if varies(Swaps((swap,))) or (len(others) < 2 and not (swap.old.isdigit() and len(swap.old) < 3))
        )
    )


def _unexplained_names(item: Item, other: Item, steps: str) -> float:
    """Steps that name something that only the other item has are probably about that thing."""
    return 0.5 if (names_of(other) - names_of(item)).intersection(words(steps[:4000])) else 1.0


def _foreign_ids(item: Item, lesson: Lesson, steps: str) -> float:
    """A tool call on a record that this item never mentions is a call on someone else's record."""
    mentioned = f"{item.id} {item.title} {item.description}"
    foreign = any(id not in mentioned for id in _RECORD_ID.findall(steps))
    return 0.3 if foreign and len(lesson.examples) == 1 else 1.0


def _kinship(item: Item, other: Item) -> float:
    apart = item.category and other.category and item.category != other.category
    contrary = opposed(terms_of(item), terms_of(other)) or negations(item.title) != negations(other.title)
    return (0.6 if apart else 1.0) * (0.3 if contrary else 1.0)


def _asked_for(text: str, said: Set[str]) -> float:
    wanted = {term for term in term_set(text[:1000]) if not term.isdigit()}
    return 0.7 * ramp(len(wanted & said) / len(wanted), 0.3, 1.0) if wanted else 0.0


def _dice(first: Set[str], second: Set[str]) -> float:
    return 2 * len(first & second) / (len(first) + len(second)) if first and second else 0.0
