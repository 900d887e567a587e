"""Store a history in bulk, by the writes that restore an export."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from dream.model import Action, Attempt
from forge_memory import Memory
from forge_memory.postgres import episodes, snapshots


def load(memory: Memory, runs: Iterable[Sequence[Attempt]]) -> int:
    """Returns how many attempts there were. They are all pending, as if recorded one by one."""
    skill, seen, count = memory._skill, set(), 0
    for attempts in runs:
        with skill.database.transaction(all_users=True) as connection:
            first = attempts[0]
            run = episodes.RunRow(id=first.run, environment=first.environment, target=first.target)
            episodes.open_run(connection, run)
            for item in dict.fromkeys(each.item for each in attempts if each.item not in seen):
                skill.store_attempted(connection, item)
                seen.add(item)
            tables, rows = snapshots.tables(connection), [_rows(each) for each in attempts]
            for name in rows[0]:
                if given := list(itertools.chain.from_iterable(each[name] for each in rows)):
                    snapshots.insert(connection, tables[name], given)
        count += len(attempts)
    return count


def _stored(action: Action) -> dict[str, Any]:
    return {"command": action.command} | (
        {} if action.ok is None else {"ok": action.ok, "output": action.output}
    )


def _rows(attempt: Attempt) -> dict[str, list[dict[str, Any]]]:
    about = {"attempt_id": attempt.id}
    return {
        "attempts": [
            {
                "id": attempt.id,
                "run_id": attempt.run,
                "item_key": attempt.item.key,
                "environment": attempt.environment,
                "target": attempt.target,
                "actions": [_stored(action) for action in attempt.actions],
                "output": attempt.output,
                "shown": attempt.shown,
                "fingerprint": "",
                "at": attempt.at.isoformat(),
            }
        ],
        "verdicts": [about | {"id": f"v-{attempt.id}", "passed": attempt.passed, "verified": True}]
        * (attempt.passed is not None),
        "reflections": [about | {"id": each.id, "text": each.text} for each in attempt.reflections],
        "pending": [about | {"item_key": attempt.item.key}] * (1 + len(attempt.reflections)),
    }
