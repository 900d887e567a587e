"""An argument as JSON. It is for the server to say whether it is a good one."""

import numbers
import uuid
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from forge_memory.core import inputs, nested_inputs
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.masking import mask_own

# The server keeps only the two ends of a long text, and less of each than this.
_KEPT_OF_EACH_END = inputs.LONGEST_ACTION
# The server does not have this process's maskers. Actions and environments come already masked.
_PROSE = {"text", "value", "output", "title", "description", "category", "query", "error", "reason", "source"}


def plain(value: Any, what: str) -> Any:
    return _plain(value, what, what, 0, nested_inputs.SizeBudget(what))


def _plain(value: Any, what: str, field: str, depth: int, room: nested_inputs.SizeBudget) -> Any:
    if depth > 2 * inputs.DEEPEST_NESTING:
        raise InvalidInputError(f"{what} is nested more than {inputs.DEEPEST_NESTING} deep.")
    room.count(1)
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        is_long = len(value) > 2 * _KEPT_OF_EACH_END
        kept = room.take(value[:_KEPT_OF_EACH_END] + value[-_KEPT_OF_EACH_END:] if is_long else value)
        return mask_own(kept) if field in _PROSE else kept
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, numbers.Real):
        return nested_inputs.data(int(value), what) if isinstance(value, numbers.Integral) else float(value)
    if isinstance(value, date | uuid.UUID):
        return value.isoformat() if isinstance(value, date) else str(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(each, what, str(key), depth + 1, room) for key, each in value.items()}
    if isinstance(value, Iterable):
        return [_plain(each, what, field, depth + 1, room) for each in value]
    if str(value) in ("True", "False"):  # numpy's.
        return bool(value)
    raise InvalidInputError(f"{what} must be text, a number or a time, not {type(value).__name__}.")
