"""A LangGraph store whose items are facts."""

import asyncio
import contextlib
import json
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from dream.model import CUT, digest
from forge_memory.core import inputs, nested_inputs
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.fact_records import Fact
from forge_memory.core.masking import mask, names_a_secret

try:
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        Item,
        ListNamespacesOp,
        MatchCondition,
        Op,
        PutOp,
        Result,
        SearchItem,
        SearchOp,
    )
except ImportError as error:
    raise ImportError("The LangGraph store needs its extra: pip install 'forge-memory[langgraph]'") from error

if TYPE_CHECKING:
    from forge_memory import Facts, Memory

__all__ = ["FactStore"]

_ADDRESS = "langgraph at "
_CREATED = "langgraph created "
_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)
_UNINDEXED = "langgraph unindexed"
_CONFIDENCE = 0.8
_ALL = 2**31 - 1
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class FactStore(BaseStore):
    """A LangGraph store of facts. Overwriting an item keeps its history, and deleting one erases it.

    Args:
        memory: Where the items are kept.
        user, user_at: Their user, or the index of its name in their namespace. With neither, the skill's own.
    """

    def __init__(self, memory: "Memory", *, user: str | None = None, user_at: int | None = None) -> None:
        if user is not None and user_at is not None:
            raise InvalidInputError("Give user or user_at, and only one of them.")
        self._memory = memory
        self._user = inputs.optional_identifier(user, "user")
        self._user_at = None if user_at is None else inputs.count(user_at, "user_at")

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """In order, each in a transaction of its own."""
        return [self._apply(op) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _apply(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            live = _versions(self._facts(op.namespace), (*op.namespace, op.key))
            return Item(**_fields(live[0])) if live else None
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        if op.value is None:
            self._delete(op)
        else:
            self._put(op, op.value)
        return None

    def _facts(self, namespace: Sequence[str]) -> "Facts":
        if self._user_at is None:
            return self._memory.facts(self._user)
        if len(namespace) <= self._user_at or namespace[self._user_at] == "*":
            raise InvalidInputError(
                f"The namespace {tuple(namespace)} names no user at index {self._user_at}. Give a longer one."
            )
        return self._memory.facts(namespace[self._user_at])

    def _put(self, op: PutOp, value: Mapping[str, Any]) -> None:
        facts, address, text = self._facts(op.namespace), (*op.namespace, op.key), _text(value)
        if len(_at(address)) > inputs.LONGEST_ID:
            raise InvalidInputError(
                "A namespace and key can have about 450 characters together. Shorten them."
            )
        prefixes = [_within(op.namespace[:depth]) for depth in range(len(op.namespace) + 1)]
        # Each version carries the time of the first. As one number, it matches no date in a query.
        created = [
            f"{_CREATED}{(_created_at(each) - _EPOCH) // _MICROSECOND}"
            for each in _versions(facts, address)[:1]
        ]
        facts.remember(
            text,
            key=_key(address),
            value=digest(text, op.index is False),
            source="langgraph",
            # A hedge such as "maybe" cannot replace a firm claim, but any inference replaces another.
            basis="inference",
            confidence=_CONFIDENCE,
            kind="identity",  # The kind that does not fade: a store keeps what it was given.
            tags=[_at(address), *prefixes, *created, *[_UNINDEXED] * (op.index is False)],
        )

    def _delete(self, op: PutOp) -> None:
        facts = self._facts(op.namespace)
        address = (*op.namespace, op.key)
        threads = {fact.thread: fact.id for fact in _versions(facts, address, history=True)}
        for id in threads.values():
            for version in facts.why(id).timeline:
                # Two items share a thread if masking made their keys one.
                if not any(tag.startswith(_ADDRESS) and tag != _at(address) for tag in version.tags):
                    facts.forget(version.id)

    def _search(self, op: SearchOp) -> list[SearchItem]:
        """Matches by score, then the rest, newest first. With a query, unindexed items come last."""
        facts, tag = self._facts(op.namespace_prefix), _within(op.namespace_prefix)
        end = op.offset + op.limit
        found: dict[tuple[str, ...], Fact] = {}

        def fill(query: str, wanted: Callable[[Fact], bool]) -> None:
            """Facts that are not wanted take up places in a search, so ask for more until enough are left."""
            most = end
            while len(found) < end:
                listed = facts.search(query, tag=tag, limit=most)
                for fact in listed:
                    is_new = len(found) < end and _address(fact) not in found
                    if is_new and wanted(fact) and _passes(fact, op.filter) and _is_latest(facts, fact):
                        found[_address(fact)] = fact
                if len(listed) < most:
                    return
                most *= 10

        if op.query:
            for query in (op.query, ""):
                fill(query, lambda fact: _UNINDEXED not in fact.tags)
        fill("", lambda _: True)
        return [SearchItem(**_fields(fact), score=fact.score) for fact in found.values()][op.offset :]

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        prefix = next((each.path for each in conditions if each.match_type == "prefix"), ())
        used = {_address(fact)[:-1] for fact in self._facts(prefix).search(tag=_within(()), limit=_ALL)}
        matching = {each[: op.max_depth] for each in used if all(_fits(each, c) for c in conditions)}
        return sorted(matching)[op.offset : op.offset + op.limit]


def _key(address: Sequence[str]) -> str:
    # Facts' keys ignore case, and a store's do not.
    unique = f"#{digest(address[:-1], address[-1])}"
    readable = f"{'.'.join(address)[:200]} {unique}"
    # Masking could make two keys one, or hide the value that tells two versions apart.
    return readable if mask(readable) == readable and not names_a_secret(readable) else unique


def _at(address: Sequence[str]) -> str:
    return _ADDRESS + json.dumps(address, ensure_ascii=False)


def _versions(facts: "Facts", address: tuple[str, ...], *, history: bool = False) -> list[Fact]:
    """Newest first. They are found by their tag, as a fact's key depends on the masks of its day."""
    if len(tag := _at(address)) > inputs.LONGEST_ID:
        return []
    return [fact for fact in facts.search(tag=tag, history=history, limit=_ALL) if tag in fact.tags]


def _is_latest(facts: "Facts", fact: Fact) -> bool:
    """A version stays live beside later ones if a person corrected or confirmed it, or its key differs."""
    address = _address(fact)
    is_plain = fact.basis == "inference" and not fact.verified and fact.key == _key(address)
    return is_plain or [each.id for each in _versions(facts, address)[:1]] == [fact.id]


def _created_at(fact: Fact) -> datetime:
    counts = (tag.removeprefix(_CREATED) for tag in fact.tags if tag.startswith(_CREATED))
    return min([fact.created_at, *(_EPOCH + int(count) * _MICROSECOND for count in counts)])


def _within(prefix: Sequence[str]) -> str:
    return f"langgraph in {digest(prefix)}"


def _address(fact: Fact) -> tuple[str, ...]:
    return next(
        tuple(json.loads(tag.removeprefix(_ADDRESS))) for tag in fact.tags if tag.startswith(_ADDRESS)
    )


def _text(value: Mapping[str, Any]) -> str:
    try:
        given = json.dumps(dict(value), ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InvalidInputError(f"A value must be JSON: {error}.") from error
    text = inputs.text(
        json.dumps(nested_inputs.data(json.loads(given), "value"), ensure_ascii=False), "value"
    )
    if len(given) > inputs.LONGEST_TEXT or text.count(CUT) > given.count(CUT):
        raise InvalidInputError(
            f"A value can have {inputs.LONGEST_TEXT:,} characters as JSON, not {len(given):,}. Split it."
        )
    if _value(text) is None:
        raise InvalidInputError("The value holds a secret that cannot be masked in place. Take it out.")
    return text


def _value(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def _fields(fact: Fact) -> dict[str, Any]:
    *namespace, key = _address(fact)
    value = _value(fact.text)
    return {
        "namespace": tuple(namespace),
        "key": key,
        # A person may have corrected the fact in plain words.
        "value": {"text": fact.text} if value is None else value,
        "created_at": _created_at(fact),
        "updated_at": fact.affirmed_at,
    }


def _fits(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    step = 1 if condition.match_type == "prefix" else -1
    pairs = zip(condition.path[::step], namespace[::step], strict=False)
    return len(condition.path) <= len(namespace) and all(wanted in ("*", label) for wanted, label in pairs)


def _passes(fact: Fact, filter: Mapping[str, Any] | None) -> bool:
    value = _fields(fact)["value"] if filter else {}
    return all(_satisfies(value.get(field), wanted) for field, wanted in (filter or {}).items())


def _satisfies(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_satisfies, value, wanted))
    if not isinstance(wanted, Mapping):
        return bool(value == wanted)
    if any(name.startswith("$") for name in wanted):
        return all(_compares(value, name, operand) for name, operand in wanted.items())
    return isinstance(value, dict) and all(_satisfies(value.get(k), each) for k, each in wanted.items())


def _compares(value: Any, name: str, operand: Any) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == operand) == (name == "$eq")
    if name not in _ORDERINGS:
        raise InvalidInputError(f"A filter has no operator {name}. Known: $eq, $ne, {', '.join(_ORDERINGS)}.")
    # LangGraph compares numbers, also those written as text. Other text, such as a date, goes by its letters.
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        value, operand = float(value), float(operand)
    try:
        return bool(_ORDERINGS[name](value, operand))
    except TypeError:  # The field is missing, or of another type.
        return False
