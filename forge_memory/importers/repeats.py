"""Tell what of a batch is stored already, though in another shape than it has now."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from dream.model import digest
from forge_memory.core.reading import sessions
from forge_memory.importers.drafts import Draft
from forge_memory.postgres import imports
from forge_memory.postgres.connections import Connection


def to_store(connection: Connection, drafts: Sequence[Draft]) -> dict[int, Draft]:
    """By position. A draft that is left out is stored whole."""
    imports.take_turn(connection)
    older = [each.as_before for each in drafts if each.as_before]
    ids = {each.attempt.id for each in drafts if each.grows or each.as_before}
    ids |= {id for each in older for id in (each.attempt.id, each.earlier_id) if id}
    stored = imports.stored_shapes(connection, ids) if ids else {}
    steps = {id: row.steps for id, row in stored.items()}
    found = {}
    for position, draft in enumerate(drafts):
        if not draft.grows:
            found[position] = _as_stored(draft, stored)
        elif end := _unstored_end(connection, draft, steps):
            found[position] = end
        elif draft.verdicts and (row := stored.get(draft.attempt.id)):
            # Its verdict may have turned up since.
            found[position] = replace(draft, attempt=replace(draft.attempt, fingerprint=row.fingerprint))
    return found


def _unstored_end(connection: Connection, draft: Draft, steps: dict[str, int]) -> Draft | None:
    whole = draft.attempt

    def steps_of(id: str) -> int | None:
        if id != whole.id:  # Those were looked up for the batch.
            steps.update({key: row.steps for key, row in imports.stored_shapes(connection, [id]).items()})
        return steps.get(id)

    end = max(len(whole.actions), 1)
    if (start := sessions.first_unstored(whole.id, 0, end, steps_of)) >= end:
        return None
    id = sessions.part_id(whole.id, start)
    steps[id] = len(whole.actions) - start
    if not start:
        return draft
    rest = replace(whole, id=id, actions=whole.actions[start:], fingerprint=digest(whole.fingerprint, start))
    return replace(draft, attempt=rest)


def _as_stored(draft: Draft, stored: Mapping[str, Any]) -> Draft:
    """What an earlier release read otherwise stays as that stored it. It may still gain its verdict."""
    before, own = draft.as_before, stored.get(draft.attempt.id)
    if before is None or (own and own.fingerprint == draft.attempt.fingerprint):
        return draft
    if before.attempt.id not in stored and before.earlier_id not in stored:
        return draft
    return replace(before, verdicts=before.verdicts or draft.verdicts).under(before.attempt.id)
