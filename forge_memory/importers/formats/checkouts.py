"""The checkout that a logged session worked in, which may be gone, or on another machine."""

import re
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from forge_memory.core import repositories

_INNER_WORKTREE = re.compile(r"[/\\]\.(?:claude[/\\])?worktrees[/\\].*")


class Checkout(NamedTuple):
    root: str = ""
    repository: str = ""

    @property
    def environment(self) -> dict[str, str]:
        """As the hooks name it."""
        return {"repository": self.repository} if self.repository else {}


def checkout_at(folder: str, is_in_git: bool, url: str = "") -> Checkout:
    """Outside git a folder's name is often a temporary one, and so is no fact."""
    folder = _INNER_WORKTREE.sub("", folder).rstrip("/\\")
    if Path(folder).is_absolute() and (
        root := repositories.git(Path(folder), "rev-parse", "--show-toplevel")
    ):
        return Checkout(root, repositories.source_of(Path(root))[1])
    if remote := repositories.remote_of(url[:2000]):
        return Checkout(folder, remote[1])
    return Checkout(folder, PureWindowsPath(folder).name) if is_in_git else Checkout()
