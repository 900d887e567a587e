"""The writes that wait for one skill at one address, as numbered files under the home folder.

One file a write, because a file appears whole or not at all, and can be removed on a disk that is full.
"""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from dream.model import digest
from forge_memory.core.errors import InvalidInputError, UnavailableError, VersionError
from forge_memory.core.private_files import explaining_os_errors, make_private_folder, sync_folders
from forge_memory.spool.writes import Write

FORMAT = 1
LARGEST_SPOOL = 2**30
"""In bytes, counting each write as whole blocks."""
_BLOCK = 4096
_LOCK_SECONDS = 30
_POLL_SECONDS = 0.002
_NAME = re.compile(r"(\d+)\.json", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class About:
    address: str = "unknown"
    """Where the writes were meant to go, without credentials."""
    instance: str | None = None
    """Of the skill, as it was last seen there."""

    @property
    def is_server(self) -> bool:
        return self.address.lower().startswith("http")


class Spool:
    """Safe for any number of threads and processes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name
        self.skill = folder.name.partition("-")[0]
        # It exists only while it holds a write, so that one system call tells whether any waits.
        self._waiting = folder / "waiting"
        self._waiting_path = os.fsencode(self._waiting)
        self._refused = folder / "refused"
        self._draft = folder / "draft"
        self._tally = folder / "tally"
        self._is_tallied = False

    @classmethod
    def of(cls, home: Path, skill: str, *destination: str) -> "Spool":
        return cls(home / "spool" / f"{skill}-{digest(destination)[:8]}")

    def has_waiting(self) -> bool:
        return os.access(self._waiting_path, os.F_OK)

    def waiting(self) -> list[int]:
        if not self.has_waiting():
            return []
        # A listing made while others write could show a later write without an earlier one.
        with self._changing():
            numbers = _numbers(self._waiting)
            if not numbers:
                with contextlib.suppress(FileNotFoundError):
                    for stray in self._waiting.iterdir():
                        stray.replace(self.folder / f"stray-{stray.name}")
                    self._waiting.rmdir()
            return numbers

    def counts(self) -> tuple[int, int]:
        """How many writes wait, and how many were refused. It takes no lock."""
        with explaining_os_errors(self.folder):
            return len(_numbers(self._waiting)), len(_numbers(self._refused))

    def refused(self) -> dict[int, str]:
        """With the reason for each."""
        reasons = dict.fromkeys(_numbers(self._refused), "The disk had no room for the reason.")
        for number in reasons:
            with contextlib.suppress(FileNotFoundError):
                reasons[number] = self._reason_file(number).read_text("utf-8", "replace") or reasons[number]
        return reasons

    def append(self, write: Write) -> None:
        """Returns once the write is on the disk."""
        content = _encoded(write)
        with self._changing():
            number = self._reserve(_blocks(len(content)))
            self._store(_file(self._waiting, number), content)

    def rewrite(self, number: int, write: Write) -> None:
        """In its place, whether it waits or was refused."""
        with self._changing():
            for path in (_file(self._waiting, number), _file(self._refused, number)):
                if path.exists():
                    self._store(path, _encoded(write))

    def strays(self) -> list[Path]:
        """Files that were found among the writes, and are none."""
        return list(self.folder.glob("stray-*"))

    def read(self, number: int) -> Write | None:
        """None if it has left the spool."""
        for folder in (self._waiting, self._refused):
            path = _file(folder, number)
            try:
                with explaining_os_errors(self.folder), contextlib.suppress(FileNotFoundError):
                    fields = json.loads(path.read_bytes())
                    if (found := fields.pop("format")) > FORMAT:
                        raise VersionError(f"{path} has the newer format {found}. Upgrade Forge Memory.")
                    return Write(**fields | {"at": datetime.fromisoformat(fields["at"])})
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise InvalidInputError(f"The file {path.name} is damaged ({error!r}).") from error
        return None

    def remove(self, number: int) -> None:
        with explaining_os_errors(self.folder):
            for path in (_file(self._waiting, number), _file(self._refused, number)):
                path.unlink(missing_ok=True)
            self._reason_file(number).unlink(missing_ok=True)

    def refuse(self, number: int, reason: str) -> None:
        """Set a write aside, where it holds up no other."""
        with self._changing():
            make_private_folder(self._refused)
            with contextlib.suppress(FileNotFoundError):  # It was refused before.
                _file(self._waiting, number).replace(_file(self._refused, number))
            with contextlib.suppress(OSError):
                self._store(self._reason_file(number), reason.encode(errors="replace"))

    def about(self) -> About:
        try:
            return About(**json.loads((self.folder / "about.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return About()

    def describe(self, about: About) -> None:
        if about != self.about():
            with self._changing():
                make_private_folder(self._refused)
                self._store(self.folder / "about.json", json.dumps(vars(about)).encode())

    @contextlib.contextmanager
    def replaying(self, patience: float = -1) -> Iterator[bool]:
        """Be the only one who takes writes out. False if another still is after `patience` seconds."""
        lock = FileLock(self.folder / "replay.lock", mode=0o600)
        try:
            with explaining_os_errors(self.folder), contextlib.suppress(Timeout):
                make_private_folder(self.folder)
                lock.acquire(timeout=patience, poll_interval=10 * _POLL_SECONDS)
            yield lock.is_locked
        finally:
            lock.release()

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        with explaining_os_errors(self.folder):
            if not self.folder.exists():
                make_private_folder(self.folder)
                sync_folders(*self.folder.parents[:2])
            lock = FileLock(self.folder / "write.lock", mode=0o600)
            with lock.acquire(timeout=_LOCK_SECONDS, poll_interval=_POLL_SECONDS):
                try:
                    yield
                finally:
                    # Ours if the disk was full, else that of a killed writer, which acknowledged nothing.
                    self._draft.unlink(missing_ok=True)

    def _reserve(self, size: int) -> int:
        """The tally only saves a listing. It is not flushed, so each process begins by counting."""
        try:
            last, used = map(int, self._tally.read_bytes().split())
        except (FileNotFoundError, ValueError):
            last, used = 0, LARGEST_SPOOL
        if not self._is_tallied or used + size > LARGEST_SPOOL:
            sizes = _sizes(self._waiting) | _sizes(self._refused)
            last, used, self._is_tallied = max([last, *sizes]), sum(sizes.values()), True
        if used + size > LARGEST_SPOOL:
            raise UnavailableError(
                f"Memory is unavailable, and the spool {self.folder} has reached its limit of "
                f"{LARGEST_SPOOL:,} bytes. This write was not stored. See `forge-memory spool list`."
            )
        with open(self._tally, "wb", opener=lambda path, flags: _private(path, flags & ~os.O_TRUNC)) as file:
            file.write(b"%20d %20d" % (last + 1, used + size))
        return last + 1

    def _store(self, path: Path, content: bytes) -> None:
        with open(self._draft, "wb", opener=_private) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if not path.parent.exists():
            make_private_folder(path.parent)
            sync_folders(self.folder)
        self._draft.replace(path)
        sync_folders(path.parent)

    def _reason_file(self, number: int) -> Path:
        return _file(self._refused, number).with_suffix(".txt")


def spools_under(home: Path, skill: str | None = None) -> list[Spool]:
    if not os.access(home / "spool", os.R_OK):
        return []
    with explaining_os_errors(home):
        return [Spool(path) for path in sorted((home / "spool").glob(f"{skill or '*'}-*")) if path.is_dir()]


def _encoded(write: Write) -> bytes:
    return json.dumps({"format": FORMAT, **vars(write)}, default=datetime.isoformat).encode()


def _file(folder: Path, number: int) -> Path:
    return folder / f"{number:012}.json"


def _numbers(folder: Path) -> list[int]:
    try:
        return sorted(int(name[1]) for path in folder.iterdir() if (name := _NAME.fullmatch(path.name)))
    except FileNotFoundError:
        return []


def _sizes(folder: Path) -> dict[int, int]:
    sizes = {}
    for number in _numbers(folder):
        with contextlib.suppress(FileNotFoundError):
            sizes[number] = _blocks(_file(folder, number).stat().st_size)
    return sizes


def _blocks(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
