"""Which files a skill has read, so that a file which has not changed is not parsed again.

It is only a cache, in the home folder, and holds digests alone. Without it, files are read again, and
what the skill already has is left out.
"""

import functools
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from dream.model import digest
from forge_memory.core.private_files import explaining_os_errors, make_private_folder, write_private
from forge_memory.postgres import learning
from forge_memory.postgres.context import Skill

_PACKAGE = Path(__file__).parents[2]
_READERS = ("importers", "core/reading")


class Ledger:
    def __init__(self, path: Path, environment: Mapping[str, str]) -> None:
        self._path = path
        self._reading = digest(_readers(), dict(environment))
        self._entries: dict[str, tuple[str, bool]] = {}
        """By file, its stamp and whether it is a log."""
        self._marks: dict[str, tuple[int, str]] = {}
        """The newest rows that the skill had when this was saved."""
        try:
            saved = json.loads(path.read_bytes())
            entries = {key: (stamp, is_log) for key, (stamp, is_log) in saved["files"].items()}
            self._marks = {table: (int(seq), mark) for table, (seq, mark) in saved["marks"].items()}
            self._entries = entries
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            pass  # There is none yet, or it is damaged.

    def stamp_of(self, file: Path) -> str | None:
        """Taken before the file is read, which may grow meanwhile. None for a pipe."""
        try:
            now = file.stat()
        except OSError:
            return None
        changes = now.st_size, now.st_mtime_ns, now.st_ctime_ns
        return digest(self._reading, changes) if file.is_file() else None

    def was_log(self, file: Path, stamp: str | None) -> bool | None:
        """None unless it was read as it is now."""
        known, is_log = self._entries.get(_key(file), ("", None))
        return is_log if known == stamp else None

    def note(self, file: Path, stamp: str | None, *, is_log: bool) -> None:
        if stamp:
            self._entries[_key(file)] = stamp, is_log

    def check_against(self, skill: Skill) -> None:
        """A skill that was dropped, or restored to an earlier time, may lack what was read into it."""
        with skill.database.transaction(all_users=True) as connection:
            if not self._marks.items() <= learning.marks_of(connection, self._marks).items():
                self._entries = {key: entry for key, entry in self._entries.items() if not entry[1]}

    def save(self, skill: Skill) -> None:
        with skill.database.transaction(all_users=True) as connection:
            marks = learning.marks_of(connection, {})
        with explaining_os_errors(self._path.parent):
            make_private_folder(self._path.parent)
            write_private(self._path, json.dumps({"marks": marks, "files": self._entries}))


def _key(file: Path) -> str:
    return digest(str(file.resolve()))


@functools.cache
def _readers() -> str:
    """Their source, so that no change to one can go unnoticed."""
    sources = sorted(each for folder in _READERS for each in (_PACKAGE / folder).rglob("*.py"))
    return hashlib.sha256(b"".join(each.read_bytes() for each in sources)).hexdigest()
