"""Serve one task's steps to another without inventing anything.

Each part of the result ran before, is a value of the new task in a slot, or is a placeholder.
"""

import functools
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from dream.actions.edits import is_by_line_number
from dream.actions.effects import is_known_program
from dream.actions.known_names import own_verb
from dream.actions.operation import Value
from dream.actions.reader import read
from dream.actions.sql import is_sql
from dream.fitting.adapt import Occurrence, Swap, apart, occurs, places, reworded, spliced, swaps_between
from dream.fitting.blanks import Owners, mentions
from dream.memos import memoized
from dream.model import Example, Item
from dream.patterns import regex
from dream.text.words import vocabulary

_KEYWORDS = vocabulary(
    """all alter analyze and as asc average avg between by case class count create def delete desc distinct
    drop elif else end except exists for from function group having if import in index inner insert into is
    join lambda left like limit max min not null on or order print raise return right select set sum table
    then try union unique update values view when where while with yield"""
)
_SYSTEM_FOLDERS = vocabulary(
    "bin boot cache dev etc home lib local log opt run sbin share srv sys tmp usr var"
)
_EDGE = " \t\n'\"=,;()[]"
_STARTS_COMMAND = regex(r"(?:(?:\$\(|&&)\s*|\|\s+)$")
_FOLDER = regex(r"[\w./-]*\w/$")
_NEARBY = 64
_SETTLED_BY = 3


@dataclass(frozen=True, slots=True)
class Fitted:
    example: Example
    swaps: tuple[Swap, ...] = ()
    """Those that were used."""
    blanks: int = 0


@memoized(4096)
def fitted(
    example: Example,
    source: Item | None,
    target: Item,
    others: tuple[str, ...],
    tasks: int,
    keep_text: bool = False,
) -> Fitted:
    """`others` are the steps of a few of the lesson's other tasks, of which it has `tasks` in all."""
    if (example.explored and tasks < 2) or any(map(is_by_line_number, example.procedure)):
        return Fitted(replace(example, procedure=(), recovered=(), matters=(), abridged=True))
    owners = Owners(
        theirs=_text_of(source),
        ours=_text_of(target),
        own_values=example.own_values,
        settled_in=others if tasks >= _SETTLED_BY else (),
    )
    swaps = swaps_between(source, target, "\n".join(example.procedure)) if source else ()
    fitting = _Fitting(example.procedure, owners, swaps, others)
    step = functools.cache(fitting.step)  # The marked steps are among the others.
    procedure = tuple(map(step, example.procedure))
    used, blanks = tuple(fitting.used), fitting.blanks
    changed = replace(
        example,
        text=example.text if keep_text else reworded(example.text, used),
        procedure=procedure,
        recovered=tuple(map(step, example.recovered)),
        matters=tuple(map(step, example.matters)),
    )
    return Fitted(changed, used, blanks)


@dataclass(frozen=True, slots=True)
class _Spot:
    """A name in which the two tasks differ, inside one of a step's values."""

    step: str
    place: Occurrence
    value: Value

    @property
    def found(self) -> str:
        return self.step[self.place.start : self.place.end]

    @property
    def before(self) -> str:
        return self.step[max(self.place.start - _NEARBY, 0) : self.place.start]

    @property
    def after(self) -> str:
        return self.step[self.place.end : self.place.end + _NEARBY]

    @property
    def is_all(self) -> bool:
        return (self.place.start, self.place.end) == (self.value.start, self.value.end)

    @property
    def stands_alone(self) -> bool:
        before = self.before.removesuffix("/") if not _FOLDER.search(self.before) else self.before
        return self.value.kind == "word" and before[-1:] in _EDGE and self.after[:1] in _EDGE

    @property
    def is_quoted(self) -> bool:
        return self.before.endswith(("'", '"')) and self.after[:1] == self.before[-1]

    @property
    def is_assigned(self) -> bool:
        return self.stands_alone and self.before.rstrip("'\"").endswith("=")

    @property
    def is_never_a_slot(self) -> bool:
        """A program's name, a key of JSON, or a part of an address or of a version."""
        word = re.split(r"""[\s'"=]""", self.before)[-1] + self.found + re.split(r"""[\s'"]""", self.after)[0]
        is_key = re.match(r'\w*\\?": ', self.after)
        inside = self.step[max(self.place.start - _NEARBY, self.value.start) : self.place.start]
        is_address = "@" in word.removesuffix("@") and word != self.found
        is_dotted = re.search(r"\d\.$", self.before) or re.match(r"\.\d", self.after)
        return bool(
            is_key or _STARTS_COMMAND.search(inside) or is_address or (is_dotted and self.found.isdigit())
        )


