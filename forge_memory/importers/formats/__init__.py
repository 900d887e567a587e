"""The formats that `import` detects. To add one, write a module like these and list it here."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from forge_memory.importers.formats import plain


class Format(Protocol):
    NAME: str

    def recognises(self, record: Mapping[str, Any]) -> bool: ...

    def attempts(self, record: Mapping[str, Any], path: Path) -> list[dict[str, Any]]:
        """The record, which came from `path`, as records of the attempts JSONL."""


FORMATS: tuple[Format, ...] = (plain,)
