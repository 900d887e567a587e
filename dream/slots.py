"""Serve one task's steps to another without inventing anything.

Each part of the result ran before, is a value of the new task in a slot, or is a placeholder.
"""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from dream.actions.edits import is_by_line_number
from dream.actions.effects import is_known_program
from dream.actions.operation import Value
from dream.actions.reader import read
from dream.adapt import Place, Swap, apart, occurs, places, reworded, spliced, swaps_between
from dream.model import PLACEHOLDER, Example, Item
from dream.words import vocabulary

_KEYWORDS = vocabulary(
    """all alter analyze and as asc average avg between by case class count create def delete desc distinct drop
    elif else end except exists for from function group having if import in index inner insert into is join
    lambda left like limit max min not null on or order print raise return right select set sum table then try
    union unique update values view when where while with yield"""
)
_EDGE = " \t\n'\"=,;()[]"
_RECORD_KEY = re.compile(r"(?:^|[_.-])(?:ids?|uuid|guid|ref|number)$|[a-z]I[dD]s?$", re.ASCII)
_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)*\.(?!service|socket|timer|target)[a-z]{2,}\b")
_RECORD = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_STARTS_COMMAND = re.compile(r"(?:\$\(|\|)\s*$")
_SETTLED_BY = 3
"""A value that this many tasks shared belongs to the place, and to none of them."""


@dataclass(frozen=True, slots=True)
class Fitted:
    example: Example
    swaps: tuple[Swap, ...] = ()
    """Those that were used."""
    blanks: int = 0


@functools.lru_cache(maxsize=4096)
def fitted(
    example: Example, source: Item | None, target: Item, others: tuple[str, ...], tasks: int
) -> Fitted:
    """`others` are the steps of a few of the lesson's other tasks, of which it has `tasks` in all."""
    if (example.explored and tasks < 2) or any(map(is_by_line_number, example.procedure)):
        return Fitted(replace(example, procedure=(), recovered=(), matters=(), abridged=True))
    whole = "\n".join(example.procedure)
    swaps = swaps_between(source, target, whole) if source else ()
    fitting = _Fitting(example, source, target, swaps, others, tasks)
    step = functools.cache(fitting.step)  # The marked steps are among the others.
    procedure = tuple(map(step, example.procedure))
    used, blanks = tuple(fitting.used), fitting.blanks
    is_summary = example.text.startswith("Worked for:")
    changed = replace(
        example,
        text=example.text if is_summary else reworded(example.text, used),
        procedure=procedure,
        recovered=tuple(map(step, example.recovered)),
        matters=tuple(map(step, example.matters)),
    )
    return Fitted(changed, used, blanks)


