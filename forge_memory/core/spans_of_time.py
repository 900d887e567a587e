"""Find a span of time in English words, such as "last night" or "since Monday", in the speaker's zone."""

import calendar
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

_Bounds = tuple[datetime, datetime | None]
_DAY = timedelta(days=1)
_DUSK, _NOON = timedelta(hours=18), timedelta(hours=12)
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_SHORT_WEEKDAYS = r"mon|tues?|weds?|thu(?:rs?)?|fri|(?<!the )(?:sat|sun)"
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_COUNTED = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
NUMBERS = {word: n for n, word in enumerate(_COUNTED, 1)} | {"couple": 2, "few": 3, "several": 5}
NUMBERS |= {"a": 1, "an": 1, "fourteen": 14, "twenty": 20, "thirty": 30}
_UNITS = {
    "min": "minutes",
    "h": "hours",
    "d": "days",
    "n": "days",
    "w": "weeks",
    "mo": "months",
    "y": "years",
}
_LONG_UNITS = ("weeks", "months", "years")
NUMBER = rf"(?:a )?(?P<n>\d{{1,4}}|{'|'.join(NUMBERS)})(?: of)?"
_UNIT = r"(?P<unit>min(?:ute)?s?|h(?:ours?|rs?)?|d(?:ays?)?|nights?|w(?:eeks?)?|months?|y(?:ears?)?)"
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DATE, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?:,? (?P<year>\d{4}))?"
_NIGHT = r"(?P<night> night| evening)?"


class Span(NamedTuple):
    since: datetime | None
    until: datetime | None
    words: str
    """As they stand in the text."""


def number_in(found: re.Match[str]) -> int:
    given = (found["n"] or "1").lower()
    return NUMBERS.get(given) or int(given)


def _midnight(at: datetime) -> datetime:
    return at.replace(hour=0, minute=0, second=0, microsecond=0)


def _day(at: datetime, is_night: object = False) -> _Bounds:
    """A night runs from the evening of its day until the next noon."""
    start = _midnight(at)
    return (start + _DUSK, start + _DAY + _NOON) if is_night else (start, start + _DAY)


def _unit(found: re.Match[str]) -> str:
    return next(unit for start, unit in _UNITS.items() if found["unit"].lower().startswith(start))


def _back(now: datetime, unit: str, count: int) -> datetime:
    return now - relativedelta(**{unit: count})  # type: ignore[arg-type]


def _calendar(now: datetime, unit: str, back: int) -> _Bounds:
    """Weeks begin on Monday."""
    today = _midnight(now)
    starts = {"weeks": today - now.weekday() * _DAY, "months": today.replace(day=1)}
    start = starts.get(unit, today.replace(month=1, day=1))
    return _back(start, unit, back), _back(start, unit, back - 1) if back else None


def _ago(found: re.Match[str], now: datetime) -> _Bounds:
    then = _back(now, _unit(found), number_in(found))
    if _unit(found) == "days":
        return _day(then, found["unit"].lower().startswith("n"))
    return _calendar(now, _unit(found), number_in(found)) if _unit(found) in _LONG_UNITS else (then, None)


def _weekday(found: re.Match[str], now: datetime) -> _Bounds:
    back = (now.weekday() - [day[:3] for day in WEEKDAYS].index(found["name"].lower()[:3])) % 7
    is_past = found["last"] or (found["night"] and now - _midnight(now) < _DUSK)
    return _day(now - (back or (7 if is_past else 0)) * _DAY, found["night"])


def _date(found: re.Match[str], now: datetime) -> _Bounds:
    parts = found.groupdict()
    month = _MONTHS.index(found["month"].lower()[:3]) + 1
    start = _midnight(now).replace(int(parts["year"] or now.year), month, int(parts.get("day") or 1))
    if start > now and not parts["year"]:
        start = _back(start, "years", 1)
    days = 1 if parts.get("day") else calendar.monthrange(start.year, month)[1]
    return start, start + days * _DAY


def _day_of_a_month(found: re.Match[str], now: datetime) -> _Bounds:
    day = int(found["day"])
    return _day(_back(now.replace(day=1), "months", int(day > now.day)).replace(day=day))


def _iso(found: re.Match[str], now: datetime) -> _Bounds:
    at = datetime.fromisoformat(found["iso"].upper())
    at = at if at.tzinfo else at.replace(tzinfo=now.tzinfo)
    return (at, None) if found["time"] else _day(at)


