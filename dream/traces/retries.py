"""Tell a try that a later one replaced, and a pass that did nothing."""

import re
from collections.abc import Sequence

from dream.actions.effects import own_name_of
from dream.actions.operation import Operation
from dream.model import Item
from dream.patterns import regex

_OVERWRITES = regex(r"(?:set|update|write|put)(?![a-z])")
_PAYLOAD = regex(r"(?:new_?)?(?:value|contents?|text|body)", re.IGNORECASE)
_ORDER = regex(
    r"(?:^|[.?!,:;] |\b(?:and|then|so|please|you|otherwise|need to|want to) )"
    r"(?:add|archive|assign|book|cancel|change|close|create|delete|disable|enable|fix|forward|install|make"
    r"|mark|move|plot|reassign|refund|remove|rename|reply|reschedule|restart|schedule|send|set|update)\s",
    re.IGNORECASE,
)
_NOTHING_FOUND = regex(r"\s*(?:\[\s*\]|\{\s*\}|null|None|No (?:\w+ ){0,3}found\.?|No results\.?)\s*")


def replaces(later: Operation, earlier: Operation) -> bool:
    """Whether it overwrites all that the operation just before it did."""
    if later.is_call:
        target = _target(later) if later.program == earlier.program else None
        return target is not None and target == _target(earlier)
    return bool(earlier.effect) and later.effect[:1] == ((">", False),) and later.writes == earlier.writes


def did_nothing(item: Item, acts: Sequence[object], last_output: str) -> bool:
    """It only looked, and that was not the job: there was nothing to act on this time."""
    return not acts and (found_nothing(last_output) or bool(_ORDER.search(item.title)))


def found_nothing(output: str) -> bool:
    return bool(_NOTHING_FOUND.fullmatch(output))


def _target(call: Operation) -> list[tuple[str, str]] | None:
    """Its arguments but for what it stores. None unless it is known to overwrite."""
    rest = [(v.name, call.text[v.start : v.end]) for v in call.values if not _PAYLOAD.fullmatch(v.name)]
    return rest if _OVERWRITES.match(own_name_of(call.program)) and 0 < len(rest) < len(call.values) else None
