"""Check, mask and cap the inputs that have parts: an attempt's actions, and JSON-like data."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

from dream.model import Action
from forge_memory.core import inputs
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.masking import mask, mask_arguments, mask_list, mask_mapping

_ACTION_FIELDS = {"command", "tool", "args", "ok", "output", "read_only"}


class SizeBudget:
    """What one argument may still hold. A small object can unfold without end, by sharing its parts."""

    def __init__(self, what: str) -> None:
        self._what, self._values, self._characters = what, inputs.MOST_VALUES, inputs.MOST_CHARACTERS

    def count(self, values: int) -> None:
        self._values -= values
        if self._values < 0:
            raise InvalidInputError(
                f"{self._what} has more than {inputs.MOST_VALUES:,} values. Give it in parts."
            )

    def take(self, text: str) -> str:
        self._characters -= len(text)
        if self._characters < 0:
            raise InvalidInputError(
                f"{self._what} has more than {inputs.MOST_CHARACTERS:,} characters. Give it in parts."
            )
        return text


def actions(value: object) -> tuple[Action, ...]:
    given = [value] if isinstance(value, str | Mapping) else value
    if isinstance(given, bytes | set) or not isinstance(given, Iterable):
        raise InvalidInputError(
            f"actions must be a list of commands or tool calls, not {type(value).__name__}."
        )
    found, budget = [], SizeBudget("The list of actions")
    for index, action in enumerate(given):
        if index == inputs.MOST_ACTIONS:
            raise InvalidInputError(
                f"An attempt can have at most {inputs.MOST_ACTIONS} actions. Record it in parts."
            )
        found.append(_action(action, f"actions[{index}]", budget))
    return tuple(found)


def _action(value: object, what: str, budget: SizeBudget) -> Action:
    if isinstance(value, str):
        return Action(command=budget.take(inputs.text(value, what, inputs.LONGEST_ACTION)))
    if not isinstance(value, Mapping) or (value.get("tool") is None) == (value.get("command") is None):
        raise InvalidInputError(f'{what} must be text, {{"command": ...}} or {{"tool": ..., "args": ...}}.')
    if unknown := sorted(map(inputs.shown, value.keys() - _ACTION_FIELDS)):
        raise InvalidInputError(
            f"{what} has the field {unknown[0]}. Known: {', '.join(sorted(_ACTION_FIELDS))}."
        )
    result, command = value.get("output"), value.get("command")
    if not isinstance(result, str | bytes | None):
        result = json.dumps(_data(result, f"{what}['output']", 0, budget), ensure_ascii=False)
    args = _data(value.get("args"), f"{what}['args']", 0, budget)
    tool = inputs.optional_identifier(value.get("tool"), f"{what}['tool']")
    if tool and isinstance(args, list):
        args = mask_arguments(tool, args)
    if len(written := json.dumps(args, ensure_ascii=False)) > 2 * inputs.LONGEST_ACTION:
        args = inputs.text(written, what, inputs.LONGEST_ACTION)
    return Action(
        command=None if command is None else budget.take(inputs.text(command, what, inputs.LONGEST_ACTION)),
        tool=tool,
        args=args,
        ok=inputs.flag(value.get("ok"), f"{what}['ok']"),
        output=budget.take(inputs.output(result, f"{what}['output']", inputs.LONGEST_STEP_OUTPUT)),
        read_only=inputs.flag(value.get("read_only"), f"{what}['read_only']"),
    )


def data(value: Any, what: str) -> Any:
    """Any JSON-like value, masked, in a form that jsonb accepts."""
    return _data(value, what, 0, SizeBudget(what))


def _data(value: Any, what: str, depth: int, budget: SizeBudget) -> Any:
    if depth > inputs.DEEPEST_NESTING:
        raise InvalidInputError(f"{what} is nested more than {inputs.DEEPEST_NESTING} deep.")
    if value is None or isinstance(value, int):
        return value and inputs.bounded_integer(value, what)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, list | tuple):
        budget.count(len(value))
        return mask_list([_data(part, what, depth + 1, budget) for part in value])
    if isinstance(value, Mapping):
        budget.count(len(value))
        found = {}
        for key, part in value.items():
            name = budget.take(inputs.printed(key, what))
            found[mask(inputs.storable(name))] = _data(part, what, depth + 1, budget)
        return mask_mapping(found)
    return budget.take(
        inputs.text(
            value if isinstance(value, bytes) else inputs.printed(value, what), what, inputs.LONGEST_ACTION
        )
    )
