"""Write files and folders that only their owner reads, and that survive a crash."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from forge_memory.core.errors import UnavailableError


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


def sync_folders(*folders: Path) -> None:
    """A file's name is only durable once its folder is."""
    for folder in folders if os.name == "posix" else ():
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def explaining_os_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(
            f"Cannot use {folder}: {error}. Check its owner and the free space, "
            "or set FORGE_MEMORY_HOME to a folder that you can write to."
        ) from error
