"""Check a statement's fields, and turn it into an entry for the log."""

import itertools
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import TypedDict

from dream.model import MASK, digest
from forge_memory.core import inputs, nested_inputs
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.fact_entries import UNDATED, Entry
from forge_memory.core.masking import names_a_secret
from forge_memory.core.terms import fold, tidy
from forge_memory.facts.beliefs.evidence import DEFAULT_RELIABILITY
from forge_memory.facts.english import wording
from forge_memory.facts.english.values import content, tokens

Moment = datetime | date | str | float

LARGEST_BATCH = 10_000
MOST_LABELS = 100
_MOST_LABELS_DRAWN = 100 * MOST_LABELS
CLOCK_SKEW = timedelta(minutes=5)


class Fields(TypedDict, total=False):
    """What may be said about a statement, besides its text."""

    id: str | None
    key: str | None
    value: object
    source: str | None
    basis: str | None
    kind: str | None
    importance: float | None
    confidence: float | None
    reliability: float | None
    at: Moment | None
    valid_from: Moment | None
    valid_until: Moment | None
    expires_at: Moment | None
    tags: Iterable[str] | None
    entities: Iterable[str] | None
    session: str | None
    agent: str | None


FIELDS = ("text", *Fields.__annotations__)


def statement(given: object) -> Entry:
    if not isinstance(given, Mapping):
        raise InvalidInputError(
            f'A fact must be a mapping such as {{"text": ...}}, not {type(given).__name__}.'
        )
    if unknown := sorted(map(str, given.keys() - FIELDS)):
        raise InvalidInputError(f"A fact has no field {unknown[0]!r}. Known: {', '.join(FIELDS)}.")
    text, key, value = (
        inputs.text(given.get("text"), "text"),
        _name(given, "key"),
        _value(given.get("value")),
    )
    if key and value and names_a_secret(key):
        text, value = text.replace(value, MASK), MASK
    basis = (_name(given, "basis") or "claim").lower()
    if basis not in DEFAULT_RELIABILITY:
        raise InvalidInputError(f"basis must be observation, claim or inference, not {basis[:40]!r}.")
    entry = Entry(
        id="",
        text=text,
        key=key,
        value=value,
        basis=basis,
        kind=(_name(given, "kind") or "").lower() or None,
        source=_name(given, "source"),
        session=_name(given, "session"),
        agent=_name(given, "agent"),
        importance=inputs.fraction(given.get("importance"), "importance"),
        confidence=inputs.fraction(given.get("confidence"), "confidence"),
        reliability=inputs.fraction(given.get("reliability"), "reliability"),
        at=inputs.moment(given.get("at"), "at") or UNDATED,
        valid_from=inputs.moment(given.get("valid_from"), "valid_from"),
        valid_until=inputs.moment(given.get("valid_until"), "valid_until"),
        expires_at=inputs.moment(given.get("expires_at"), "expires_at"),
        tags=labels(given.get("tags"), "tags"),
        entities=labels(given.get("entities"), "entities"),
    )
    if entry.valid_from and entry.valid_until and entry.valid_until <= entry.valid_from:
        raise InvalidInputError(
            f"valid_until ({entry.valid_until.isoformat()}) must come after "
            f"valid_from ({entry.valid_from.isoformat()})."
        )
    stated = {name: str(getattr(entry, name)) for name in FIELDS if getattr(entry, name) is not None}
    return worded(replace(entry, id=inputs.id_or_new(given.get("id"), "F"), fingerprint=digest(stated)))


def worded(entry: Entry) -> Entry:
    """The entry with what its own text says, and the thread that it has unless it joins another."""
    reading = wording.read(entry.text)
    frame = reading.frame
    named = content(tokens(entry.value or ""))
    return replace(
        entry,
        normalized=tidy(entry.text),
        thread=digest("key", fold(entry.key)) if entry.key else digest("statement", entry.id),
        act=reading.act,
        hedged=reading.hedged,
        negated=bool(frame and frame.negated and named <= frame.words),
        gist=wording.gist_digest(reading),
        asserted=tuple(sorted(reading.asserted)),
        unkeyed=entry.key is None,
    )


def noise(entry: Entry) -> str | None:
    """With a key, even "no" is an answer."""
    if not entry.normalized:
        return "it is empty"
    return None if entry.key else wording.noise(entry.text)


def require_past(entry: Entry, now: datetime) -> None:
    if entry.at > now + CLOCK_SKEW:
        raise InvalidInputError(
            f"at ({entry.at.isoformat()}) is in the future, for {entry.text[:40]!r}. It says when a fact was "
            "learned: use valid_from for when it will hold, or check the clock."
        )


def labels(value: object, what: str) -> tuple[str, ...]:
    given = () if value is None else [value] if isinstance(value, str) else value
    if isinstance(given, Mapping | bytes) or not isinstance(given, Iterable):
        raise InvalidInputError(f"{what} must be a list of names, not {type(value).__name__}.")
    drawn = list(itertools.islice(given, _MOST_LABELS_DRAWN + 1))
    if len(drawn) > _MOST_LABELS_DRAWN:
        raise InvalidInputError(
            f"A fact can have at most {MOST_LABELS} {what}, not over {_MOST_LABELS_DRAWN:,}."
        )
    found = tuple(dict.fromkeys(inputs.identifier(each, f"Each of {what}").strip() for each in drawn))
    if len(found) > MOST_LABELS:
        raise InvalidInputError(f"A fact can have at most {MOST_LABELS} {what}, not {len(found)}.")
    return found


def _name(given: Mapping[str, object], field: str) -> str | None:
    name = inputs.optional_identifier(given.get(field), field)
    return name and inputs.text(name.strip(), field)


def _value(value: object) -> str | None:
    if isinstance(value, date):
        value = value.isoformat()
    elif not isinstance(value, str | None):
        plain = nested_inputs.data(value, "value")
        value = plain if isinstance(plain, str) else json.dumps(plain, sort_keys=True, ensure_ascii=False)
        value = re.sub(r"^(-?\d+)\.0$", r"\1", value)
    return inputs.text(value, "value", inputs.LONGEST_TITLE).strip() or None
