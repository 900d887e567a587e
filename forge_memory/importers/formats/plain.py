"""The attempts JSONL itself."""

from collections.abc import Mapping
from typing import Any

from forge_memory.importers import spellings
from forge_memory.importers.formats.place import RecordPlace

NAME = "attempts"


def recognises(record: Mapping[str, Any]) -> bool:
    names = {name.strip().lower() for name in record}
    return "item" in names or {"actions", "passed"} <= names


def attempts(record: Mapping[str, Any], place: RecordPlace) -> list[dict[str, Any]]:
    return [spellings.fields(record)]
