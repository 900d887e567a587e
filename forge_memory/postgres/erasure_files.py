"""A skill's list of erasures in a file, where it survives the loss of the database."""

import json
import os
import re
import warnings
from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path

from forge_memory.core.errors import InvalidInputError
from forge_memory.core.private_files import make_private_folder, sync_folders
from forge_memory.core.reading import files
from forge_memory.core.reading.lines import Unreadable
from forge_memory.core.settings import Settings
from forge_memory.postgres.erasure_list import KINDS, Erasure


def backup_folder(settings: Settings) -> Path:
    given = os.environ.get("FORGE_MEMORY_BACKUPS", "").strip()
    return Path(given).expanduser().absolute() if given else settings.home / "backups"


def path_in(folder: Path, skill: str) -> Path:
    return folder / f"{skill}.erasures.jsonl"


def note(settings: Settings, skill: str, erasures: Collection[Erasure]) -> None:
    """After their commit. They stand whether or not this works."""
    path = path_in(backup_folder(settings), skill)
    try:
        if erasures:
            _append(path, erasures)
    except OSError as error:
        warnings.warn(
            f"The erasure is done, but {path} could not be written: {error.strerror or error}. Until "
            "the next backup, only Postgres knows to repeat it after a restore. Check FORGE_MEMORY_BACKUPS.",
            stacklevel=2,
        )


def complete(path: Path, erasures: Collection[Erasure]) -> int:
    """Add those that the file lacks, and say how many they were. An empty list is written too."""
    listed = {erasure for _, erasure in _listed(path)} if path.exists() else set()
    missing = [erasure for erasure in erasures if erasure not in listed]
    _append(path, missing)
    return len(missing)


def read(path: Path) -> list[Erasure]:
    erasures = []
    for number, erasure in _listed(path):
        if erasure is None:
            raise InvalidInputError(
                f"{path}, line {number}, is no erasure that this version can read, so one might be "
                "missed. Mend or delete that line. Nothing was restored."
            )
        erasures.append(erasure)
    return erasures


def _append(path: Path, erasures: Collection[Erasure]) -> None:
    """In one write, so that processes can share the file."""
    text = "".join(f"{json.dumps(vars(each) | {'at': each.at.isoformat()})}\n" for each in erasures)
    make_private_folder(path.parent)
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        is_new = file.tell() == 0
        if not is_new:
            file.seek(-1, os.SEEK_END)
        # A line that a crash cut short must not swallow this one.
        file.write((b"" if file.read(1) in (b"", b"\n") else b"\n") + text.encode())
        file.flush()
        os.fsync(file.fileno())
    if is_new:
        sync_folders(path.parent)


def _listed(path: Path) -> Iterator[tuple[int, Erasure | None]]:
    with files.open_text(path.absolute()) as text:
        for line in text.lines():
            if isinstance(line, Unreadable):
                yield line.line, None
            # Lists that were joined end to end may have a byte order mark on any line.
            elif written := line.value.strip().lstrip("\ufeff"):
                yield line.line, _parsed(written)


def _parsed(line: str) -> Erasure | None:
    try:
        said = json.loads(line)
        at = datetime.fromisoformat(said["at"])
        erasure = Erasure(str(said["id"]), said["kind"], said["digest"], at, str(said["instance"]))
        is_sound = erasure.kind in KINDS and re.fullmatch("[0-9a-f]{16}", erasure.digest) and at.tzinfo
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return erasure if is_sound else None
