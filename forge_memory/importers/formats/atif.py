"""The Agent Trajectory Interchange Format. It has no verdict, unless the file lies in a Harbor trial."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dream.model import digest
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.reading import files
from forge_memory.importers.attempts import TRANSCRIPT
from forge_memory.importers.formats import common, harbor, steps
from forge_memory.importers.formats.place import RecordPlace, mapping

NAME = "atif"


def recognises(record: Mapping[str, Any]) -> bool:
    return str(record.get("schema_version")).upper().startswith("ATIF")


def attempts(record: Mapping[str, Any], place: RecordPlace) -> list[dict[str, Any]]:
    folder = place.folders[0] if place.folders else None
    if folder and place.path.resolve() in place.once(_parts_in, folder):
        place.tell(f"{place.path} is part of a trajectory beside it, and is read with that.")
        return []
    if trial := harbor.trial_around(place):
        return harbor.attempts_in(trial, place)
    transcript = steps.Trajectory(place)
    transcript.read(record, folder)
    if not (transcript.request.strip() or record.get("session_id")):
        raise InvalidInputError('The task is not known: there is no user step, and no "session_id".')
    attempt = {
        **common.task_of(transcript.request, None if transcript.request.strip() else record["session_id"]),
        "run": NAME,
        TRANSCRIPT: digest(record),
        "at": transcript.at,
    }
    return [transcript.added_to(attempt)]


def _parts_in(folder: Path) -> set[Path]:
    """Continuations and subagents, which are no attempts of their own."""
    parts: dict[Path, set[Path]] = {}
    for path in folder.glob("*.json*"):
        with contextlib.suppress(InvalidInputError):
            if named := steps.parts_named(mapping(files.document(path)), folder):
                parts[path] = named
    # Files that name each other have no first, and must not all be left out.
    return {part for path, named in parts.items() for part in named if path not in parts.get(part, ())}
