"""Mask text that is already stored, and take the secrets that it held out of the text derived from it."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from dream.model import MASK, environment_of
from forge_memory.core.masking import is_secret_field, mask, mask_arguments, mask_list, mask_mapping
from forge_memory.core.secrets.search import covered
from forge_memory.core.secrets.values import looks_secret

_T = TypeVar("_T")
_START = 6
# The fields of a lesson's or a packet's JSON that name other rows.
_REFERENCES = frozenset(
    {
        "id",
        "attempt",
        "item",
        "run",
        "reflection",
        "user",
        "name",
        "key",
        "keys",
        "aliases",
        "shown",
        "by",
        "to",
    }
    | {"merged_into", "copy_of", "wording", "grounds", "adds_to", "at", "since", "kind", "state"}
)


class Scrubber:
    """Derived text may hold a secret without the name or the command that gave it away, or in lower case.

    So each secret that is masked is remembered, if it is unusual enough to be looked for on its own.
    """

    def __init__(self) -> None:
        self._by_start: dict[str, set[str]] = defaultdict(set)

    def text(self, stored: str) -> str:
        return self.learn(stored, mask(stored))

    def data(self, stored: Any) -> Any:
        return self.learn(stored, _masked(stored))

    def actions(self, stored: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return self.learn(stored, [*map(_masked_action, stored)])

    def labels(self, stored: dict[str, Any]) -> dict[str, Any]:
        found = {name: _masked(value) for name, value in stored.items()}
        secret = (name for name, value in found.items() if is_secret_field(name, str(value)))
        return self.learn(stored, found | dict.fromkeys(secret, MASK))

    def environment(self, stored: str) -> str:
        facts = json.loads(stored or "{}")
        return stored if (masked := self.labels(facts)) == facts else environment_of(masked)

    def derived(self, stored: Any) -> Any:
        """A text, or JSON whose keys are ours."""
        if isinstance(stored, str):
            return self.without_known(self.text(stored))
        if isinstance(stored, list):
            return [*map(self.derived, stored)]
        if isinstance(stored, dict):
            return {key: self._for_field(key)(value) for key, value in stored.items()}
        return stored

    def without_known(self, text: str) -> str:
        lower = _lower(text)
        starts = range(len(lower) - _START + 1) if self._by_start else ()
        found = (
            (at, at + len(secret))
            for at in starts
            for secret in self._by_start.get(lower[at : at + _START], ())
            if lower.startswith(secret, at)
        )
        return covered(text, found)

    def learn(self, before: object, after: _T) -> _T:
        """Returns `after`."""
        for secret in _removed(before, after):
            if looks_secret(secret) and MASK not in secret:
                # A step writes a tool's arguments as JSON.
                for spelling in map(_lower, (secret, json.dumps(secret, ensure_ascii=False)[1:-1])):
                    self._by_start[spelling[:_START]].add(spelling)
        return after

    def _for_field(self, key: str) -> Callable[[Any], Any]:
        if key in ("environment", "mended_in", "holds_in", "outlives_writes_in"):
            return self._places
        return (lambda value: value) if key in _REFERENCES else self.derived

    def _places(self, stored: Any) -> Any:
        if isinstance(stored, list):
            return [*map(self._places, stored)]
        return (
            self.environment(stored)
            if isinstance(stored, str) and stored.startswith("{")
            else self.derived(stored)
        )


def _lower(text: str) -> str:
    """Of the same length, whatever the script."""
    return text.encode("ascii", "replace").lower().decode()


def _masked(value: Any) -> Any:
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, list):
        return mask_list([*map(_masked, value)])
    if isinstance(value, dict):
        return mask_mapping({mask(key): _masked(part) for key, part in value.items()})
    return value


def _masked_action(action: dict[str, Any]) -> dict[str, Any]:
    found = {key: value if key == "tool" else _masked(value) for key, value in action.items()}
    if "tool" in found and isinstance(found.get("args"), list):
        found["args"] = mask_arguments(found["tool"], found["args"])
    return found


def _removed(before: Any, after: Any) -> Iterator[str]:
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        before, after = ([*each, *each.values()] for each in (before, after))
    if isinstance(before, list) and isinstance(after, list):
        for pair in zip(before, after, strict=False):
            yield from _removed(*pair)
    elif isinstance(before, str) and isinstance(after, str):
        first, *kept = after.split(MASK)
        at = len(first)
        for number, piece in enumerate(kept, 1):
            end = len(before) - len(piece) if number == len(kept) else before.find(piece, at + 1)
            if end < at:
                return
            # A header's value or a list of cookies goes whole, and its parts may stand alone elsewhere.
            yield from {before[at:end], *re.split(r"[\s;=]+", before[at:end])}
            at = end + len(piece)
