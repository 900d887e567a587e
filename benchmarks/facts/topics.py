"""The wordings of a workload. A model wrote them; which are true follows from each scenario."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

SETS = ("development", "development_2", "development_3", "development_4", "held_out")


@dataclass(frozen=True)
class Topic:
    """In each wording, {v} is the value and {old} the one before it."""

    key: str
    question: str
    values: list[str]
    plain: list[str]
    """Two ways to state it, for two sources."""
    changes: list[str]
    correction: str
    belief: str
    disproof: str
    bystanders: list[str]
    """True throughout, and worded to look as if they were about the same thing."""


def load(name: str) -> list[Topic]:
    tables = tomllib.loads((Path(__file__).parent / f"{name}.toml").read_text(encoding="utf-8"))
    return [Topic(key=key, **table) for key, table in tables.items()]
