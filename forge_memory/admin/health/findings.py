"""What `doctor` says of one check."""

import re
from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "warning", "problem"]


@dataclass(frozen=True)
class Diagnosis:
    check: str
    status: Status
    found: str
    advice: str | None = None


def judged(check: str, is_fine: object, found: str, advice: str, otherwise: Status = "problem") -> Diagnosis:
    return Diagnosis(check, "ok", found) if is_fine else Diagnosis(check, otherwise, found, advice)


def version_of(text: str) -> tuple[int, ...]:
    """Its first two numbers."""
    return tuple(int(number) for number in re.findall(r"\d+", text)[:2])
