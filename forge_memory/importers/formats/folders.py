"""Which files of a folder may hold attempts."""

import re
from pathlib import Path

from forge_memory.core.reading import files

# Claude Code keeps these beside its sessions. A tool's saved output could pass for any format.
_BESIDE_SESSIONS = re.compile(r"/(?:tool-results/[^/]+|agent-[^/]+\.meta\.json|sessions-index\.json)$")
_STREAM = re.compile(
    rb'^(?:\xef\xbb\xbf)?\{ ?"type": ?"(?:system|assistant|user)".*"session_id"', re.MULTILINE
)
_SOURCE_OR_PROSE = (".md", ".py", ".js", ".ts", ".go", ".rs")
_BYTES_TO_DETECT = 8192


def logs_in(path: Path) -> list[Path]:
    """The path itself, or those files anywhere in that folder, by name."""
    found = files.within(path, _is_log)
    return [each for each in found if each == path or not _BESIDE_SESSIONS.search(each.as_posix())]


def _is_log(path: Path) -> bool:
    """A stream has whatever name it was redirected to."""
    if path.suffix in (".traj", ".eval"):
        return True
    if path.suffix in _SOURCE_OR_PROSE:
        return False
    try:
        with path.open("rb") as file:
            return bool(_STREAM.search(file.read(_BYTES_TO_DETECT)))
    except OSError:
        return False
