"""Choose what a packet has room for, part by part, by worth per token."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from forge_memory.core.records import Packet, Requirement
from forge_memory.recall.text import how_to_fetch, tokens_of, written

_DEAD_END = 0.3
_WITHOUT_STEPS = 0.4
"""The share of its worth that a part keeps when its steps are left out."""

Key = tuple[str, int]
"""A field of the packet, and a position in it."""


class _Form(NamedTuple):
    key: Key
    part: Any
    worth: float
    tokens: int


def within_budget(
    whole: Packet, max_tokens: int, worth: Mapping[str, float], *, in_a_shell: bool = False
) -> Packet:
    """Each part is served whole, or without its steps, or not at all.

    `worth` is by a pitfall's or note's id, or a file's path, on the scale of a lesson's confidence.
    """
    write = partial(written, in_a_shell=in_a_shell)
    if (packet := write(whole)).tokens <= max_tokens:
        return packet
    base = _with_requirements(_packed(whole, {}), whole.requirements, max_tokens)
    whole = replace(whole, requirements=base.requirements)
    forms = sorted(_forms(whole, worth), key=lambda each: -each.worth / each.tokens)
    # Many small parts may leave no room for one that is worth more than them all.
    best = sorted((each for each in forms if each.tokens < max_tokens), key=lambda each: -each.worth)[:1]
    fillings = [_filled(whole, base, order, max_tokens, write) for order in ([*best, *forms], forms)]
    return max(fillings, key=lambda each: each[0])[1]


def _filled(
    whole: Packet, packet: Packet, forms: Sequence[_Form], max_tokens: int, write: Callable[[Packet], Packet]
) -> tuple[float, Packet]:
    taken: dict[Key, _Form] = {}
    for form in forms:
        held = taken.get(form.key)
        if held and held.worth >= form.worth:
            continue
        tried = write(replace(_packed(whole, taken | {form.key: form}), requirements=whole.requirements))
        if tried.tokens <= max_tokens:
            packet, taken[form.key] = tried, form
    return sum(each.worth for each in taken.values()), packet


def _packed(whole: Packet, taken: Mapping[Key, _Form]) -> Packet:
    def parts(field: str) -> list[Any]:
        return [form.part for key, form in sorted(taken.items()) if key[0] == field]

    shown = {each.id for each in parts("lessons") if not each.omitted}
    return Packet(
        id=whole.id,
        text="",
        tokens=0,
        lessons=parts("lessons"),
        dead_ends=parts("dead_ends"),
        pitfalls=parts("pitfalls"),
        notes=parts("notes"),
        files=parts("files"),
        workflows=[each for each in whole.workflows if each.lesson in shown],
    )


def _forms(whole: Packet, worth: Mapping[str, float]) -> Iterator[_Form]:
    def form(field: str, at: int, part: Any, value: float) -> _Form:
        return _Form((field, at), part, value, tokens_of(part, whole.workflows))

    still_needed = 1.0
    for at, lesson in enumerate(whole.lessons):
        # A later approach is of use only where those before it fail, and are seen to.
        value = still_needed * lesson.confidence
        still_needed *= (1 - lesson.confidence) / 2
        yield form("lessons", at, lesson, value)
        if lesson.procedure:
            brief = replace(lesson, procedure=[], recovered=[], matters=[], incomplete=[], omitted=True)
            yield form("lessons", at, brief, _WITHOUT_STEPS**2 * value)
    for at, pitfall in enumerate(whole.pitfalls):
        yield form("pitfalls", at, pitfall, worth[pitfall.id])
        if pitfall.way_out:
            yield form("pitfalls", at, replace(pitfall, way_out=[]), _WITHOUT_STEPS * worth[pitfall.id])
    yield from (form("dead_ends", at, each, _DEAD_END / (at + 1)) for at, each in enumerate(whole.dead_ends))
    yield from (form("notes", at, each, worth[each.id]) for at, each in enumerate(whole.notes))
    yield from (form("files", at, each, worth[each.path]) for at, each in enumerate(whole.files))


def _with_requirements(packet: Packet, requirements: Sequence[Requirement], max_tokens: int) -> Packet:
    """They come first. Every rule is said before any has its steps, so that a long one crowds out none."""
    said = [(at, replace(each, steps=[])) for at, each in enumerate(requirements) if each.taught]
    pointed = [
        (at, replace(each, text=f"{each.text} ({how_to_fetch(each.id)})"))
        for at, each in said
        if requirements[at].steps
    ]
    served: dict[int, Requirement] = {}
    for at, form in [*said, *pointed, *enumerate(requirements)]:
        grown = dict(sorted((served | {at: form}).items()))
        if (tried := written(replace(packet, requirements=[*grown.values()]))).tokens <= max_tokens:
            packet, served = tried, grown
    return packet
