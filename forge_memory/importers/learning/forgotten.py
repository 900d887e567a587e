"""Keep out of a skill what `forget` erased from it, though the logs still hold it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime

from dream.model import digest
from forge_memory.core.names import reflection_id
from forge_memory.importers.drafts import Draft
from forge_memory.postgres import episodes, learning
from forge_memory.postgres.connections import Connection


class Forgotten:
    def __init__(self) -> None:
        self.attempts: set[str] = set()
        """Those that were left out. A forked session repeats an attempt under another task's id."""

    def leave_out(self, connection: Connection, drafts: Mapping[int, Draft]) -> dict[int, Draft]:
        episodes.hold_off_erasure(connection)
        subjects = {subject for draft in drafts.values() for subject in _subjects(draft)}
        if erased := learning.erasure_times(connection, subjects):
            self.attempts.update(each.attempt.id for each in drafts.values() if _is_erased(each, erased))
        return {
            position: replace(draft, reflections=_not_erased(draft, erased))
            for position, draft in drafts.items()
            if draft.attempt.id not in self.attempts
        }


def _is_erased(draft: Draft, erased: Mapping[str, datetime]) -> bool:
    """What a user did, or was done on a task, after its erasure is new."""
    at = draft.attempt.at
    of_owner = (erased[each] for each in _owners(draft) if each in erased)
    return any(each in erased for each in _own_names(draft)) or any(not at or at <= when for when in of_owner)


def _not_erased(draft: Draft, erased: Mapping[str, datetime]) -> list[str]:
    return [text for text in draft.reflections if _said(draft, text) not in erased]


def _subjects(draft: Draft) -> list[str]:
    """As the list of erasures names them."""
    return [*_own_names(draft), *_owners(draft), *(_said(draft, text) for text in draft.reflections)]


def _own_names(draft: Draft) -> Iterator[str]:
    for shape in filter(None, (draft, draft.as_before)):
        yield from (digest({"attempt": id}) for id in (shape.attempt.id, shape.earlier_id) if id)


def _owners(draft: Draft) -> Iterator[str]:
    for item in {shape.attempt.item for shape in (draft, draft.as_before) if shape}:
        yield digest({"item": item.id})
        if item.user is not None:
            yield from (digest({"user": item.user}), digest({"user": item.user, "item": item.id}))


def _said(draft: Draft, text: str) -> str:
    return digest({"reflection": reflection_id(draft.attempt.id, text)})