def _weekend(found: re.Match[str], now: datetime) -> _Bounds:
    back = (now.weekday() - 5) % 7
    saturday = _midnight(now) - (back + 7 * (back < 2 and found[0].lower().startswith("last"))) * _DAY
    return saturday, saturday + 2 * _DAY


# Where two begin at the same word, the earlier in this list is meant.
_FORMS: list[tuple[str, Callable[[re.Match[str], datetime], _Bounds]]] = [
    (r"(?P<iso>\d{4}-\d\d-\d\d(?P<time>[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?)", _iso),
    (rf"(?:the )?{_DATE} (?:of )?{_MONTH}{_YEAR}", _date),
    (rf"{_MONTH} (?:the )?{_DATE}{_YEAR}", _date),
    (rf"(?:(?<=in )|(?<=since )|(?<=during )){_MONTH}{_YEAR}", _date),
    (r"(?:the )?day before yesterday", lambda _, now: _day(now - 2 * _DAY)),
    (r"(?:the )?night before last", lambda _, now: _day(now - 2 * _DAY, True)),
    (r"(?:the )?week before last", lambda _, now: _calendar(now, "weeks", 2)),
    (r"tonight", lambda _, now: _day(now - _DUSK, True)),
    (r"last night|overnight|yesterday (?:night|evening)", lambda _, now: _day(now - _DAY, True)),
    (r"yesterday", lambda _, now: _day(now - _DAY)),
    (r"today|this (?:morning|afternoon|evening)", lambda _, now: (_midnight(now), None)),
    (r"(?:the |this |last )weekend", _weekend),
    (rf"(?P<last>last )?(?P<name>{'|'.join(WEEKDAYS)}|{_SHORT_WEEKDAYS}){_NIGHT}", _weekday),
    (r"the (?P<day>\d\d?)(?:st|nd|rd|th)(?! (?:run|night|attempt|try|time))", _day_of_a_month),
    (rf"{NUMBER} ?{_UNIT} (?:ago|back)", _ago),
    (r"(?:this|the current) (?P<unit>week|month|year)", lambda m, now: _calendar(now, _unit(m), 0)),
    (r"(?:last|(?:the )?previous) (?P<unit>week|month|year)", lambda m, now: _calendar(now, _unit(m), 1)),
    (r"(?:the )?(?:last|past) fortnight", lambda _, now: (now - 14 * _DAY, None)),
    (
        rf"(?:(?:the |this |these )?(?:last|past|previous(?! night\b)) |^(?=\d))(?:{NUMBER} ?)?{_UNIT}",
        lambda m, now: (_back(now, _unit(m), number_in(m)), None),
    ),
]
_PATTERNS = [(re.compile(rf"(?<![\w-])(?:{form})(?![\w-])", re.I), read) for form, read in _FORMS]
_LEAD = re.compile(r"\b(since|after|from|starting|between|before|until|till|up to|prior to) +$", re.I)
_JOINT = re.compile(r" *(?:and|to|until|till|through|-|–) *", re.I)


def spans_in(text: str, now: datetime) -> list[Span]:
    """In the order of the text. `now` carries the speaker's time zone."""
    spans: list[Span] = []
    found = _found(text, now)
    while found:
        (start, end, (since, until)), *found = found
        lead = _LEAD.search(text, 0, start)
        word, words = (lead[1].lower(), text[lead.start() : end]) if lead else ("", text[start:end])
        if lead and word in ("from", "between") and found and _JOINT.fullmatch(text[end : found[0][0]]):
            (_, end, (_, until)), *found = found
            spans.append(Span(since, until, text[lead.start() : end]))
        elif word in ("since", "starting", "after"):
            spans.append(Span((until or since) if word == "after" else since, None, words))
        elif word in ("before", "prior to", "until", "till", "up to"):
            spans.append(Span(None, since if word in ("before", "prior to") else until, words))
        else:
            spans.append(Span(since, until, text[start:end]))
    return spans


def _found(text: str, now: datetime) -> list[tuple[int, int, _Bounds]]:
    matches = [(match, read) for pattern, read in _PATTERNS for match in pattern.finditer(text)]
    found: list[tuple[int, int, _Bounds]] = []
    for match, read in sorted(matches, key=lambda each: each[0].start()):
        if not found or match.start() >= found[-1][1]:
            try:
                found.append((*match.span(), read(match, now)))
            except (ValueError, OverflowError):
                continue  # Such as 31 February, which is no time.
    return found
