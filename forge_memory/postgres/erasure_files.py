"""A skill's list of erasures in a file, where it survives the loss of the database."""

import codecs
import json
import os
import re
import warnings
from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path

from forge_memory.core.errors import InvalidInputError
from forge_memory.core.private_files import make_private_folder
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
    listed = {_parsed(line) for _, line in _lines(path)} if path.exists() else set()
    missing = [each for each in erasures if each not in listed]
    _append(path, missing)
    return len(missing)


def read(path: Path) -> list[Erasure]:
    erasures = []
    try:
        for number, line in _lines(path):
            if (erasure := _parsed(line)) is None:
                raise InvalidInputError(
                    f"{path}, line {number}, is no erasure that this version can read, so one might be "
                    "missed. Mend or delete that line. Nothing was restored."
                )
            erasures.append(erasure)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be read: {error.strerror or error}.") from error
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
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """A file's name is only durable once its folder is."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    content = path.read_bytes()
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    lines = content.decode("utf-16" if is_wide else "utf-8", errors="replace").splitlines()
    # Lists that were joined end to end may have a byte order mark on any line.
    stripped = (line.strip().lstrip("\ufeff") for line in lines)
    return ((number, line) for number, line in enumerate(stripped, 1) if line)


def _parsed(line: str) -> Erasure | None:
    try:
        said = json.loads(line)
        at = datetime.fromisoformat(said["at"])
        erasure = Erasure(str(said["id"]), said["kind"], said["digest"], at, str(said["instance"]))
        is_sound = erasure.kind in KINDS and re.fullmatch("[0-9a-f]{16}", erasure.digest) and at.tzinfo
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return erasure if is_sound else None