class _Fitting:
    def __init__(
        self, procedure: Sequence[str], owners: Owners, swaps: Sequence[Swap], others: Sequence[str]
    ) -> None:
        self._owners = owners
        self._varied = {each for each in swaps if any(not occurs(each.old, other) for other in others)}
        # What several other tasks kept as it is, is no name.
        self._swaps = [each for each in swaps if each in self._varied or len(others) < 2]
        self._written = {file for step in procedure for each in read(step) for file in each.writes}
        spots = [spot for step in procedure for spot in self._spots(step)]
        self._standing_alone = {spot.place.swap for spot in spots if spot.stands_alone}
        self._assigned = {spot.place.swap for spot in spots if spot.is_assigned}
        self.used: dict[Swap, None] = {}
        self.blanks = 0

    def step(self, text: str) -> str:
        spots = [spot for spot in self._spots(text) if not self._is_a_setting(spot)]
        filled = apart((spot.place for spot in spots if self._is_slot(spot)), text)
        named = {spot.value for spot in spots}
        taken = {(each.start, each.end) for each in filled}
        blanks = [
            (start, end, placeholder)
            for value in values_in(text)
            for start, end, placeholder in self._owners.blanks(text, value, has_name=value in named)
            if (start, end) not in taken
        ]
        self.used.update(dict.fromkeys(each.swap for each in filled))
        self.blanks += len(blanks)
        return spliced(text, [*((each.start, each.end, each.new) for each in filled), *blanks])

    def _spots(self, text: str) -> Iterator[_Spot]:
        values = values_in(text)
        for place in places(self._swaps, text):
            at = bisect_right(values, place.start, key=lambda each: each.start) - 1
            if at >= 0 and place.end <= values[at].end:
                yield _Spot(text, place, values[at])

    def _is_a_setting(self, spot: _Spot) -> bool:
        """That a task has a small number too is chance, unless the steps set something to it."""
        swap = spot.place.swap
        if swap in self._varied or not (swap.old.isdigit() and len(swap.old) < 3):
            return False
        if spot.is_all and swap.new.isdigit() and not swap.in_ids and _is_an_operand(spot):
            return False
        return swap.in_ids or swap not in self._assigned or not (spot.is_assigned or spot.is_quoted)

    def _is_slot(self, spot: _Spot) -> bool:
        found, new, swap = spot.found, spot.place.new, spot.place.swap
        if spot.value.kind in ("field", "number"):
            is_given = mentions(self._owners.theirs, found) and mentions(self._owners.ours, new)
            return spot.is_all and is_given and new.isdigit() == found.isdigit()
        if spot.is_never_a_slot or self._is_the_systems(spot):
            return False
        if swap in self._varied:
            return spot.is_all or found.lower() not in _KEYWORDS or found.islower()
        # From here on, one example is all there is to go by.
        said = spot.step[spot.value.start : spot.value.end]
        if spot.value.kind == "first word" and said.removeprefix("./") not in self._written:
            return False
        if is_sql(said):
            return spot.is_quoted
        is_keyword = _KEYWORDS & {found.lower(), new.lower()} and not spot.before.endswith(("/", ".", "_"))
        if not spot.is_all and (is_keyword or is_known_program(found)):
            return False
        # For a part of a path or a name, it is not enough that a title happens to have the word.
        return swap in self._standing_alone or swap.in_ids or bool(re.search(r"[\d/_.-]", swap.old))

    def _is_the_systems(self, spot: _Spot) -> bool:
        """A task about `/tmp` has nothing to do with `/var/tmp`."""
        above = _FOLDER.search(spot.before)
        if not (above and spot.found in _SYSTEM_FOLDERS):
            return False
        return above[0].lstrip("/") + spot.found not in self._owners.theirs


def _is_an_operand(spot: _Spot) -> bool:
    """Of a project's own command, as in `ops set timeout 30`. A flag's value is more often a habit."""
    commands = (each for each in read(spot.step) if spot.value in each.values and not each.is_call)
    return not re.search(r"\s-\S+\s$", spot.before) and any(map(own_verb, commands))


@memoized(4096)
def values_in(text: str) -> tuple[Value, ...]:
    found = dict.fromkeys(value for operation in read(text) for value in operation.values)
    return tuple(sorted(found, key=lambda each: each.start))


def _text_of(item: Item | None) -> str:
    return f"{item.id}\n{item.title}\n{item.description}" if item else ""
