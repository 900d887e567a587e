"""A backup's file: a gzipped export, whose header says whose it is and whose last line has its checksum."""

import gzip
import hashlib
import json
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from forge_memory.admin.backup.rotation import Taken
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.names import skill_name
from forge_memory.engine import exports

_NAME = re.compile(r"([a-z][a-z0-9_]*)\.\d{8}T\d{6}\.\d{6}Z\.jsonl\.gz")
_ROW = re.compile(rb'\{"table":"(\w+)","row":(\{.*\})\}\n', re.DOTALL)
_LONGEST_HEADER = 50_000_000
_UNREADABLE = (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError, RecursionError)


@dataclass(frozen=True)
class BackupFile:
    path: Path
    header: dict[str, Any]
    skill: str
    taken: Taken

    def rows(self) -> Iterator[tuple[str, str]]:
        """Each row's table and its JSON. Raises, at the end at the latest, if the file is not whole."""
        checksum, counts = hashlib.sha256(), Counter[str]()
        try:
            with gzip.open(self.path) as file:
                checksum.update(file.readline())
                while row := _ROW.fullmatch(line := file.readline()):
                    checksum.update(line)
                    counts[row[1].decode()] += 1
                    yield row[1].decode(), row[2].decode()
                end = json.loads(line)
                if end["sha256"] != checksum.hexdigest() or Counter(end["rows"]) != counts or file.read(1):
                    raise ValueError("its checksum does not match")
        except _UNREADABLE as error:
            raise _damaged(self.path, error) from error

    def require_whole(self) -> None:
        exports.require_known(str(self.path), self.header)
        for _ in self.rows():
            pass


def name_of(skill: str, at: datetime) -> str:
    return f"{skill}.{at.astimezone(UTC):%Y%m%dT%H%M%S.%f}Z.jsonl.gz"


def opened(path: Path) -> BackupFile:
    """Reads only the header."""
    try:
        with gzip.open(path) as file:
            header = json.loads(file.readline(_LONGEST_HEADER))
        if "backup" in header and exports.is_header(header):
            taken = Taken(
                datetime.fromisoformat(header["at"]).astimezone(UTC), str(header["backup"]["instance"])
            )
            return BackupFile(path, header, skill_name(header["skill"]), taken)
    except gzip.BadGzipFile:
        pass
    except (FileNotFoundError, PermissionError) as error:
        raise InvalidInputError(f"{path} cannot be read: {error.strerror}.") from error
    except (*_UNREADABLE, AttributeError) as error:
        raise _damaged(path, error) from error
    raise InvalidInputError(
        f"{path} does not start as a backup does. If it is encrypted, decrypt it; if it is an export, "
        "use `forge-memory import`."
    )


def named_in(folder: Path) -> dict[str, list[Path]]:
    """By skill, oldest first: the files that are named as backups are."""
    found: dict[str, list[Path]] = {}
    for path in sorted(folder.glob("*.jsonl.gz")):
        if name := _NAME.fullmatch(path.name):
            found.setdefault(name[1], []).append(path)
    return found


def ours(folder: Path, skill: str) -> Iterator[BackupFile]:
    """Those that still have the name that they were written under. No other file is ever deleted."""
    for path in named_in(folder).get(skill, []):
        if path.is_symlink() or not path.is_file():
            continue
        try:
            archive = opened(path)
        except InvalidInputError:
            continue
        if path.name == name_of(archive.skill, archive.taken.at):
            yield archive


def _damaged(path: Path, error: Exception) -> InvalidInputError:
    cause = "a line cannot be read" if isinstance(error, json.JSONDecodeError | KeyError) else error
    return InvalidInputError(
        f"{path} is damaged or cut short ({cause}). Nothing was changed. "
        "Use another copy, or an earlier backup."
    )
