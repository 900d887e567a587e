"""A LangGraph store whose items are facts."""

import asyncio
import json
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dream.model import CUT, digest
from forge_memory.core import inputs, nested_inputs
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.fact_records import Fact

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
            live = self._facts(op.namespace).search(key=_key(op.namespace, op.key), limit=1)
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
        facts, key, text = self._facts(op.namespace), _key(op.namespace, op.key), _text(value)
        address = _ADDRESS + json.dumps([*op.namespace, op.key], ensure_ascii=False)
        if len(address) > inputs.LONGEST_ID:
            raise InvalidInputError(
                "A namespace and key can have about 450 characters together. Shorten them."
            )
        prefixes = [_within(op.namespace[:depth]) for depth in range(len(op.namespace) + 1)]
        facts.remember(
            text,
            key=key,
            value=digest(text, op.index is False),
            source="langgraph",
            # A hedge such as "maybe" cannot replace a firm claim, but any inference replaces another.
            basis="inference",
            confidence=_CONFIDENCE,
            kind="identity",  # The kind that does not fade: a store keeps what it was given.
            tags=[address, *prefixes, *[_UNINDEXED] * (op.index is False)],
        )

    def _delete(self, op: PutOp) -> None:
        facts = self._facts(op.namespace)
        for latest in facts.search(key=_key(op.namespace, op.key), history=True, limit=1):
            for version in facts.why(latest.id).timeline:
                facts.forget(version.id)

    def _search(self, op: SearchOp) -> list[SearchItem]:
        """Matches by score, then the rest, newest first."""
        facts, tag = self._facts(op.namespace_prefix), _within(op.namespace_prefix)
        end = op.offset + op.limit
        most = _ALL if op.filter else end
        ranked = facts.search(op.query, tag=tag, limit=most) if op.query else []
        found = {f.key: f for f in ranked if _UNINDEXED not in f.tags and _is_latest(facts, f)}
        if len(found) < most:
            for fact in facts.search(tag=tag, limit=most):
                found.setdefault(fact.key, fact)
        items = (SearchItem(**_fields(fact), score=fact.score) for fact in found.values())
        return [item for item in items if _satisfies(item.value, op.filter or {})][op.offset : end]

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        prefix = next((each.path for each in conditions if each.match_type == "prefix"), ())
        used = {_address(fact)[:-1] for fact in self._facts(prefix).search(tag=_within(()), limit=_ALL)}
        matching = {each[: op.max_depth] for each in used if all(_fits(each, c) for c in conditions)}
        return sorted(matching)[op.offset : op.offset + op.limit]


def _key(namespace: Sequence[str], key: str) -> str:
    # Facts' keys ignore case, and a store's do not.
    return f"{'.'.join([*namespace, key])[:200]} #{digest(namespace, key)}"


def _is_latest(facts: "Facts", fact: Fact) -> bool:
    """A version that a person corrected or confirmed stays live beside those that the graph writes later."""
    is_plain = fact.basis == "inference" and not fact.verified
    return is_plain or [each.id for each in facts.search(key=fact.key, limit=1)] == [fact.id]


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
        "created_at": fact.created_at,
        "updated_at": fact.affirmed_at,
    }


def _fits(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    step = 1 if condition.match_type == "prefix" else -1
    pairs = zip(condition.path[::step], namespace[::step], strict=False)
    return len(condition.path) <= len(namespace) and all(wanted in ("*", label) for wanted, label in pairs)


def _satisfies(value: Any, wanted: Any) -> bool:
    if not isinstance(wanted, Mapping):
        return bool(value == (list(wanted) if isinstance(wanted, tuple) else wanted))
    if any(name.startswith("$") for name in wanted):
        return all(_compares(value, name, operand) for name, operand in wanted.items())
    return isinstance(value, dict) and all(_satisfies(value.get(k), each) for k, each in wanted.items())


def _compares(value: Any, name: str, operand: Any) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == operand) == (name == "$eq")
    if name not in _ORDERINGS:
        raise InvalidInputError(f"A filter has no operator {name}. Known: $eq, $ne, {', '.join(_ORDERINGS)}.")
    try:
        return bool(_ORDERINGS[name](value, operand))
    except TypeError:  # The field is missing, or of another type.
        return False