class _Fitting:
    def __init__(
        self,
        example: Example,
        source: Item | None,
        target: Item,
        swaps: Sequence[Swap],
        others: Sequence[str],
        tasks: int,
    ) -> None:
        self._own_values, self._is_settled = example.own_values, tasks >= _SETTLED_BY
        self._theirs, self._ours = _text_of(source), _text_of(target)
        self._varied = {each for each in swaps if any(not occurs(each.old, other) for other in others)}
        # One example cannot tell a small number that is a name from one that is a setting.
        unsure = {
            each for each in swaps if len(others) < 2 and not (each.old.isdigit() and len(each.old) < 3)
        }
        self._swaps = [each for each in swaps if each in self._varied or each in unsure]
        self._standing_alone = {
            place.swap
            for step in example.procedure
            for place, value in self._within_values(step)
            if value.kind == "word" and _is_whole_word(step, place)
        }
        self.used: dict[Swap, None] = {}
        self.blanks = 0

    def step(self, text: str) -> str:
        within = list(self._within_values(text))
        filled = apart((place for place, value in within if self._is_slot(text, place, value)), text)
        named = {value for _, value in within}
        blanks = [
            blank
            for value in _values(text)
            for blank in self._foreign(text, value, value in named)
            if not any(each.start <= blank[0] and blank[1] <= each.end for each in filled)
        ]
        self.used.update(dict.fromkeys(each.swap for each in filled))
        self.blanks += len(blanks)
        return spliced(text, [*((each.start, each.end, each.new) for each in filled), *blanks])

    def _within_values(self, text: str) -> Iterator[tuple[Place, Value]]:
        for place in places(self._swaps, text):
            around = (v for v in _values(text) if v.start <= place.start and place.end <= v.end)
            if value := next(around, None):
                yield place, value

    def _is_slot(self, text: str, place: Place, value: Value) -> bool:
        found, is_all = text[place.start : place.end], (place.start, place.end) == (value.start, value.end)
        if value.kind in ("field", "number"):
            same_kind = place.new.isdigit() == found.isdigit()
            return is_all and same_kind and _has(self._theirs, found) and _has(self._ours, place.new)
        before = text[max(place.start - 20, value.start) : place.start]
        if _STARTS_COMMAND.search(before) or "@" in _word_at(text, place).removesuffix("@"):
            return False
        if place.swap in self._varied:
            return is_all or found.lower() not in _KEYWORDS or found.islower()
        if value.kind == "first word" or not (is_all or self._is_no_syntax(found, place.new)):
            return False
        if value.kind == "word" and _is_whole_word(text, place):
            return True
        # Part of a path or a name. That a title happens to have the word is not enough.
        return place.swap in self._standing_alone or place.swap.in_ids or _is_code(place.swap.old)

    @staticmethod
    def _is_no_syntax(old: str, new: str) -> bool:
        return _KEYWORDS.isdisjoint((old.lower(), new.lower())) and not is_known_program(old)

    def _foreign(self, text: str, value: Value, has_name: bool) -> Iterator[tuple[int, int, str]]:
        """What belongs to the other task, and has to be found again for this one."""
        said = text[value.start : value.end]
        if not said or said == PLACEHOLDER or _has(self._ours.lower(), said.lower()):
            return
        is_own = said in self._own_values
        if value.kind in ("field", "number"):
            is_given = value.kind == "field" and _has(self._theirs.lower(), said.lower())
            is_own = is_own or is_given or any(each.search(said) for each in (_DATE, _ADDRESS))
            if has_name or _is_record_id(said, value) or (is_own and not self._is_settled):
                yield blank(value)
        elif _is_record_id(said, value) or (is_own and not self._is_settled):
            yield blank(value)
        elif has_name or not self._is_settled:
            for found in (*_ADDRESS.finditer(said), *_RECORD.finditer(said)):
                if found[0] not in self._ours and not found[0].startswith("git@"):
                    yield value.start + found.start(), value.start + found.end(), PLACEHOLDER


def blank(value: Value) -> tuple[int, int, str]:
    """Where a placeholder goes, and as what. A call's arguments must still be JSON."""
    is_bare = value.kind == "number" and value.name != "literal"
    return value.start, value.end, f'"{PLACEHOLDER}"' if is_bare else PLACEHOLDER


def names_a_record(said: str, value: Value) -> bool:
    return _is_record_id(said, value) or (bool(_ADDRESS.fullmatch(said)) and not said.startswith("git@"))


def _is_record_id(said: str, value: Value) -> bool:
    return bool(_RECORD_KEY.search(value.name.lstrip("-")) or _RECORD.fullmatch(said))


@functools.lru_cache(maxsize=4096)
def _values(text: str) -> tuple[Value, ...]:
    return tuple(dict.fromkeys(value for operation in read(text) for value in operation.values))


def _text_of(item: Item | None) -> str:
    return f"{item.id}\n{item.title}\n{item.description}" if item else ""


def _has(text: str, phrase: str) -> bool:
    """As whole words, and not as part of an address or a path."""
    return phrase in text and bool(re.search(rf"(?<![\w@./-]){re.escape(phrase)}(?![\w@/-]|\.\w)", text))


def _is_whole_word(text: str, place: Place) -> bool:
    return text[max(place.start - 1, 0) : place.start] in _EDGE and text[place.end : place.end + 1] in _EDGE


def _word_at(text: str, place: Place) -> str:
    before = re.split(r"""[\s'"=]""", text[max(place.start - 64, 0) : place.start])[-1]
    return before + re.split(r"""[\s'"]""", text[place.start : place.end + 64])[0]


def _is_code(name: str) -> bool:
    return bool(re.search(r"[\d/_.-]", name))
