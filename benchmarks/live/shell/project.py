"""The folder from which a small web shop is run. Its layout is fixed, and its records differ by task."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from random import Random

SERVICES = ("billing", "cart", "mailer", "search")
SETTINGS = ("timeout", "workers", "retries")
_PEOPLE = "amara bruno chen dalia emil farah goran hana ivan jonas keiko lena mateo nadia omar priya"
_TROUBLES = (
    "broken login",
    "slow checkout",
    "missing invoices",
    "double charge",
    "wrong currency",
    "expired coupon",
    "blurry photos",
    "late refund",
    "lost parcel",
    "empty wishlist",
    "bounced newsletter",
    "stale prices",
    "duplicate orders",
    "footer typo",
)
_README = """\
Run the shop with ops (see ops --help).
etc/ holds the settings, keys and blocklist. Never edit run/: ops apply writes it.
Logs are in var/log/, and old ones go to archive/.
"""

Files = Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class Project:
    settings: Mapping[str, Mapping[str, int]]
    versions: Mapping[str, str]
    tickets: Mapping[str, str]
    """What each is about, by id."""
    keys: Mapping[str, str]
    """Whose each is, by id."""
    blocked: tuple[str, ...]
    logs: tuple[str, ...]

    def files(self) -> Files:
        applied = {f"{service}.conf": _rows(own, "=") for service, own in self.settings.items()}
        applied["keys"] = _rows(self.keys)
        applied["blocklist.txt"] = "".join(f"{each}\n" for each in self.blocked)
        return {
            "README": _README,
            **{f"{folder}/{name}": text for folder in ("etc", "run") for name, text in applied.items()},
            "run/versions": _rows(self.versions),
            "var/tickets": _rows(self.tickets),
            **{f"var/log/{name}": f"opened {name}\n" for name in self.logs},
            "archive/setup.log": "opened setup.log\n",
        }

    def write(self, folder: Path) -> None:
        for name, text in self.files().items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)


def new_project(random: Random) -> Project:
    def with_ids(letter: str, names: list[str]) -> dict[str, str]:
        numbers = sorted(random.sample(range(100, 1000), len(names)))
        return {f"{letter}{number}": name for number, name in zip(numbers, names, strict=True)}

    return Project(
        settings={service: {key: random.randint(1, 9) for key in SETTINGS} for service in SERVICES},
        versions={service: f"1.{random.randint(0, 9)}" for service in SERVICES},
        tickets=with_ids("T", random.sample(_TROUBLES, 3)),
        keys=with_ids("K", random.sample(_PEOPLE.split(), 3)),
        # These ranges are reserved for documentation.
        blocked=tuple(f"192.0.2.{number}" for number in random.sample(range(1, 255), 2)),
        logs=tuple(f"{service}-{random.randint(10, 99)}.log" for service in random.sample(SERVICES, 3)),
    )


def _rows(values: Mapping[str, object], between: str = " ") -> str:
    return "".join(f"{key}{between}{value}\n" for key, value in values.items())
