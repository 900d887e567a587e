"""Read the recorded attempts, which ran on MySQL. Only the rivals get this help."""

import re

from benchmarks.live.interface import Experience
from benchmarks.real_work.logs import Action, failed

_DESCRIBES = re.compile(r"(?:DESCRIBE|DESC|SHOW COLUMNS FROM) `?(\w+)", re.IGNORECASE)
_FIRST_CELL = re.compile(r"(?:\[|\), )\('(\w+)',")
_ROWS_SHOWN = 40
_ERROR_SHOWN = 60


def query_of(action: Action) -> str:
    return " ".join(action["args"]["query"].split()).removesuffix(";")


def described_table(action: Action) -> str | None:
    match = _DESCRIBES.match(query_of(action))
    return match[1] if match and not failed(action) else None


def lists_tables(action: Action) -> bool:
    return query_of(action).upper() == "SHOW TABLES" and not failed(action)


def names_listed(action: Action) -> tuple[str, ...]:
    return tuple(_FIRST_CELL.findall(action["output"]))


def question_and_query(attempt: Experience) -> str:
    return f"Question: {attempt.task.title}\nSQL: {query_of(attempt.actions[-1])}"


def trajectory(attempt: Experience) -> str:
    """Every look at the schema, as bare names, and the last failed and the last working query."""
    actions = attempt.actions
    looks = [action for action in actions if described_table(action) or lists_tables(action)]
    tries = [action for action in actions if action not in looks]
    last = {failed(action): action for action in tries}
    kept = (action for action in actions if action in looks or action in last.values())
    lines = (f"{query_of(action)} -> {_shortened(action, action in looks)}" for action in kept)
    return "\n".join(dict.fromkeys(lines))


def _shortened(action: Action, is_look: bool) -> str:
    if is_look:
        return ", ".join(names_listed(action))
    output = str(action["output"]).replace("Error executing query:", "Error:")
    most = _ERROR_SHOWN if failed(action) else _ROWS_SHOWN
    return output if len(output) <= most else f"{output[:most]}..."
