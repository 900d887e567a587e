"""Dates, booleans, numbers and field names as people spell them. Nothing ambiguous is guessed."""

import contextlib
import math
import re
import unicodedata
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from forge_memory.core import inputs, written_times
from forge_memory.core.errors import InvalidInputError

_NOTHING = {"", "null", "none", "nil", "n/a", "na", "#n/a", "nan", "-", "\\n"}
_BOOLEANS = {
    **dict.fromkeys(
        ["true", "t", "yes", "y", "1", "1.0", "on", "pass", "passed", "success", "resolved"], True
    ),
    **dict.fromkeys(
        ["false", "f", "no", "n", "0", "0.0", "off", "fail", "failed", "failure", "unresolved"], False
    ),
}


def is_nothing(value: object) -> bool:
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or (isinstance(value, str) and value.strip().lower() in _NOTHING)


def fields(value: object) -> dict[str, Any]:
    """A record, with `Valid From`, `valid-from` and `validFrom` all as `valid_from`."""
    if not isinstance(value, Mapping):
        raise InvalidInputError(f"A record must be a JSON object, not {inputs.shown(value)}.")
    found: dict[str, Any] = {}
    for key, each in value.items():
        name = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s-]+", "_", str(key).strip()).lower()
        if found.setdefault(name, each) is not each:
            raise InvalidInputError(f"The field {name!r} is given twice.")
    return found


def boolean(value: object, what: str) -> bool | None:
    if is_nothing(value):
        return None
    found = _BOOLEANS.get(keyword(value))
    if found is None:
        raise InvalidInputError(f"{what} must be true, false or null, not {inputs.shown(value)}.")
    return found


def keyword(value: object) -> str:
    """A word from a fixed list, such as a role, whatever its case, width and padding."""
    return unicodedata.normalize("NFKC", str(value)).strip(" \t\n.").lower()


def is_true(value: object) -> bool:
    return _BOOLEANS.get(keyword(value), False)


def number(value: object, what: str) -> float | None:
    if is_nothing(value):
        return None
    written = unicodedata.normalize("NFKC", str(value)).strip().replace("\u2212", "-")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", written):
        raise InvalidInputError(f"{what} is ambiguous: {written!r}. Write it without the comma.")
    with contextlib.suppress(ValueError):
        found = float(written.removesuffix("%").replace(",", "."))
        if math.isfinite(found):
            return found / 100 if written.endswith("%") else found
    raise InvalidInputError(f"{what} must be a number, not {written[:40]!r}.")


def moment(value: object, what: str) -> datetime | None:
    return None if is_nothing(value) else written_times.moment(value, what)
