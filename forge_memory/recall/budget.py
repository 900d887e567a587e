"""Choose what a packet has room for, part by part, by worth per token."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from forge_memory.core.records import Packet, Requirement
from forge_memory.recall.text import Writer, how_to_fetch, parts_of, tokens_of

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
    writer, parts = Writer(whole.workflows, in_a_shell=in_a_shell), parts_of(whole)
    if writer.tokens(parts) > max_tokens:
        required = _requirements_within(whole.requirements, max_tokens, writer)
        forms = sorted(_forms(whole, worth), key=lambda each: -each.worth / each.tokens)
        # Many small parts may leave no room for one that is worth more than them all.
        best = sorted((each for each in forms if each.tokens < max_tokens), key=lambda each: -each.worth)[:1]
        fillings = (_filled(required, order, max_tokens, writer) for order in ([*best, *forms], forms))
        taken = max(fillings, key=lambda filling: sum(each.worth for each in filling.values()))
        parts = {field: [] for field in parts} | _parts(required, taken)
    shown = {each.id for each in parts["lessons"] if not each.omitted}
    served: dict[str, Any] = {**parts, "workflows": [e for e in whole.workflows if e.lesson in shown]}
    return replace(whole, text=writer.text(parts), tokens=writer.tokens(parts), **served)


def _filled(
    required: list[Requirement], forms: Sequence[_Form], max_tokens: int, writer: Writer
) -> dict[Key, _Form]:
    taken: dict[Key, _Form] = {}
    for form in forms:
        held = taken.get(form.key)
        if held and held.worth >= form.worth:
            continue
        if writer.tokens(_parts(required, taken | {form.key: form})) <= max_tokens:
            taken[form.key] = form
    return taken


def _parts(required: list[Requirement], taken: Mapping[Key, _Form]) -> dict[str, list[Any]]:
    parts: dict[str, list[Any]] = {"requirements": required}
    for key in sorted(taken):
        parts.setdefault(key[0], []).append(taken[key].part)
    return parts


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


def _requirements_within(
    requirements: Sequence[Requirement], max_tokens: int, writer: Writer
) -> list[Requirement]:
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
        if writer.tokens({"requirements": [*grown.values()]}) <= max_tokens:
            served = grown
    return [*served.values()]
