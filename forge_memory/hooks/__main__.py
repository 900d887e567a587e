"""Become the worker for the current folder, unless it has one. The first hook runs this."""

import contextlib
import fcntl
import os
import time
from pathlib import Path
from typing import IO

from forge_memory.core.observing import logs
from forge_memory.hooks.config import Config
from forge_memory.hooks.entry import LOCK, LOG

_LARGEST_LOG = 1_000_000


def _take(lock: IO[str]) -> bool:
    for _ in range(5):  # A hook that checks for a worker holds it for an instant.
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        time.sleep(0.02)
    return False


def main() -> None:
    folder = Path.cwd()
    with (folder / LOCK).open("a") as lock:
        if not _take(lock) or (config := Config.load(folder)) is None:
            return
        if (folder / LOG).stat().st_size > _LARGEST_LOG:
            os.truncate(folder / LOG, 0)
        for name in [name for name in os.environ if name.startswith("FORGE_MEMORY_")]:
            del os.environ[name]
        os.environ.update(config.variables)
        logs.configure("warning")
        # Only now, with the lock held: until then every hook would start another worker.
        from forge_memory.hooks.worker import Worker

        Worker(folder, config).serve()


if __name__ == "__main__":
    main()
