"""Private files, locks, and folders that are either whole or absent."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from forge_memory.core.errors import UnavailableError
from forge_memory.core.notices import notice

_QUIET_WAIT_SECONDS = 2


def make_private_folder(folder: Path) -> None:
    """Create it and its missing parents for the owner alone. Folders that exist keep their permissions."""
    if not folder.parent.exists():
        make_private_folder(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)


def write_private(path: Path, text: str) -> None:
    """Replace the file in one step with one that only its owner reads."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.")
    with os.fdopen(descriptor, "w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(descriptor)
    Path(draft).replace(path)


def read_number(path: Path) -> int | None:
    """The number on the file's first line, if there is such a file and such a number."""
    try:
        return int(path.read_bytes().partition(b"\n")[0])
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def explaining_os_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(
            f"Cannot use {folder}: {error}. Check its owner and the free space, "
            "or set FORGE_MEMORY_HOME to a folder that you can write to."
        ) from error


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only thread or process that changes the folder. The lock ends with its holder."""
    from filelock import FileLock, Timeout

    with explaining_os_errors(folder):
        make_private_folder(folder.parent)
        lock = FileLock(folder.with_name(f"{folder.name}.lock"), mode=0o600)
        try:
            lock.acquire(timeout=_QUIET_WAIT_SECONDS)
        except Timeout:
            notice(f"waiting for another process that is working on {folder}")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a draft that becomes the folder if the block succeeds. The caller holds the lock."""
    prefix = f"{folder.name}.partial-"
    for abandoned in folder.parent.glob(f"{prefix}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    # A new name each time: the child of a killed process may still be writing to the last draft.
    draft = Path(tempfile.mkdtemp(dir=folder.parent, prefix=prefix))
    try:
        yield draft
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
