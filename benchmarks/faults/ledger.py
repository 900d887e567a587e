"""The writers' own record of what they asked and what was acknowledged, kept apart from the product."""

import json
import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


class Pen:
    """Each line is one system call, so a process that is killed has lost none."""

    def __init__(self, path: Path) -> None:
        self._file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)

    def note(self, what: str, mark: str, **details: object) -> None:
        os.write(self._file, json.dumps({"what": what, "mark": mark, **details}).encode() + b"\n")


@dataclass
class Ledger:
    """Every write has a mark of its own in its content, so a copy shows even under another id."""

    asked: dict[str, dict[str, Any]] = field(default_factory=dict)
    acknowledged: dict[str, str | None] = field(default_factory=dict)
    """With the id that came back, if one did."""
    errors: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    @classmethod
    def read(cls, path: Path) -> "Ledger":
        ledger = cls()
        for line in map(json.loads, path.read_bytes().splitlines()):
            ledger.counts[line["what"]] += 1
            if line["what"] == "asked":
                ledger.asked[line["mark"]] = line
            elif line["what"] == "acknowledged":
                ledger.acknowledged[line["mark"]] = line["id"]
            elif line["what"] == "error":
                ledger.errors.append(line["error"])
        return ledger
