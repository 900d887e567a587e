"""Drop old packets' content and old attempts' outputs, or say what that would free."""

import json
from collections.abc import Callable
from typing import Any

from dream.excerpts import with_excerpts
from dream.model import Action
from forge_memory.core.observing.events import event
from forge_memory.core.retention import FOREVER, Days, Droppable
from forge_memory.postgres import options, retention
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.context import Skill

MOST_PACKETS, MOST_ATTEMPTS = 100_000, 5_000
"""After one dream. The next goes on from there."""
_PACKETS_AT_ONCE, _ATTEMPTS_AT_ONCE = 1_000, 20
_SAMPLED = 50


def apply_retention(skill: Skill) -> None:
    packets = _in_batches(skill, "keep_packets_days", retention.drop_packets, _PACKETS_AT_ONCE, MOST_PACKETS)
    attempts = _in_batches(skill, "keep_outputs_days", _drop_outputs, _ATTEMPTS_AT_ONCE, MOST_ATTEMPTS)
    if packets or attempts:
        event("retention.applied", skill=skill.name, packets=packets, attempts=attempts)


def _in_batches(
    skill: Skill, option: options.Period, drop: Callable[[Connection, int, int], int], at_once: int, most: int
) -> int:
    done = 0
    while done < most:
        with skill.database.transaction(all_users=True) as connection:
            # Read for each batch, so that turning it off stops what is under way.
            days = options.days(connection, option)
            dropped = 0 if days == FOREVER else drop(connection, days, min(at_once, most - done))
        done += dropped
        if dropped < at_once:
            break
    return done


def _drop_outputs(connection: Connection, days: int, most: int) -> int:
    rows = retention.claim_attempts(connection, days, most)
    retention.keep_excerpts(connection, [(row.id, *_kept_of(row)) for row in rows])
    return len(rows)


def _kept_of(row: Any) -> tuple[list[Any], str]:
    actions = [Action(**each) for each in row.actions]
    cut, output = with_excerpts(actions, row.output, is_private=row.user_id is not None)
    return [old | {"output": new.output} for old, new in zip(row.actions, cut, strict=True)], output


def droppable(connection: Connection, packet_days: Days, output_days: Days) -> Droppable:
    packets = packet_bytes = attempts = stored = 0
    sample: list[Any] = []
    if packet_days != FOREVER:
        packets, packet_bytes = retention.due_packets(connection, packet_days)
    if output_days != FOREVER:
        attempts, stored, sample = retention.due_attempts(connection, output_days, _SAMPLED)
    freed = sum(row.bytes * _share_dropped(row) for row in sample) / (sum(row.bytes for row in sample) or 1)
    return Droppable(
        packets=packets, packet_bytes=packet_bytes, attempts=attempts, output_bytes=round(stored * freed)
    )


def _share_dropped(row: Any) -> float:
    return max(0, 1 - len(json.dumps(_kept_of(row))) / len(json.dumps([row.actions, row.output])))
