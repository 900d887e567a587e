"""One adapter for each system. Each runs in a process of its own, and a peer's in its own environment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from benchmarks.speed.prose import Turn

LIMIT = 10
PRODUCT = "forge"
TITLES = {
    PRODUCT: "Forge Memory",
    "langgraph": "LangGraph",
    "mem0": "mem0",
    "graphiti": "Graphiti",
    "hindsight": "Hindsight",
}
PEERS = tuple(name for name in TITLES if name != PRODUCT)


@dataclass(frozen=True, kw_only=True)
class Place:
    name: str
    url: str
    """Of a Postgres database that is this store's alone, or of Neo4j."""
    exact: bool
    """Only what is found counts here, so a vector index that could lose results is left out."""


class System(Protocol):
    package: str

    def held(self, user: str) -> list[str]:
        """The ids of the turns that are stored."""

    def load(self, user: str, turns: Sequence["Turn"]) -> None:
        """By the quickest way that the system offers."""

    def write(self, user: str, turn: "Turn") -> None:
        """Committed, and findable, when it returns."""

    def search(self, user: str, question: str) -> list[str]:
        """The ids of ten turns at most, best first."""
