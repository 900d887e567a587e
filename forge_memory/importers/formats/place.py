"""Where a record came from, for the formats that keep a verdict or a continuation in another file."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from forge_memory.core.errors import InvalidInputError
from forge_memory.core.reading import files
from forge_memory.importers import spellings

T = TypeVar("T")


@dataclass
class RecordPlace:
    path: Path
    tell: Callable[[str], None]
    memo: dict[object, Any] = field(default_factory=dict)
    """Shared by all files of one import."""
    unread: Counter[str] = field(default_factory=Counter)
    """What looks like a call and became no step, by the reason."""
    line: int = 0
    rejected: list[str] = field(default_factory=list)
    """Why parts of the record at `line` gave no attempt."""

    @property
    def folders(self) -> list[Path]:
        """Its own folder first. Stdin has none."""
        return [] if self.path == files.STDIN else list(self.path.resolve().parents)

    @contextlib.contextmanager
    def apart(self, name: str) -> Iterator[None]:
        """Where a record has many attempts, a bad one does not take the rest with it."""
        try:
            yield
        except InvalidInputError as error:
            self.rejected.append(f"{name}: {error}")

    def once(self, work: Callable[..., T], *arguments: object) -> T:
        if (work, arguments) not in self.memo:
            self.memo[work, arguments] = work(*arguments)
        found: T = self.memo[work, arguments]
        return found


def mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def mappings(value: object) -> list[Mapping[str, Any]]:
    return [each for each in value if isinstance(each, Mapping)] if isinstance(value, list) else []


def required_list(record: Mapping[str, Any], name: str, speaker: str = "role") -> list[Mapping[str, Any]]:
    """A transcript's entries, with who speaks in each spelled one way."""
    given = record.get(name)
    if not isinstance(given, list) or len(mappings(given)) != len(given):
        raise InvalidInputError(f'The field "{name}" must be a list of objects.')
    return [
        {**each, speaker: spellings.keyword(each[speaker])} if speaker in each else each for each in given
    ]
