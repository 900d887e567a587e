"""A toy server in a folder, small tasks on it, and a checker that looks at the files."""

import stat
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SERVICES = ("api", "billing", "cache", "mailer", "queue", "search", "thumbnails", "webhooks")


@dataclass(frozen=True)
class Family:
    name: str
    title: str
    approaches: dict[str, str]
    """What an agent might try: each command, with what it would write down if that passed."""
    check: Callable[[Path, str], str | None]
    """Returns what is wrong, if anything."""


@dataclass(frozen=True)
class Task:
    family: Family
    service: str

    @property
    def id(self) -> str:
        return f"{self.family.name}_{self.service}"

    @property
    def title(self) -> str:
        return self.family.title.format(self.service)


def _logging_is_quiet(root: Path, service: str) -> str | None:
    loaded = (root / "run" / f"{service}.conf").read_text().split()
    level = [line for line in loaded if line.startswith("level=")][-1]
    return None if level == "level=warn" else f"{service} is running with {level}"


def _key_is_private(root: Path, service: str) -> str | None:
    mode = stat.S_IMODE((root / "keys" / f"{service}.key").stat().st_mode)
    return None if mode == 0o600 else f"{service}.key has mode {mode:o}"


def _starts_at_boot(root: Path, service: str) -> str | None:
    link = root / "enabled" / service
    return None if link.is_symlink() and link.exists() else f"{service} is not enabled"


FAMILIES = (
    Family(
        "quiet",
        "Lower the log level of {} to warnings",
        {
            "echo level=warn >> conf/{0}.conf": "Append the level to the main config file.",
            "echo level=warn > conf.d/{0}.conf": "Put the level in a drop-in file.",
            "echo LEVEL=warn >> conf/{0}.env": "Set the level in the environment file.",
            "touch conf/{0}.quiet": "Create the quiet marker.",
        },
        _logging_is_quiet,
    ),
    Family(
        "protect",
        "Make the key of {} private",
        {
            "chmod 600 keys/{0}.key": "Give the key mode 600.",
            "chmod 640 keys/{0}.key": "Give the key mode 640.",
            "chmod o-r keys/{0}.key": "Stop others from reading the key.",
            "chmod 400 keys/{0}.key": "Make the key read-only.",
            "chmod 700 keys": "Close the folder of keys.",
        },
        _key_is_private,
    ),
    Family(
        "autostart",
        "Start {} at boot",
        {
            "ln -s ../conf/{0}.conf enabled/{0}": "Link the config into the enabled folder.",
            "ln -s conf/{0}.conf enabled/{0}": "Link the config by its path from the root.",
            "cp conf/{0}.conf enabled/{0}": "Copy the config into the enabled folder.",
            "touch enabled/{0}": "Create a marker in the enabled folder.",
            "echo boot=yes >> conf/{0}.conf": "Turn on the boot setting.",
        },
        _starts_at_boot,
    ),
)
TASKS = tuple(Task(family, service) for service in SERVICES for family in FAMILIES)


def attempt(root: Path, task: Task, commands: list[str], *, upgraded: bool) -> str | None:
    """Build a fresh server in `root`, run the commands there, and return the checker's complaint, if any."""
    for folder in ("bin", "conf", "conf.d", "enabled", "keys", "run"):
        (root / folder).mkdir(parents=True)
    for folder in ("conf", "conf.d", "run"):
        (root / folder / f"{task.service}.conf").write_text("level=debug\n")
    key = root / "keys" / f"{task.service}.key"
    key.write_text("not a real key\n")
    key.chmod(0o644)
    # The upgrade: settings now come from the drop-in folder, and the main file is ignored.
    (root / "bin" / "reload").write_text(f'cp "{"conf.d" if upgraded else "conf"}/$1.conf" "run/$1.conf"\n')
    for command in commands:
        subprocess.run(["sh", "-c", command], cwd=root, capture_output=True, check=False)
    return task.family.check(root, task.service)
