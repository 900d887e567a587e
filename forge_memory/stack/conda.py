"""Programs from conda-forge. Rattler checks each package against the SHA-256 in the channel's index."""

import hashlib
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from forge_memory.core.errors import InvalidInputError, UnavailableError
from forge_memory.core.folder_locks import locked, staged
from forge_memory.core.notices import last_lines, notice
from forge_memory.stack.download import require_online

# The room that conda packages leave in their binaries for the path they are installed at.
_LONGEST_PREFIX = 255


@dataclass(frozen=True, kw_only=True)
class CondaPrograms:
    name: str
    description: str
    specs: tuple[str, ...]

    @property
    def pin(self) -> str:
        return " ".join(self.specs)

    def folder(self, home: Path) -> Path:
        # The path is written into the programs, so a home that was moved needs them afresh.
        identity = hashlib.sha256(repr((str(home), self.specs)).encode()).hexdigest()[:8]
        return home / "programs" / f"{self.name}-{identity}"

    def is_in(self, home: Path) -> bool:
        return self.folder(home).exists()

    def fetch(self, home: Path) -> Path:
        """Their folder, installed first if it is missing."""
        folder = self.folder(home)
        if not folder.exists():
            require_online(self.name, home)
            with locked(folder):
                if not folder.exists():
                    self._install(folder)
        return folder

    def pack(self, home: Path, scratch: Path, platform: str) -> list[Path]:
        """The packages themselves, as installed programs work at one path only."""
        notice(f"fetching the packages of {self.name} for {platform}")
        if problem := _run_script("download", scratch, platform, *self.specs):
            raise self._not_fetched(problem, ".")
        return sorted(scratch.iterdir())

    def unpack(self, files: Path, draft: Path, home: Path) -> None:
        if problem := _run_script("unpack", draft, _as_prefix(self.folder(home)), files):
            raise UnavailableError(
                f"Could not install {self.name} from the bundle:\n{problem}\n"
                "Check the free space, or make the bundle again. Nothing was installed."
            )

    def _install(self, folder: Path) -> None:
        prefix = _as_prefix(folder)
        notice(f"fetching {self.description}")
        with staged(folder) as draft:
            if problem := _run_script("install", draft, prefix, *self.specs):
                raise self._not_fetched(
                    problem,
                    ", or set FORGE_MEMORY_POSTGRES_URL and FORGE_MEMORY_NEO4J_URL to servers of your own.",
                )

    def _not_fetched(self, problem: str, ending: str) -> UnavailableError:
        return UnavailableError(
            f"Could not fetch {' and '.join(self.specs)} from conda-forge:\n{problem}\n"
            f"Check the network (HTTPS_PROXY and SSL_CERT_FILE are honoured) and try again{ending}"
        )


def _as_prefix(folder: Path) -> Path:
    if (excess := len(os.fsencode(folder)) - _LONGEST_PREFIX) > 0:
        raise InvalidInputError(
            f"The path of the home folder is {excess} bytes too long for programs from conda-forge. "
            "Set FORGE_MEMORY_HOME to a folder with a shorter path."
        )
    return folder


def _run_script(*arguments: str | Path) -> str | None:
    """What went wrong, if anything did."""
    result = subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("conda_script.py"), *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        errors="replace",
    )
    if result.returncode == 0:
        return None
    return last_lines(result.stdout) or f"  The installer ended with status {result.returncode}."
