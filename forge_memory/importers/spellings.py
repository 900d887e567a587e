"""Dates, booleans, numbers and field names as people spell them. Nothing ambiguous is guessed."""

import contextlib
import math
import re
import unicodedata
from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo
from typing import Any

from dateutil import parser, tz

from forge_memory.core import inputs
from forge_memory.core.errors import InvalidInputError

_NOTHING = {"", "null", "none", "nil", "n/a", "na", "#n/a", "nan", "-", "\\n"}
_BOOLEANS = {
    **dict.fromkeys(
        ["true", "t", "yes", "y", "1", "1.0", "on", "pass", "passed", "success", "resolved"], True
    ),
    **dict.fromkeys(
        ["false", "f", "no", "n", "0", "0.0", "off", "fail", "failed", "failure", "unresolved"], False
    ),
}
_EARLIEST_UNIX_TIME = 1e8
_LATEST_UNIX_TIME = 1e11


def is_nothing(value: object) -> bool:
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or (isinstance(value, str) and value.strip().lower() in _NOTHING)


def fields(value: object) -> dict[str, Any]:
    """A record, with `Valid From`, `valid-from` and `validFrom` all as `valid_from`."""
    if not isinstance(value, Mapping):
        raise InvalidInputError(f"A record must be a JSON object, not {inputs.shown(value)}.")
    found: dict[str, Any] = {}
    for key, each in value.items():
        name = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s-]+", "_", str(key).strip()).lower()
        if found.setdefault(name, each) is not each:
            raise InvalidInputError(f"The field {name!r} is given twice.")
    return found


def boolean(value: object, what: str) -> bool | None:
    if is_nothing(value):
        return None
    found = _BOOLEANS.get(keyword(value))
    if found is None:
        raise InvalidInputError(f"{what} must be true, false or null, not {inputs.shown(value)}.")
    return found


def keyword(value: object) -> str:
    """A word from a fixed list, such as a role, whatever its case, width and padding."""
    return unicodedata.normalize("NFKC", str(value)).strip(" \t\n.").lower()


def is_true(value: object) -> bool:
    return _BOOLEANS.get(keyword(value), False)


def number(value: object, what: str) -> float | None:
    if is_nothing(value):
        return None
    written = unicodedata.normalize("NFKC", str(value)).strip().replace("\u2212", "-")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", written):
        raise InvalidInputError(f"{what} is ambiguous: {written!r}. Write it without the comma.")
    with contextlib.suppress(ValueError):
        found = float(written.removesuffix("%").replace(",", "."))
        if math.isfinite(found):
            return found / 100 if written.endswith("%") else found
    raise InvalidInputError(f"{what} must be a number, not {written[:40]!r}.")


def moment(value: object, what: str) -> datetime | None:
    """Aware UTC. A time with no zone is UTC."""
    if is_nothing(value):
        return None
    written = str(value).strip()
    if re.fullmatch(r"\d+(\.\d+)?", written) and not re.fullmatch(r"(19|20)\d{6}(\d{6})?", written):
        return _unix_time(float(written), what)
    if not isinstance(value, str | int):
        return inputs.moment(value, what)
    with contextlib.suppress(InvalidInputError):
        return inputs.moment(written, what)
    return inputs.moment(_written_date(written, what) or written, what)


def _unix_time(count: float, what: str) -> datetime | None:
    if not _EARLIEST_UNIX_TIME <= count < 1e20:
        raise InvalidInputError(
            f"{what} is {count:g}, which is no likely Unix time. Use ISO 8601 (2026-04-12T18:30:00Z)."
        )
    while count >= _LATEST_UNIX_TIME:  # milli-, micro- or nanoseconds
        count /= 1000
    return inputs.moment(count, what)


def _written_date(written: str, what: str) -> datetime | None:
    def zone(name: str | None, offset: int | None) -> tzinfo | None:
        if name and offset is None:
            raise InvalidInputError(
                f"{what} has the zone {name!r}, which is ambiguous. Give an offset: -05:00."
            )
        return None if offset is None else tz.tzoffset(None, offset)

    # dateutil reads GMT+2 the POSIX way, as two hours behind.
    plain = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)| \([\w ]+\)$", " ", written[:100])
    year_first = bool(re.match(r"\d{4}", plain))
    try:
        # What differs between two readings with other defaults and another order was not in the text.
        one, other, swapped = (
            parser.parse(plain, default=default, dayfirst=day_first, tzinfos=zone)
            for default, day_first in (
                (datetime(2000, 1, 1, tzinfo=UTC), False),
                (datetime(2004, 3, 2, tzinfo=UTC), False),
                (datetime(2000, 1, 1, tzinfo=UTC), not year_first),
            )
        )
    except (ValueError, ArithmeticError) as error:
        for each in (error, error.__cause__):
            if isinstance(each, InvalidInputError):
                raise each from None
        return None
    if one != swapped and one == other:
        raise InvalidInputError(
            f"{what} is ambiguous: {written!r} may have the day or the month first. Write it as 2026-04-12."
        )
    return one if one == other else None
