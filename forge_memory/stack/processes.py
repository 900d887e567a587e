"""Servers as detached processes: start one, find it again, and stop it."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from forge_memory.core.polling import poll

POLL_SECONDS = 0.05

# The shell exits at once, so the server is no child of ours. It records the pid even if we are killed.
_DETACH = 'pid_file=$1; shift; "$@" & echo $! > "$pid_file"'


def plain_environment() -> dict[str, str]:
    """Servers outlive their starter, and should inherit neither its secrets nor its PG* and Java options."""
    locale = "en_US.UTF-8" if psutil.MACOS else "C.UTF-8"
    return {"PATH": os.defpath, "LC_ALL": locale}


def start_detached(command: Sequence[str | Path], *, log: Path, pid_file: Path) -> psutil.Process | None:
    """Start it in a session of its own, with none of our descriptors. None if it has already ended."""
    with log.open("ab") as output:
        subprocess.run(
            ["/bin/sh", "-c", _DETACH, "sh", pid_file, *command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=pid_file.parent,
            env=plain_environment(),
            start_new_session=True,
            umask=0o077,
        )
    return _process_in(pid_file)


def find(*pid_files: Path, argument: str) -> psutil.Process | None:
    """The process that one of the files names, unless it has ended or another program now has its pid."""
    for pid_file in pid_files:
        process = _process_in(pid_file)
        with suppress(psutil.Error):
            if process is not None and argument in process.cmdline():
                return process
    return None


def is_alive(process: psutil.Process) -> bool:
    try:
        # In a container with no init process, nothing reaps a server that has ended.
        is_zombie = process.status() == psutil.STATUS_ZOMBIE
        # A Java process shows as a zombie while its other threads still hold its port and its locks.
        return process.is_running() and (not is_zombie or process.num_threads() > 1)
    except psutil.NoSuchProcess:
        return False


def stop(process: psutil.Process, polite_signal: signal.Signals, *, patience: float) -> None:
    """Ask it to end, and kill it if it does not. Both databases recover from that."""
    for signal_number in (polite_signal, signal.SIGKILL):
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal_number)
        if poll(lambda: not is_alive(process), every=POLL_SECONDS, seconds=patience):
            return


def read_number(path: Path) -> int | None:
    """The number on the file's first line, if there is such a file and such a number."""
    try:
        return int(path.read_bytes().partition(b"\n")[0])
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None


def _process_in(pid_file: Path) -> psutil.Process | None:
    pid = read_number(pid_file)
    with suppress(psutil.Error, OverflowError):
        if pid is not None and pid > 0:
            return psutil.Process(pid)
    return None
