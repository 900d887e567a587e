"""Types for the arguments of tools, which accept what models send in place of what the schema asks for.

The schemas stay as they are, and nothing is accepted that could mean two things.
"""

import contextlib
import json
from typing import Annotated, Any

from pydantic import BeforeValidator
from pydantic_core import PydanticUseDefault

_WORDS_FOR_NOTHING = ("null", "none", "undefined")


def is_blank(value: object) -> bool:
    return value is None or value in ([], {}) or (isinstance(value, str) and not value.strip())


def _default_if_blank(value: Any) -> Any:
    if is_blank(value):
        raise PydanticUseDefault
    return value


def _default_if_nothing(value: Any) -> Any:
    is_nothing = isinstance(value, str) and value.strip().lower() in _WORDS_FOR_NOTHING
    return _default_if_blank(None if is_nothing else value)


def _as_text(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, int | float) else value


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(value)
    return [each for each in (value if isinstance(value, list) else [value]) if not is_blank(each)]


def _without_blanks(value: Any) -> Any:
    return {k: each for k, each in value.items() if not is_blank(each)} if isinstance(value, dict) else value


# Of several of these on one argument, the last runs first.
OPTIONAL = BeforeValidator(_default_if_nothing)
"""A blank, or a word such as "null", leaves the argument out."""
OPTIONAL_VERBATIM = BeforeValidator(_default_if_blank)
"""The same, for an argument in which "none" can be meant."""
AS_TEXT = BeforeValidator(_as_text)
AS_LIST = BeforeValidator(_as_list)
"""One item stands for a list of one, and a list may come as JSON text."""
WITHOUT_BLANKS = BeforeValidator(_without_blanks)

Text = Annotated[str, AS_TEXT]
OptionalText = Annotated[str | None, AS_TEXT, OPTIONAL]
Count = Annotated[int, OPTIONAL]
