"""Programs from conda-forge. Rattler checks each package against the SHA-256 in the channel's index."""

import hashlib
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from forge_memory._errors import InvalidInputError, UnavailableError
from forge_memory.stack import conda_script
from forge_memory.stack.files import locked, staged
from forge_memory.stack.notices import last_lines, notice

# The room that conda packages leave in their binaries for the path they are installed at.
_LONGEST_PREFIX = 255


@dataclass(frozen=True, kw_only=True)
class CondaPrograms:
    name: str
    description: str
    specs: tuple[str, ...]

    def folder(self, home: Path) -> Path:
        # The path is written into the programs, so a home that was moved needs them afresh.
        identity = hashlib.sha256(repr((str(home), self.specs)).encode()).hexdigest()[:8]
        return home / "programs" / f"{self.name}-{identity}"

    def fetch(self, home: Path) -> Path:
        """Their folder, installed first if it is missing."""
        folder = self.folder(home)
        if not folder.exists():
            with locked(folder):
                if not folder.exists():
                    self._install(folder)
        return folder

    def _install(self, folder: Path) -> None:
        if (excess := len(os.fsencode(folder)) - _LONGEST_PREFIX) > 0:
            raise InvalidInputError(
                f"The path of the home folder is {excess} bytes too long for programs from conda-forge. "
                "Set FORGE_MEMORY_HOME to a folder with a shorter path."
            )
        notice(f"fetching {self.description}")
        with staged(folder) as draft:
            result = subprocess.run(
                [sys.executable, "-P", conda_script.__file__, draft, folder, *self.specs],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                text=True,
                errors="replace",
            )
            if result.returncode != 0:
                raise UnavailableError(
                    f"Could not fetch {' and '.join(self.specs)} from conda-forge:\n"
                    f"{last_lines(result.stdout)}\n"
                    "Check the network (HTTPS_PROXY and SSL_CERT_FILE are honoured) and try again, or set "
                    "FORGE_MEMORY_POSTGRES_URL and FORGE_MEMORY_NEO4J_URL to servers of your own."
                )
