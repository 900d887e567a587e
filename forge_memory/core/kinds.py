"""The sorts of argument that requests take."""

from datetime import datetime
from typing import Any

from typing_extensions import TypedDict  # Before Python 3.12, pydantic reads no other.

from forge_memory.core import inputs, nested_inputs
from forge_memory.core.values import Kind

LONGEST_QUERY = 4_000


class Step(TypedDict, total=False):
    """Either `command`, or `tool` with its `args`."""

    command: str
    tool: str
    args: Any
    ok: bool | None
    output: str
    read_only: bool | None


NAME = Kind(inputs.identifier, str, {"min_length": 1, "max_length": inputs.LONGEST_ID})
OPTIONAL_NAME = NAME.or_none()
TEXT = Kind(inputs.text, str)
OPTIONAL_TEXT = Kind(inputs.text, str | None)
REQUIRED_TEXT = Kind(inputs.required_text, str)
TITLE = Kind(lambda given, what: inputs.text(given, what, inputs.LONGEST_TITLE), str | None)
CATEGORY = Kind(lambda given, what: inputs.text(given, what, inputs.LONGEST_ID) or None, str | None)
QUERY = Kind(lambda given, what: inputs.text(given, what, LONGEST_QUERY), str)
OPTIONAL_QUERY = Kind(QUERY.clean, str | None)
OUTPUT = Kind(inputs.output, str | None)
ERROR = Kind(lambda given, what: inputs.output(given, what, LONGEST_QUERY), str | None)
ACTIONS = Kind(lambda given, _: nested_inputs.actions(given), list[str | Step])
LABELS = Kind(inputs.key_values, dict[str, str] | None)
COUNT = Kind(inputs.count, int, {"ge": 0})
FRACTION = Kind(inputs.fraction, float | None, {"ge": 0, "le": 1})
MOMENT = Kind(inputs.moment, datetime | float | None)
OPTIONAL_FLAG = Kind(inputs.flag, bool | None)
FLAG = Kind(lambda given, what: bool(inputs.flag(given, what)), bool)
FLAG_THAT_IS_ON = Kind(lambda given, what: inputs.flag(given, what) is not False, bool)
