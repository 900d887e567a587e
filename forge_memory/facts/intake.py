"""Check a statement's fields, and turn it into an entry for the log."""

import itertools
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal, Self, TypedDict

from dream.model import MASK, digest
from forge_memory.core import inputs, kinds, nested_inputs
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.fact_entries import UNDATED, Entry
from forge_memory.core.fact_records import Fact
from forge_memory.core.masking import is_secret_field
from forge_memory.core.retries import same_but_for_masks
from forge_memory.core.terms import fold, tidy
from forge_memory.core.values import Kind, Value, argument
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


def _labels(value: object, what: str) -> tuple[str, ...]:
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


def _label(value: object, what: str) -> str | None:
    name = inputs.optional_identifier(value, what)
    return name and inputs.text(name.strip(), what)


def _basis(value: object, what: str) -> str | None:
    basis = (_label(value, what) or "").lower() or None
    if basis and basis not in DEFAULT_RELIABILITY:
        raise InvalidInputError(f"basis must be observation, claim or inference, not {basis[:40]!r}.")
    return basis


def _value(value: object, _: str) -> str | None:
    if isinstance(value, date):
        value = value.isoformat()
    elif not isinstance(value, str | None):
        plain = nested_inputs.data(value, "value")
        value = plain if isinstance(plain, str) else json.dumps(plain, sort_keys=True, ensure_ascii=False)
        value = re.sub(r"^(-?\d+)\.0$", r"\1", value)
    return inputs.text(value, "value", inputs.LONGEST_TITLE).strip() or None


VALUE = Kind(_value, Any)
_LABEL = kinds.OPTIONAL_NAME._replace(clean=_label)
_LOWER_LABEL = _LABEL._replace(clean=lambda given, what: (_label(given, what) or "").lower() or None)
_LABELS = Kind(_labels, list[str] | None)


class Statement(Value):
    noun = "A fact"
    text: str = argument(kinds.TEXT)
    id: str | None = argument(kinds.OPTIONAL_NAME, None)
    key: str | None = argument(_LABEL, None, "Statements about the same thing share a key.")
    value: str | None = argument(VALUE, None)
    source: str | None = argument(_LABEL, None)
    basis: str | None = argument(Kind(_basis, Literal["observation", "claim", "inference"] | None), None)
    kind: str | None = argument(_LOWER_LABEL, None)
    importance: float | None = argument(kinds.FRACTION, None)
    confidence: float | None = argument(kinds.FRACTION, None)
    reliability: float | None = argument(kinds.FRACTION, None)
    at: datetime | None = argument(kinds.MOMENT, None)
    valid_from: datetime | None = argument(kinds.MOMENT, None)
    valid_until: datetime | None = argument(kinds.MOMENT, None)
    expires_at: datetime | None = argument(kinds.MOMENT, None)
    tags: tuple[str, ...] = argument(_LABELS, None)
    entities: tuple[str, ...] = argument(_LABELS, None)
    session: str | None = argument(_LABEL, None)
    agent: str | None = argument(_LABEL, None)

    def checked(self) -> Self:
        if self.valid_from and self.valid_until and self.valid_until <= self.valid_from:
            raise InvalidInputError(
                f"valid_until ({self.valid_until.isoformat()}) must come after "
                f"valid_from ({self.valid_from.isoformat()})."
            )
        if self.key and self.value and is_secret_field(self.key, self.value):
            return replace(self, text=self.text.replace(self.value, MASK), value=MASK)
        return self

    def fingerprint(self) -> str:
        return digest({name: str(value) for name, value in self._content().items() if value is not None})

    def entry(self) -> Entry:
        given: dict[str, Any] = self._content() | {"id": inputs.id_or_new(self.id, "F")}
        return worded(
            Entry(**given, fingerprint=self.fingerprint(), basis_given=self.basis is not None, strict=True)
        )

    def _content(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FIELDS} | {
            "id": "",
            "at": self.at or UNDATED,
            "basis": self.basis or "claim",
        }


FIELDS = tuple(Statement.arguments)


def statement(given: object) -> Entry:
    return Statement.of(given).entry()


def batch(facts: object, _: str) -> tuple[Statement, ...]:
    if isinstance(facts, str | bytes | Mapping) or not isinstance(facts, Iterable):
        raise InvalidInputError('facts must be a list of mappings such as {"text": ...}.')
    statements = []
    for number, given in enumerate(facts):
        if number == LARGEST_BATCH:
            raise InvalidInputError(f"A batch can hold {LARGEST_BATCH:,} facts. Send it in parts.")
        try:
            statements.append(Statement.of(given))
        except InvalidInputError as error:
            raise InvalidInputError(f"facts[{number}]: {error} Nothing was stored.") from None
    return tuple(statements)


def is_same(stored: Entry, given: Entry) -> bool:
    """Whether it is a retry, though the masks may have changed since. What it leaves out is not compared."""
    if stored.fingerprint == given.fingerprint:
        return True
    said = [name for name in FIELDS if getattr(given, name) != getattr(Entry(id=given.id), name)]
    before, now = ({name: getattr(each, name) for name in said} for each in (stored, given))
    return MASK in f"{before}{now}" and same_but_for_masks(before, now, _cleaned)


def _cleaned(fields: dict[str, Any]) -> dict[str, Any]:
    clean = Statement.of(fields)
    return {name: getattr(clean, name) for name in fields}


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


def refusal(entry: Entry, user: str | None) -> Fact | None:
    """What noise comes back as."""
    return unstored(entry, user, "rejected", reason) if (reason := noise(entry)) else None


def unstored(entry: Entry, user: str | None, state: str, reason: str) -> Fact:
    times: dict[str, Any] = dict.fromkeys(("created_at", "updated_at", "affirmed_at"), datetime.now(UTC))
    return Fact(id="", text=entry.text, state=state, reason=reason, user=user, **times)


def require_past(entry: Entry, now: datetime) -> None:
    if entry.at > now + CLOCK_SKEW:
        raise InvalidInputError(
            f"at ({entry.at.isoformat()}) is in the future, for {entry.text[:40]!r}. It says when a fact was "
            "learned: use valid_from for when it will hold, or check the clock."
        )
