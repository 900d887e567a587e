"""Know the retry of a write whose fingerprint differs, because the masks have changed since it was stored."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from dream.model import MASK, Action, Ruling
from forge_memory.core import inputs, nested_inputs
from forge_memory.core.masking import earlier_masks, mask
from forge_memory.core.names import first_verdict_id
from forge_memory.core.retries import same_but_for_masks
from forge_memory.postgres.connections import Connection, column, one


def same_environment(stored: str, given: str) -> bool:
    return same_but_for_masks(json.loads(stored), json.loads(given), inputs.key_values)


def same_text(stored: str, given: str) -> bool:
    return same_but_for_masks(stored, given, mask)


def is_stored_attempt(
    connection: Connection,
    id: str,
    *,
    exact: Mapping[str, str | datetime | None],
    environment: str,
    actions: Sequence[Action],
    output: str,
) -> bool:
    """`exact` has the columns that no mask touches. One that is None was not given."""
    row = one(connection, "SELECT * FROM attempts WHERE id = %s", [id])
    if row is None or any(value not in (None, getattr(row, name)) for name, value in exact.items()):
        return False
    steps = [*map(asdict, actions)]
    # Without a mask on either side, it is something else that changed the fingerprint.
    is_masked = MASK in f"{row.environment}{row.actions}{row.output}{environment}{steps}{output}"
    if row.outputs_dropped_at is not None:  # What is gone cannot be compared.
        row = row._replace(actions=[each | {"output": ""} for each in row.actions], output="")
        steps, output = [each | {"output": ""} for each in steps], ""
    return (
        is_masked
        and same_environment(row.environment, environment)
        and same_but_for_masks(row.actions, steps, _clean_actions)
        and same_but_for_masks(row.output, output, inputs.output)
    )


def first_verdict(connection: Connection, attempt: str) -> tuple[Any, ...] | None:
    """The one that came with the attempt."""
    query = "SELECT passed, score, verified FROM verdicts WHERE id = %s"
    row = one(connection, query, [first_verdict_id(attempt)])
    return row and tuple(row)


def has_reflection(connection: Connection, attempt: str, text: str) -> bool:
    """Under the id of its text as that was masked before."""
    with earlier_masks():
        if MASK not in mask(text):
            return False
    stored = column(connection, "SELECT text FROM reflections WHERE attempt_id = %s", [attempt])
    return any(same_text(each, text) for each in stored)


def lesson_of_ruling(connection: Connection, ruling: Ruling) -> str | None:
    """The lesson that this ruling is stored for, if it is. A taught lesson is named after its masked text."""
    row = one(connection, "SELECT * FROM notes WHERE id = %s", [ruling.id])
    if row is None or row.kind != ruling.kind or len(row.procedure) != len(ruling.procedure):
        return None
    texts = [(row.text, ruling.text), *zip(row.procedure, ruling.procedure, strict=True)]
    is_same = all(same_text(*pair) for pair in texts) and same_environment(
        row.environment, ruling.environment
    )
    return row.lesson_id if is_same and (ruling.kind == "taught" or row.lesson_id == ruling.lesson) else None


def _clean_actions(given: object) -> list[dict[str, Any]]:
    return [*map(asdict, nested_inputs.actions(given))]
