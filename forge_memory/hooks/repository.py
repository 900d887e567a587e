"""What the hooks need to know of a repository: its root, its test command and its test files."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from forge_memory.core.repositories import git

_TEST_FILE = re.compile(
    r"(?:^|/)(?:tests?|specs?|__tests__|__snapshots__|testdata|e2e)/"
    r"|(?:^|/)(?:test_[^/]*|tests?\.\w+|conftest\.py|pytest\.ini|tox\.ini|(?:jest|vitest)\.config\.\w+)$"
    r"|(?:[._-](?:test|spec)|[a-z]Tests?)\.\w+$"
)
_GENERATED = ("__pycache__", "node_modules", "venv", "target", "build", "dist", ".pytest_cache")
_TEST_COMMANDS = (
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("pytest.ini", "", "pytest"),
    ("pyproject.toml", "pytest", "pytest"),
    ("package.json", '"test"', "npm test"),
    ("Makefile", "\ntest:", "make test"),
)


def root_of(folder: Path) -> Path:
    return Path(git(folder, "rev-parse", "--show-toplevel") or folder).resolve()


def guess_test_command(root: Path) -> str | None:
    for name, sign, command in _TEST_COMMANDS:
        if (root / name).is_file() and sign in "\n" + (root / name).read_text(errors="replace"):
            return command
    return None


def is_test_file(path: str, patterns: Sequence[str]) -> bool:
    return bool(_TEST_FILE.search(path)) or any(fnmatch(path, pattern) for pattern in patterns)


def changes_to_tests(root: Path, patterns: Sequence[str]) -> dict[str, int]:
    """Each test file, with when it last changed, in nanoseconds."""
    listed = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    changes = {}
    for path in _walk(root) if listed is None else listed.split("\0"):
        is_generated = "__pycache__" in path or "node_modules/" in path
        if not is_generated and is_test_file(path, patterns) and (root / path).is_file():
            changes[path] = (root / path).stat().st_ctime_ns
    return changes


def _walk(root: Path) -> list[str]:
    paths = []
    for folder, inner, names in os.walk(root):
        inner[:] = [name for name in inner if name not in _GENERATED and not name.startswith(".")]
        paths += [Path(folder, name).relative_to(root).as_posix() for name in names]
    return paths
