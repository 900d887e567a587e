"""Back up one skill: write, check by restoring, give the file its name, and rotate."""

import contextlib
import gzip
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from forge_memory.admin.backup import archives, loading
from forge_memory.admin.backup.rotation import Policy, kept
from forge_memory.core.errors import UnavailableError, VersionError
from forge_memory.core.folder_locks import locked
from forge_memory.core.private_files import make_private_folder, sync_folders
from forge_memory.engine import exports
from forge_memory.postgres import (
    checking,
    erasure_files,
    erasure_list,
    reembedding,
    restoring,
    snapshots,
    visibility,
)
from forge_memory.postgres.connections import Connection


@dataclass(frozen=True, kw_only=True)
class Backup:
    skill: str
    path: Path
    bytes: int
    rows: dict[str, int]
    restored: bool
    """Whether it was checked by restoring, and not only by its checksum."""
    deleted: list[Path]


def back_up(url: str, skill: str, folder: Path, *, check: bool = True, policy: Policy | None) -> Backup:
    """With no policy, nothing is deleted. The skill stays at its revision, whichever that is."""
    with _draft(folder, skill) as draft:
        with snapshots.reading(url, skill) as connection, draft.open("wb") as file:
            _require_one_model(connection)
            about = {
                "instance": visibility.instance(connection),
                "tokens": restoring.tokens_of(connection, skill),
            }
            with gzip.GzipFile(filename="", fileobj=file, mode="wb", compresslevel=3) as packed:
                rows = exports.write(connection, skill, packed, backup=about)
            file.flush()
            os.fsync(file.fileno())
            check = check and snapshots.is_owner(connection) and not checking.is_replica(connection)
        archive = archives.opened(draft)
        archive.require_whole()
        if check:
            with restoring.in_scratch(url) as site:
                loading.load(site, archive)
        list_erasures(url, skill, folder)
        path = draft.replace(folder / archives.name_of(skill, archive.taken.at))
        sync_folders(folder)
        deleted = _rotate(folder, skill, policy, sparing=path) if policy else []
        return Backup(
            skill=skill, path=path, bytes=path.stat().st_size, rows=rows, restored=check, deleted=deleted
        )


def list_erasures(url: str, skill: str, folder: Path) -> int:
    """Bring the folder's list up to date with Postgres. Returns how many were new to it."""
    with snapshots.reading(url, skill) as connection:
        erasures = erasure_list.every(connection)
    with _writing_to(folder):
        return erasure_files.complete(erasure_files.path_in(folder, skill), erasures)


def _require_one_model(connection: Connection) -> None:
    if (snapshots.settings(connection)["embedder"] or "").startswith(reembedding.unfinished("")):
        raise VersionError(
            "It is half way through a change of embedding model. Finish `forge-memory reembed` first."
        )


@contextlib.contextmanager
def _draft(folder: Path, skill: str) -> Iterator[Path]:
    """Its name is always the same, so the next backup clears away what a killed one left."""
    draft = folder / f".{skill}.partial"
    with _writing_to(folder):
        make_private_folder(folder)
    with locked(folder / f".{skill}"), _writing_to(folder):
        try:
            draft.unlink(missing_ok=True)
            draft.touch(mode=0o600, exist_ok=False)
            yield draft
        finally:
            draft.unlink(missing_ok=True)


@contextlib.contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(
            f"Cannot write to {folder}: {error.strerror or error}. Check its owner and its free space."
        ) from error


def _rotate(folder: Path, skill: str, policy: Policy, *, sparing: Path) -> list[Path]:
    """`sparing` may not be the newest, if a clock was ever wrong."""
    found = list(archives.ours(folder, skill))
    keep = kept([each.taken for each in found], policy)
    doomed = [each.path for each in found if each.taken not in keep and each.path != sparing]
    for path in doomed:
        path.unlink()
    return doomed
