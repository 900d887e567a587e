"""Secrets in a tool's arguments, where a key or a neighbour says what a value is."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from dream.model import MASK, grouped
from dream.patterns import regex
from forge_memory.core.secrets.names import Holds, held_by, is_secret
from forge_memory.core.secrets.programs import PROGRAMS, program_of, secrets_in
from forge_memory.core.secrets.search import covered
from forge_memory.core.secrets.values import is_stand_in, looks_secret

_NAMING = ("name", "key", "header", "field", "label", "selector", "element", "parameterkey")
_NAMED = ("value", "text", "parametervalue")
_RUNNING = ("command", "cmd", "program", "executable")
_ARGUMENTS = ("args", "argv", "arguments")
_COLLECTIONS = ("cookies", "secrets", "passwords", "stringdata")
_SCHEME = regex(r"[A-Za-z-]{2,20} +")


def is_secret_field(name: str, value: str) -> bool:
    holds = held_by(name)
    if holds is None or name.lower() == "key":  # A tool's `key` is that of a record.
        return False
    if holds is Holds.AUTHORIZATION:
        scheme = _SCHEME.match(value)
        return not is_stand_in(value[scheme.end() if scheme else 0 :])
    return is_secret(holds, value)


def masked_mapping(given: Mapping[str, Any]) -> dict[str, Any]:
    """Its own values. Those of the mappings and lists in it have been masked."""
    by_role = {name.lower(): value for name, value in given.items()}
    found = {}
    for name, value in given.items():
        role = name.lower()
        if role in _NAMED:
            said = (by_role.get(each) for each in _NAMING)
            for other in (each for each in said if isinstance(each, str)):
                value = _under(other, value)
        elif role in _ARGUMENTS and isinstance(value, list):
            running = next((by_role[each] for each in _RUNNING if isinstance(by_role.get(each), str)), "")
            value = masked_arguments(running, value)
        found[name] = _under(name, value)
    return found


def masked_arguments(program: str, given: list[Any]) -> list[Any]:
    return masked_list([program, *given])[1:] if program_of(program) in PROGRAMS else given


def masked_list(given: Sequence[Any]) -> list[Any]:
    """As the words of a command, or as a header's name and value."""
    words = [each if isinstance(each, str) else "" for each in given]
    found = list(given)
    for index, places in grouped(secrets_in(words), lambda place: place[0]).items():
        found[index] = covered(words[index], (place[1:] for place in places))
    for index, word in enumerate(words[:-1]):
        following = words[index + 1]
        if word.startswith("-") and "=" not in word and " " not in word:
            is_named = not following.startswith("-")
        else:
            is_header = held_by(word) in (Holds.AUTHORIZATION, Holds.COOKIE) and len(words) == 2
            is_named = bool(re.fullmatch(r"[\w.-]+", word)) and (is_header or looks_secret(following))
        if is_named and is_secret_field(word, following):
            found[index + 1] = MASK
    return found


def _under(name: str, value: Any) -> Any:
    if isinstance(value, str):
        return MASK if is_secret_field(name, value) else value
    holds = held_by(name)
    if isinstance(value, int):
        return MASK if holds in (Holds.PASSWORD, Holds.PIN) and abs(value) >= 1_000 else value
    if isinstance(value, list) and holds:
        if name.lower() == "auth" and len(value) == 2:  # A user and a password.
            return [value[0], _under("password", value[1])]
        return [_under(name, each) for each in value]
    if isinstance(value, dict) and (holds or name.lower() in _COLLECTIONS):
        is_collection = name.lower() in _COLLECTIONS
        return {
            key: _under("password" if is_collection else name, each)
            if isinstance(each, str) and (key == "value" or (is_collection and looks_secret(each)))
            else each
            for key, each in value.items()
        }
    return value
