"""The limits on what a caller hands over, and the checking, masking and cutting of simple values."""

import json
import numbers
import re
import uuid
from collections.abc import Mapping
from datetime import UTC, date, datetime
from typing import Any

from dream.model import CUT, MASK, environment_of
from forge_memory.core.decoding import to_text
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.masking import is_secret_field, mask

LONGEST_ID = 500
LONGEST_TITLE = 2_000
LONGEST_TEXT = 20_000
LONGEST_ACTION = 100_000
LONGEST_STEP_OUTPUT = 4_000
MOST_ACTIONS = 5_000
MOST_KEYS = 200
DEEPEST_NESTING = 50
MOST_VALUES = 2_000_000
MOST_CHARACTERS = 64_000_000
MOST_DIGITS = 4_300

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_ANSI = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_SECRET_MARGIN = 5_000
_TOO_LARGE = 10**MOST_DIGITS
_LARGEST_COUNT = 10**15


def storable(text: str) -> str:
    """Postgres can hold neither NUL nor half of a surrogate pair."""
    return text if text.isascii() and "\x00" not in text else _UNSTORABLE.sub("\ufffd", text)


def text(value: object, what: str, longest: int = LONGEST_TEXT) -> str:
    """Masked, and if too long cut in the middle, with a mark: errors are often at the end."""
    if value is None:
        return ""
    if isinstance(value, bytes):
        enough = 4 * (longest + 2 * _SECRET_MARGIN)
        value = value if len(value) <= 2 * enough else value[:enough] + value[-enough:]
        value = to_text(value)
    if not isinstance(value, str):
        raise InvalidInputError(f"{what} must be text, not {type(value).__name__}.")
    if not value:
        return ""
    half = longest // 2
    cut = len(value) > longest + 2 * _SECRET_MARGIN
    if cut:
        # Masking comes before the cut, which could otherwise leave half a secret unrecognised.
        value = f"{value[: half + _SECRET_MARGIN]}\n{value[-half - _SECRET_MARGIN :]}"
    clean = mask(storable(value))
    if cut or len(clean) > longest:
        kept = min(half - len(CUT), len(clean) // 2)
        # The mark may land where a secret would stand. Cleaning the result again must change nothing.
        while len(ends := mask(f"{clean[:kept]} {CUT} {clean[-kept:]}")) > longest and kept > 1:
            kept = kept * 9 // 10
        return ends
    return clean


def required_text(value: object, what: str) -> str:
    given = text(value, what)
    if not given.strip():
        raise InvalidInputError(f"{what} is empty. Give some text.")
    return given


def output(value: object, what: str = "output", longest: int = LONGEST_TEXT) -> str:
    """Without a terminal's colours."""
    given = text(value, what, longest)
    if "\x1b" not in given:
        return given
    # Colours can hide a secret from the patterns. Where they hide none, the cut counts them, as it must for
    # a stored write to keep its fingerprint.
    whole = to_text(value) if isinstance(value, bytes) else str(value)
    ends = whole if len(whole) <= 2 * LONGEST_ACTION else whole[:LONGEST_ACTION] + whole[-LONGEST_ACTION:]
    plain = text(_colourless(ends), what, longest)
    return plain if MASK in plain else _colourless(given)


def _colourless(coloured: str) -> str:
    plain = _ANSI.sub("", coloured)
    # Taking one sequence out can join the halves of another.
    return plain.replace("\x1b", "\ufffd") if _ANSI.search(plain) else plain


def identifier(value: object, what: str) -> str:
    if isinstance(value, numbers.Integral | uuid.UUID) and not isinstance(value, bool):
        value = printed(value, what)
    if not isinstance(value, str) or not value or value.isspace():
        raise InvalidInputError(f"{what} must be text that is not empty, not {shown(value)}.")
    if len(value) > LONGEST_ID or _UNSTORABLE.search(value):
        raise InvalidInputError(
            f"{what} must have at most {LONGEST_ID} characters, and no NUL or lone surrogate."
        )
    return value


def optional_identifier(value: object, what: str) -> str | None:
    return None if value is None else identifier(value, what)


def id_or_new(value: object, prefix: str) -> str:
    return f"{prefix}-{uuid.uuid4().hex[:20]}" if value is None else identifier(value, "id")


def key_values(value: object, what: str = "environment") -> dict[str, str]:
    """An environment or a run's labels: names, each with a text."""
    if value is None:
        return {}
    if not isinstance(value, Mapping) or len(value) > MOST_KEYS:
        raise InvalidInputError(
            f'{what} must be a mapping of at most {MOST_KEYS} facts, such as {{"os": "linux"}}.'
        )
    found = {}
    for key, given in value.items():
        name = identifier(key, f"A key of {what}")
        if isinstance(given, int | float):
            given = json.dumps(bounded_integer(given, what) if isinstance(given, int) else given)
        if given is not None:
            clean = text(given, f"{what}[{name!r}]", LONGEST_TITLE)
            found[name] = MASK if is_secret_field(name, clean) else clean
    return found


def environment(value: object) -> str:
    return environment_of(key_values(value))


def flag(value: object, what: str) -> bool | None:
    if value is None:
        return None
    # 0, 1 and numpy's booleans are plain enough. "false" is not: it is truthy.
    number = python_scalar(value)
    is_number = isinstance(number, numbers.Number)
    if not is_number or number not in (0, 1):
        raise InvalidInputError(f"{what} must be True, False or None, not {shown(value)}.")
    return bool(number)


def python_scalar(value: Any) -> Any:
    """Python's own value for a scalar of numpy, whose booleans are neither a `bool` nor a number."""
    return value.item() if getattr(value, "shape", None) == () and hasattr(value, "item") else value


def fraction(value: object, what: str) -> float | None:
    if value is None:
        return None
    if not isinstance(value, numbers.Real) or value < 0 or not value <= 1:
        raise InvalidInputError(f"{what} must be a number from 0 to 1, not {shown(value)}.")
    return float(value)


def count(value: object, what: str) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < 0:
        raise InvalidInputError(f"{what} must be a whole number, 0 or more, not {shown(value)}.")
    return min(int(value), _LARGEST_COUNT)  # As good as no limit, and within what Postgres and floats hold.


def moment(value: object, what: str) -> datetime | None:
    """Aware UTC, from a datetime, a date, ISO 8601 text or Unix seconds. A time with no zone is UTC."""
    if value is None:
        return None
    try:
        if isinstance(value, str):
            value = datetime.fromisoformat(value.strip().removesuffix(" UTC"))
        elif isinstance(value, numbers.Real) and not isinstance(value, bool):
            value = datetime.fromtimestamp(float(value), UTC)
        elif isinstance(value, date) and not isinstance(value, datetime):
            value = datetime(value.year, value.month, value.day, tzinfo=UTC)
        if isinstance(value, datetime):
            return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError):
        pass
    raise InvalidInputError(
        f"{what} is not a time: {shown(value)}. Use ISO 8601 (2026-04-12T18:30:00Z) or Unix seconds."
    )


def bounded_integer(number: int, what: str) -> int:
    if not -_TOO_LARGE < number < _TOO_LARGE:
        raise InvalidInputError(f"{what} has a number of more than {MOST_DIGITS:,} digits. Give it as text.")
    return number


def printed(value: object, what: str) -> str:
    try:
        return value if isinstance(value, str) else str(value)
    except (RecursionError, ValueError):
        raise InvalidInputError(
            f"{what} holds a {type(value).__name__} too deep or large to write."
        ) from None


def shown(value: object) -> str:
    """The start of a wrong value, for an error. All of it may be too large or too deep to write."""
    if isinstance(value, bytes | list | tuple | set | frozenset | Mapping):
        return f"a {type(value).__name__}"
    if isinstance(value, int) and abs(value) >= _TOO_LARGE:
        return "a huge number"
    return repr(str(value)[:40])
