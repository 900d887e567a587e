"""A lesson as it applies to one of its items, made from that item's best source."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby

from dream.lessons.finding import LONGEST_TEXT
from dream.lessons.procedures import joined
from dream.memos import memoized
from dream.model import Example, KeptStep, Lesson, Source
from dream.text.words import overlap, shorten, term_set, words
from dream.traces.steps import steps_in

_SHAPE_TEXT = "Another user's task passed with steps of this shape."
_SAMPLE = 30
"""A text is judged by how far it agrees with this many of its lesson's first."""


def examples_on(lesson: Lesson, item: str) -> list[Example]:
    """One for each environment in which the item taught it."""
    if item not in lesson.examples_made:
        found = {each.environment: each for each in lesson.examples if each.item == item}
        sources = [each for each in lesson.sources_on.get(item, ()) if each.name]
        if lesson.kind in ("procedure", "shape", "advice"):
            for source in sorted(sources, key=merit(lesson)):
                if not any(lesson.place(each) == lesson.place(source.environment) for each in found):
                    found[source.environment] = example_of(lesson, source)
        lesson.examples_made[item] = list(found.values())
    return lesson.examples_made[item]


def merit(lesson: Lesson) -> Callable[[Source], tuple[object, ...]]:
    """The best source sorts first: whole, verified, spelled as works, and short."""

    def key(source: Source) -> tuple[object, ...]:
        lacks = sum(all(each.key != key for each in source.steps) for key in lesson.needed)
        length = sum(len(each.text) for each in source.steps if not each.look) if source.spelling else 0
        return lacks, source.spelling in lesson.parted, -source.merit, length, source.order

    return key


def example_of(lesson: Lesson, source: Source) -> Example:
    steps = [each for each in source.steps if not each.look or each.key in lesson.needed + lesson.suspected]
    said = best_text(lesson, lesson.sources_on[source.item]) or lesson.shared_text
    procedure = entries(steps, source)
    texts = list(dict.fromkeys(each.text for each in steps))
    decisive = set(lesson.needed).union(*(each.lacked for each in (source, *lesson.sources[:_SAMPLE])))
    return Example(
        item=source.item,
        attempt=source.attempt,
        environment=source.environment,
        text=_SHAPE_TEXT if lesson.kind == "shape" else shorten(said, LONGEST_TEXT) or source.summary,
        procedure=procedure,
        recovered=_dropped(said, tuple(texts)) if said else (),
        matters=tuple(dict.fromkeys(s.text for s in steps if s.key in decisive)),
        abridged=source.abridged or len(steps) < len(source.steps),
        own_values=source.own_values,
        explored=source.explored,
        idle=source.idle,
    )


def entries(steps: Sequence[KeptStep], source: Source) -> tuple[str, ...]:
    """One for each action: exactly as it ran if whole, else its chosen statements."""
    scripts, sizes = dict(source.scripts), Counter(each.action for each in source.steps)
    found = []
    for action, group in groupby(steps, lambda each: each.action):
        chosen = list(group)
        found.append(
            scripts[action] if action in scripts and len(chosen) == sizes[action] else joined(chosen)
        )
    return tuple(found)


def best_text(lesson: Lesson, sources: Sequence[Source]) -> str:
    """Texts that agree with the others, name a step, and are the pass's own come first."""
    written = {text: source for source in reversed(sources[:_SAMPLE]) for text in source.texts}
    if len(written) < 2 or lesson.kind == "advice":
        return next(reversed(written), "")
    sample = [term_set(text) for source in lesson.sources[:_SAMPLE] for text in source.texts] or [frozenset()]

    def worth(text: str) -> float:
        programs = {word for each in written[text].steps if not each.look for word in words(each.text)[:1]}
        agreed = sum(overlap(term_set(text), other) for other in sample) / len(sample)
        names_a_step = not programs.isdisjoint(words(text))
        return agreed + (0.5 if names_a_step else 0) + (1 if written[text].first_hand else 0)

    return max(reversed(written), key=worth)


@memoized(8192)
def _dropped(text: str, steps: tuple[str, ...]) -> tuple[str, ...]:
    """The steps that the text does not speak of, by their program or by any word that is theirs alone."""
    said = term_set(text)
    found = [term_set(step[:2000]) for step in steps]
    holders = Counter(term for terms in found for term in terms)
    programs = (" ".join(each.operation.program for each in steps_in((step,))) for step in steps)
    return tuple(
        step
        for step, own, program in zip(steps, found, programs, strict=True)
        if not (term_set(program) & said or any(holders[term] == 1 for term in own & said))
    )
