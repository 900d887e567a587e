"""Say why a packet came out empty. Only the recall itself knows what it passed over."""

from collections.abc import Sequence

from dream.model import GONE, Lesson
from forge_memory.core.plurals import counted
from forge_memory.core.records import Packet
from forge_memory.recall.offers import Offer
from forge_memory.recall.text import written


def why_empty(
    whole: Packet, known: Sequence[Lesson], weighed: Sequence[Offer], limit: int, max_tokens: int
) -> str:
    """`whole` is the packet before its budget. The reason quotes no lesson, so no erasure has to reach it."""
    if needed := written(whole).tokens:
        return f"what applied takes {needed} tokens, and no part of it fitted the budget of {max_tokens}"
    if weighed and not limit:
        return "it was asked for no lessons (limit=0)"
    if weighed:
        best = max(each.confidence for each in weighed)
        return (
            f"{counted(len(weighed), 'lessons')} came near, but had been replaced here or had too small a "
            f"chance to pass ({best:.0%} at best)"
        )
    standing = [each for each in known if each.state not in GONE]
    if not standing:
        return "nothing had been learned on this task or on any like it"
    stopped = sum(each.state in ("retired", "held") for each in standing)
    found = f"the nearest tasks had {counted(len(standing), 'lessons')}, and none fitted this task here"
    return f"{found} ({stopped} retired or held)" if stopped else found
