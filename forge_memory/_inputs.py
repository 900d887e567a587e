"""The door: check, clean, mask and cap everything that a caller hands over."""

import json
import math
import numbers
import re
import uuid
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime
from typing import Any

from dream.model import CUT, MASK, Action, Item, environment_of, item_key
from forge_memory._errors import InvalidInputError
from forge_memory._secrets import mask, names_a_secret

LONGEST_ID = 500
LONGEST_TITLE = 2_000
LONGEST_TEXT = 20_000
LONGEST_ACTION = 100_000
LONGEST_STEP_OUTPUT = 4_000
MOST_ACTIONS = 5_000
MOST_FACTS = 200
DEEPEST_NESTING = 50

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_ANSI = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_ACTION_FIELDS = {"command", "tool", "args", "ok", "output", "read_only"}
_SECRET_MARGIN = 5_000


def storable(text: str) -> str:
    """Postgres can hold neither NUL nor half of a surrogate pair."""
    return _UNSTORABLE.sub("\ufffd", text)


def text(value: object, what: str, longest: int = LONGEST_TEXT) -> str:
    """Masked, and if too long cut in the middle, with a mark: errors are often at the end."""
    if value is None:
        return ""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if not isinstance(value, str):
        raise InvalidInputError(f"{what} must be text, not {type(value).__name__}.")
    half = longest // 2
    cut = len(value) > longest + 2 * _SECRET_MARGIN
    if cut:
        # Masking comes before the cut, which could otherwise leave half a secret unrecognised.
        value = f"{value[: half + _SECRET_MARGIN]}\n{value[-half - _SECRET_MARGIN :]}"
    clean = mask(storable(value))
    if cut or len(clean) > longest:
        kept = min(half - len(CUT), len(clean) // 2)
        return f"{clean[:kept]} {CUT} {clean[-kept:]}"
    return clean


def required_text(value: object, what: str) -> str:
    given = text(value, what)
    if not given.strip():
        raise InvalidInputError(f"{what} is empty. Give some text.")
    return given


def output(value: object, what: str = "output", longest: int = LONGEST_TEXT) -> str:
    return _ANSI.sub("", text(value, what, longest))


def identifier(value: object, what: str) -> str:
    if isinstance(value, numbers.Integral | uuid.UUID) and not isinstance(value, bool):
        value = str(value)
    if not isinstance(value, str) or not value.strip():
        raise InvalidInputError(f"{what} must be text that is not empty, not {str(value)[:40]!r}.")
    if len(value) > LONGEST_ID or _UNSTORABLE.search(value):
        raise InvalidInputError(
            f"{what} must have at most {LONGEST_ID} characters, and no NUL or lone surrogate."
        )
    return value


def optional_identifier(value: object, what: str) -> str | None:
    return None if value is None else identifier(value, what)


def id_or_new(value: object, prefix: str) -> str:
    return f"{prefix}-{uuid.uuid4().hex[:20]}" if value is None else identifier(value, "id")


def facts(value: object, what: str = "environment") -> dict[str, str]:
    if value is None:
        return {}
    if not isinstance(value, Mapping) or len(value) > MOST_FACTS:
        raise InvalidInputError(
            f'{what} must be a mapping of at most {MOST_FACTS} facts, such as {{"os": "linux"}}.'
        )
    found = {}
    for key, fact in value.items():
        name = identifier(key, f"A key of {what}")
        if isinstance(fact, bool | int | float):
            fact = json.dumps(fact)
        if fact is not None:
            found[name] = MASK if names_a_secret(name) else text(fact, f"{what}[{name!r}]", LONGEST_TITLE)
    return found


def environment(value: object) -> str:
    return environment_of(facts(value))


def flag(value: object, what: str) -> bool | None:
    if value is None:
        return None
    # 0, 1 and numpy's booleans are plain enough. "false" is not: it is truthy.
    if str(value) not in ("True", "False", "0", "1", "0.0", "1.0") or isinstance(value, str):
        raise InvalidInputError(f"{what} must be True, False or None, not {str(value)[:40]!r}.")
    return bool(value)


def fraction(value: object, what: str) -> float | None:
    if value is None:
        return None
    if not isinstance(value, numbers.Real) or value < 0 or not value <= 1:
        raise InvalidInputError(f"{what} must be a number from 0 to 1, not {str(value)[:40]!r}.")
    return float(value)


def count(value: object, what: str) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < 0:
        raise InvalidInputError(f"{what} must be a whole number, 0 or more, not {str(value)[:40]!r}.")
    return int(value)


def moment(value: object, what: str) -> datetime | None:
    """Aware UTC, from a datetime, a date, ISO 8601 text or Unix seconds. A time with no zone is UTC."""
    if value is None:
        return None
    try:
        if isinstance(value, str):
            value = datetime.fromisoformat(value.strip().removesuffix(" UTC"))
        elif isinstance(value, numbers.Real) and not isinstance(value, bool):
            value = datetime.fromtimestamp(float(value), UTC)
        elif isinstance(value, date) and not isinstance(value, datetime):
            value = datetime(value.year, value.month, value.day, tzinfo=UTC)
        if isinstance(value, datetime):
            return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError):
        pass
    raise InvalidInputError(
        f"{what} is not a time: {str(value)[:40]!r}. Use ISO 8601 (2026-04-12T18:30:00Z) or Unix seconds."
    )


