"""Which repository a folder belongs to. Its name is the environment of a coding agent's work."""

import os
import re
import subprocess
from pathlib import Path
from urllib.parse import unquote

_URL = re.compile(r"[\w+.-]+://(?:[^/]*@)?([^/]+?)(?::\d*)?/(.*)|(?:[^/]*@)?([^/:]+):(.*)")
_MOST_HOPS = 10


def git(folder: Path, *arguments: str) -> str | None:
    """None where it fails, as it does outside a repository."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, timeout=20, check=True)
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
    return os.fsdecode(done.stdout).removesuffix("\n")


def remote_of(url: str) -> tuple[str, str] | None:
    """Its host and path, and its name. None for a folder."""
    if url.startswith("file://") or not (found := _URL.fullmatch(url)):
        return None
    host, path = found[1] or found[3], (found[2] or found[4] or "").strip("/").removesuffix(".git")
    return f"{host}/{path}".lower(), path.rpartition("/")[2]


def source_of(root: Path) -> tuple[str, str]:
    """What it was cloned from, through any clones on this machine, and the name of that."""
    for _ in range(_MOST_HOPS):
        shared = git(root, "rev-parse", "--git-common-dir")
        if shared is None:
            break
        root = (root / shared).resolve()
        root = root.parent if root.name in (".git", ".bare") else root
        remotes = (git(root, "remote") or "").split()
        if not remotes:
            break
        url = git(root, "remote", "get-url", "origin" if "origin" in remotes else remotes[0]) or ""
        if remote := remote_of(url):
            return remote
        root = (root / (unquote(url.removeprefix("file://")) if url.startswith("file://") else url)).resolve()
    return str(root), root.name.removesuffix(".git")
