"""Change a folder alone, and leave it either whole or absent."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from forge_memory.core.notices import notice
from forge_memory.core.private_files import explaining_os_errors, make_private_folder

_QUIET_WAIT_SECONDS = 2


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
