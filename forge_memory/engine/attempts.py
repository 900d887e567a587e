"""Attempts as callers see them."""

from dataclasses import replace
from typing import Any

from dream.excerpts import DROPPED
from dream.model import facts_of
from forge_memory.core.records import AttemptRecord


def record_of(row: Any) -> AttemptRecord:
    return AttemptRecord(
        id=row.id,
        item=row.item_id,
        title=row.title,
        category=row.category,
        run=row.run_id,
        user=row.user_id,
        environment=dict(facts_of(row.environment)),
        target=row.target,
        at=row.at,
        actions=[_as_given(action) for action in row.actions],
        output=row.output,
        passed=row.passed,
        void=row.judged and row.passed is None,
        score=row.score,
        verified=row.verified is not False,
        reflections=[text for _, text in row.reflections],
        packet=row.packet_id,
        packets=[*row.earlier_packets, row.packet_id] if row.packet_id else [],
        outputs_dropped=any(DROPPED in each.get("output", "") for each in [row._asdict(), *row.actions]),
    )


def redacted(record: AttemptRecord) -> AttemptRecord:
    """What others may know of a private attempt: that it happened, and how it went."""
    hidden: dict[str, Any] = {"actions": [], "reflections": [], "environment": {}, "output": "", "title": ""}
    hidden |= {"user": None, "target": None, "category": None, "packet": None, "packets": []}
    return replace(record, item="(private)", run="", **hidden)


def _as_given(action: dict[str, Any]) -> Any:
    given = {field: value for field, value in action.items() if field != "output" or value}
    return given["command"] if given.keys() == {"command"} else given
