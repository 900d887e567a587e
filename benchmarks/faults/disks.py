"""Small disks that can be filled: tmpfs, in a mount namespace that only this process and its children see."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_NEW_MOUNT_NAMESPACE = 0x20000
_ROOMY = "2g"


def enter_own_namespace() -> str | None:
    """Call before any thread starts. Returns why it cannot be done, if it cannot."""
    if sys.platform != "linux":
        return "a mount namespace needs Linux"
    if ctypes.CDLL(None, use_errno=True).unshare(_NEW_MOUNT_NAMESPACE):
        return f"a mount namespace is not permitted ({os.strerror(ctypes.get_errno())})"
    try:
        _mount("--make-rprivate", "/")
    except (OSError, subprocess.CalledProcessError) as error:
        return f"mounting is not permitted ({error})"
    return None


@contextmanager
def small_disk(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True)
    _mount("-t", "tmpfs", "-o", f"size={_ROOMY},mode=700", "tmpfs", folder)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def full(folder: Path) -> Iterator[None]:
    """The disk shrinks to little more than it holds, and a file takes the rest."""
    disk, ballast = os.statvfs(folder), folder / "ballast"
    _mount("-o", f"remount,size={(disk.f_blocks - disk.f_bfree) * disk.f_frsize + 2**25}", folder)
    try:
        with ballast.open("wb", buffering=0) as file:
            while os.statvfs(folder).f_bavail:
                try:
                    file.write(bytes(2**20))
                except OSError:
                    break
        yield
    finally:
        ballast.unlink()
        _mount("-o", f"remount,size={_ROOMY}", folder)


def _mount(*arguments: str | Path) -> None:
    subprocess.run(["mount", *arguments], check=True, capture_output=True)
