"""Which account runs Postgres, given that it refuses to run as root."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from forge_memory.core.errors import UnavailableError
from forge_memory.core.notices import last_lines
from forge_memory.stack import unprivileged_script as script

# Least privilege first. Docker's defaults forbid the first two.
_WAYS = (script.READ_CAPABILITY, script.USER_NAMESPACE, script.FILE_CAPABILITY)


@dataclass(frozen=True, kw_only=True)
class Account:
    launcher: tuple[str, ...] = ()
    owner: tuple[int, int] | None = None

    def take_over(self, folder: Path) -> None:
        """Make one of our own folders this account's, as Postgres requires of its data."""
        if self.owner is None or folder.stat().st_uid == self.owner[0]:
            return
        # The folder itself goes last, so that an interrupted change is taken up again.
        for path in [*folder.rglob("*"), folder]:
            os.chown(path, *self.owner, follow_symlinks=False)


def account_for(program: Path) -> Account:
    """The caller's own, or for root the first way of being `nobody` in which the program runs."""
    if os.geteuid() != 0:
        return Account()
    refusals = ""
    for account in _accounts_for_root():
        trial = subprocess.run(
            [*account.launcher, program, "--version"], capture_output=True, text=True, errors="replace"
        )
        if trial.returncode == 0:
            return account
        refusals += trial.stderr
    raise UnavailableError(
        "Postgres refuses to run as root, and this system does not let root become the user 'nobody':\n"
        f"{last_lines(refusals)}\n"
        "Run as an ordinary user, or set FORGE_MEMORY_POSTGRES_URL to a server of your own."
    )


def _accounts_for_root() -> list[Account]:
    import pwd

    try:
        nobody = pwd.getpwnam("nobody")
    except KeyError:
        return []
    uid, gid = nobody.pw_uid, nobody.pw_gid
    return [
        Account(
            launcher=(sys.executable, "-I", "-S", script.__file__, way, str(uid), str(gid)),
            # In a namespace only the name changes: the files stay root's.
            owner=(0, os.getegid()) if way == script.USER_NAMESPACE else (uid, gid),
        )
        for way in _WAYS
    ]
