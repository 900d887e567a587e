"""What Claude Code runs for each hook: `python -I -S entry.py FOLDER EVENT`.

It leaves the event in the folder, and asks the worker for the answer. To start fast it imports nothing of the
package, nor json or pathlib. Whatever happens, it exits 0 by the deadline.
"""

# ruff: noqa: PTH104, PTH116, PTH123, PTH208

import os
import signal
import socket
import sys
import time

DEADLINE_SECONDS = 1.5
MOST_WAITING_EVENTS = 2_000
CONFIG, EVENTS, SOCKET, LOCK, LOG = "config.json", "events", "worker.sock", "worker.lock", "worker.log"

_LARGEST_EVENT = 8_000_000


def is_worker_alive(lock_path: str) -> bool:
    import fcntl

    with open(lock_path, "a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _leave(event: bytes) -> str:
    """On disk, an event outlasts a worker that is still starting."""
    name = f"{time.time_ns()}-{os.getpid()}.json"
    if len(event) <= _LARGEST_EVENT and len(os.listdir(EVENTS)) < MOST_WAITING_EVENTS:
        with open(f"{EVENTS}/{name}.part", "wb") as file:
            file.write(event)
        os.rename(f"{EVENTS}/{name}.part", f"{EVENTS}/{name}")
    return name


def _ask(name: str) -> bytes | None:
    with socket.socket(socket.AF_UNIX) as worker:
        if worker.connect_ex(SOCKET):
            return None
        worker.sendall(f"{name}\n".encode())
        return worker.makefile("rb").read()


def _start_worker() -> None:
    import subprocess

    with open(LOG, "ab") as log:
        # With none of our pipes: the agent waits until they close.
        subprocess.Popen(
            [sys.executable, "-m", "forge_memory.hooks"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def _run(folder: str, event_name: str) -> None:
    event = sys.stdin.buffer.read(_LARGEST_EVENT + 1)
    while sys.stdin.buffer.read(1 << 16):  # The agent must be able to finish writing.
        pass
    os.umask(0o077)
    os.chdir(folder)  # A socket's whole path may have only about 100 bytes.
    os.stat(CONFIG)
    name = _leave(event)
    answer = _ask(name)
    if answer is None and not is_worker_alive(LOCK):
        _start_worker()
    while answer is None and event_name == "UserPromptSubmit":
        time.sleep(0.02)
        answer = _ask(name)
    os.write(1, answer or b"")


if __name__ == "__main__":
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    signal.setitimer(signal.ITIMER_REAL, DEADLINE_SECONDS)
    try:
        _run(*sys.argv[1:])
    finally:
        os._exit(0)
