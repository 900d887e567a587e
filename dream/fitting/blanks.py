"""The values that belong to another task, and are served as a placeholder."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from dream.actions.operation import Value
from dream.model import PLACEHOLDER
from dream.patterns import regex
from dream.text.words import is_unspaced

_RECORD_KEY = regex(r"(?:^|[_.-])(?:ids?|uuid|guid|ref|number)$|[a-z]I[dD]s?$", re.ASCII)
_ADDRESS = regex(
    r"(?<![\w.+-])(?!git@)[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)*\.(?!service|socket|timer|target)[a-z]{2,}\b"
)
_RECORD = regex(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")
_IN_A_URL = regex(r"(?<=[a-z]s/)\d{3,}(?=[/?]|$)")
"""As in `/orders/55123/refund`."""
_SERIAL = regex(r"(?:#|#?[A-Z]{1,5}[-_]?|[a-z]+_[a-z_]*)\d{4,}|\d{6,}")
"""As `A-1001`, `#W2378156` and `ann_lee_4821`."""
_BY_ID = regex(r"""(?:\b(?i:id)|_(?i:id)|[a-z]I[dD])\s*(?:=|(?i:in)\s*\()\s*[\d'"\\]""")
DATE = regex(r"\d{4}-\d\d-\d\d")

Blank = tuple[int, int, str]
"""Where a placeholder goes, and as what."""


@dataclass(frozen=True, kw_only=True)
class Owners:
    """What tells whose a value is."""

    theirs: str
    """The text of the task that the steps ran for."""
    ours: str
    own_values: Sequence[str]
    settled_in: Sequence[str]
    """The steps of enough other tasks that a value in them all belongs to the place, and to no task."""

    def blanks(self, step: str, value: Value, *, has_name: bool) -> Iterator[Blank]:
        """With `has_name`, the value holds a name in which the two tasks differ."""
        said = step[value.start : value.end]
        if not said or said == PLACEHOLDER or mentions(self.ours.lower(), said.lower()):
            return
        is_datum = value.kind in ("field", "number")
        if _is_record_id(said, value) or (has_name and is_datum) or self._is_theirs(said, value):
            yield blank(value)
        else:
            for found in _IN_A_URL.finditer(said) if is_datum else records_in(said):
                if not (mentions(self.ours, found[0]) or self._is_settled(found[0])):
                    yield value.start + found.start(), value.start + found.end(), PLACEHOLDER

    def _is_theirs(self, said: str, value: Value) -> bool:
        is_given = value.kind == "field" and (
            mentions(self.theirs.lower(), said.lower())
            or any(each.search(said) for each in (DATE, _ADDRESS, _RECORD))
            or may_name_a_record(said, value)
        )
        return (is_given or said in self.own_values) and not self._is_settled(said)

    def _is_settled(self, said: str) -> bool:
        return bool(self.settled_in) and all(said in steps for steps in self.settled_in)


def blank(value: Value) -> Blank:
    """A call's arguments must still be JSON."""
    is_bare = value.kind == "number" and value.name != "literal"
    return value.start, value.end, f'"{PLACEHOLDER}"' if is_bare else PLACEHOLDER


def names_a_record(said: str, value: Value) -> bool:
    return _is_record_id(said, value) or bool(_ADDRESS.fullmatch(said))


def records_in(said: str) -> list[re.Match[str]]:
    """The addresses and ids that are part of a value."""
    return [*_ADDRESS.finditer(said), *_RECORD.finditer(said), *_IN_A_URL.finditer(said)]


def has_a_record(query: str) -> bool:
    return bool(records_in(query) or _SERIAL.search(query) or _BY_ID.search(query))


def may_name_a_record(said: str, value: Value) -> bool:
    """By its looks alone, so it may also be a constant such as `CP1252`."""
    return value.kind == "field" and bool(_SERIAL.fullmatch(said))


def without_records(error: str, ids: Iterable[str]) -> str:
    """With a placeholder for each address, and for each of these ids."""
    for id in ids:
        error = re.sub(rf"(?<![\w.-]){re.escape(id)}(?![\w-])", PLACEHOLDER, error, flags=re.ASCII)
    return _RECORD.sub(PLACEHOLDER, _ADDRESS.sub(PLACEHOLDER, error))


def mentions(text: str, phrase: str) -> bool:
    """As whole words, and not as part of an address or a path."""
    if phrase not in text:
        return False
    whole = rf"(?<![\w@./-]){re.escape(phrase)}(?![\w@/-]|\.\w)"
    # In ASCII, since a script without spaces has a letter right next to any name.
    return bool(re.search(whole, text, re.ASCII if is_unspaced(text) else 0))


def _is_record_id(said: str, value: Value) -> bool:
    return bool(_RECORD_KEY.search(value.name.lstrip("-")) or _RECORD.fullmatch(said))
