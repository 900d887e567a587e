"""Dates and times as people and programs write them. Nothing ambiguous is guessed."""

import contextlib
import re
from datetime import UTC, datetime, tzinfo

from dateutil import parser, tz

from forge_memory.core import inputs
from forge_memory.core.errors import InvalidInputError

_EARLIEST_UNIX_TIME = 1e8
_LATEST_UNIX_TIME = 1e11


def moment(value: object, what: str) -> datetime | None:
    """Aware UTC. A time with no zone is UTC."""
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
