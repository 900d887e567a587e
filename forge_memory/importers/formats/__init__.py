"""The formats that `import` detects. To add one, write a module like these and list it here."""

from collections.abc import Mapping
from typing import Any, Protocol

from forge_memory.importers.formats import atif, harbor, messages, mini_swe_agent, plain, swe_bench, tau_bench
from forge_memory.importers.formats.place import RecordPlace


class Format(Protocol):
    NAME: str

    def recognises(self, record: Mapping[str, Any]) -> bool: ...

    def attempts(self, record: Mapping[str, Any], place: RecordPlace) -> list[dict[str, Any]]:
        """The record as records of the attempts JSONL."""


FORMATS: tuple[Format, ...] = (harbor, atif, mini_swe_agent, swe_bench, tau_bench, messages, plain)
"""The first that recognises a file's first record reads the file."""