def item(
    id: object, title: object = None, description: object = None, category: object = None, user: object = None
) -> Item:
    own_id, owner = identifier(id, "An item's id"), optional_identifier(user, "user")
    return Item(
        key=item_key(own_id, owner),
        id=own_id,
        title=text(title, "title", LONGEST_TITLE),
        description=text(description, "description"),
        category=text(category, "category", LONGEST_ID) or None,
        user=owner,
    )


def actions(value: object) -> tuple[Action, ...]:
    given = [value] if isinstance(value, str | Mapping) else value
    if isinstance(given, bytes | set) or not isinstance(given, Iterable):
        raise InvalidInputError(
            f"actions must be a list of commands or tool calls, not {type(value).__name__}."
        )
    found = []
    for index, each in enumerate(given):
        if index == MOST_ACTIONS:
            raise InvalidInputError(
                f"An attempt can have at most {MOST_ACTIONS} actions. Record it in parts."
            )
        found.append(_action(each, f"actions[{index}]"))
    return tuple(found)


def _action(value: object, what: str) -> Action:
    if isinstance(value, str):
        return Action(command=text(value, what, LONGEST_ACTION))
    if not isinstance(value, Mapping) or (value.get("tool") is None) == (value.get("command") is None):
        raise InvalidInputError(f'{what} must be text, {{"command": ...}} or {{"tool": ..., "args": ...}}.')
    if unknown := sorted(map(str, value.keys() - _ACTION_FIELDS)):
        raise InvalidInputError(
            f"{what} has the field {unknown[0]!r}. Known: {', '.join(sorted(_ACTION_FIELDS))}."
        )
    result = value.get("output")
    if not isinstance(result, str | bytes | None):
        result = json.dumps(data(result, f"{what}['output']"), ensure_ascii=False)
    args = data(value.get("args"), f"{what}['args']")
    if len(written := json.dumps(args, ensure_ascii=False)) > 2 * LONGEST_ACTION:
        args = text(written, what, LONGEST_ACTION)
    return Action(
        command=None if value.get("command") is None else text(value["command"], what, LONGEST_ACTION),
        tool=optional_identifier(value.get("tool"), f"{what}['tool']"),
        args=args,
        ok=flag(value.get("ok"), f"{what}['ok']"),
        output=output(result, f"{what}['output']", LONGEST_STEP_OUTPUT),
        read_only=flag(value.get("read_only"), f"{what}['read_only']"),
    )


def data(value: Any, what: str, depth: int = 0) -> Any:
    """Any JSON-like value, masked, in a form that jsonb accepts."""
    if depth > DEEPEST_NESTING:
        raise InvalidInputError(f"{what} is nested more than {DEEPEST_NESTING} deep.")
    if isinstance(value, Mapping):
        return {
            storable(str(key)): MASK
            if each and isinstance(each, str) and names_a_secret(str(key))
            else data(each, what, depth + 1)
            for key, each in value.items()
        }
    if isinstance(value, list | tuple):
        return [data(each, what, depth + 1) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, bool | int | float):
        return value
    return text(value if isinstance(value, str | bytes) else str(value), what, LONGEST_ACTION)
