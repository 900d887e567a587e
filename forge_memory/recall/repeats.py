"""Leave out of a packet what earlier packets of its attempt have served."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import replace
from typing import Any

from forge_memory.core.records import Packet

Said = tuple[str, tuple[str, ...]]
"""What names a part, and the steps that it came with."""


def without_repeats(whole: Packet, earlier: Sequence[Packet], fit: Callable[[Packet], Packet]) -> Packet:
    """`fit` fills the budget. A part that was served without its steps comes whole or not at all."""
    if not earlier:
        return fit(whole)
    said = {each for packet in earlier for _, _, each in _parts(packet)}
    said |= {(name, ()) for name, _ in said}
    repeats = {each for _, _, each in _parts(whole)} & said
    while True:
        whole = _without(whole, {name for name, _ in repeats})
        packet = fit(whole)
        # Room that went to a part without its steps once more is better spent on the rest.
        if not (repeats := {each for _, _, each in _parts(packet)} & said):
            return packet


def _parts(packet: Packet) -> Iterator[tuple[str, Any, Said]]:
    """Each with its field. A pitfall that answers an error comes as a lesson, under the same id."""
    yield from (("lessons", each, (each.id, tuple(each.procedure))) for each in packet.lessons)
    yield from (("pitfalls", each, (each.id, tuple(each.way_out))) for each in packet.pitfalls)
    yield from (("requirements", each, (each.id, tuple(each.steps))) for each in packet.requirements)
    yield from (("workflows", each, (each.id, tuple(each.steps))) for each in packet.workflows)
    yield from (("notes", each, (each.id, ())) for each in packet.notes)
    yield from (("files", each, (f"file {each.path}", ())) for each in packet.files)
    yield from (("dead_ends", each, (f"dead end {each.action}", ())) for each in packet.dead_ends)


def _without(packet: Packet, names: Set[str]) -> Packet:
    # A workflow is shown in its lesson's place, so each goes with the other.
    pairs = ((each.id, each.lesson) for each in packet.workflows)
    going = {*names, *(name for pair in pairs if not names.isdisjoint(pair) for name in pair)}
    kept: dict[str, Any] = {field: [] for field, _, _ in _parts(packet)}
    for field, part, (name, _) in _parts(packet):
        if name not in going:
            kept[field].append(part)
    return replace(packet, **kept)
