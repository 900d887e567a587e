"""Graphiti's classes and queries, imported without side effects and run without an event loop.

Its functions are coroutines only because its driver is. Given a driver that blocks, they never suspend, so
they work alike inside a running loop, in any thread and after a fork.
"""

import contextlib
import os
from collections.abc import Coroutine, Iterator
from typing import Any, TypeVar

from neo4j import Record, Transaction

_Result = TypeVar("_Result")


@contextlib.contextmanager
def _without_dotenv() -> Iterator[None]:
    """Importing Graphiti would load the nearest .env file into the environment of the whole process."""
    before = os.environ.get("PYTHON_DOTENV_DISABLED")
    os.environ["PYTHON_DOTENV_DISABLED"] = "true"
    try:
        yield
    finally:
        if before is None:
            del os.environ["PYTHON_DOTENV_DISABLED"]
        else:
            os.environ["PYTHON_DOTENV_DISABLED"] = before


# Only the constructor of its `Graphiti` class reports usage, and that class is not used.
with _without_dotenv():
    from graphiti_core.driver.driver import GraphProvider
    from graphiti_core.edges import EntityEdge, EpisodicEdge
    from graphiti_core.graph_queries import get_fulltext_indices, get_range_indices
    from graphiti_core.nodes import EntityNode, EpisodeType, EpisodicNode
    from graphiti_core.search.search_filters import ComparisonOperator, DateFilter, SearchFilters
    from graphiti_core.search.search_utils import edge_fulltext_search, edge_similarity_search, rrf
    from graphiti_core.utils.bulk_utils import add_nodes_and_edges_bulk_tx

__all__ = [
    "INDEXES",
    "BlockingDriver",
    "ComparisonOperator",
    "DateFilter",
    "EntityEdge",
    "EntityNode",
    "EpisodeType",
    "EpisodicEdge",
    "EpisodicNode",
    "SearchFilters",
    "add_nodes_and_edges_bulk_tx",
    "edge_fulltext_search",
    "edge_similarity_search",
    "finish",
    "rrf",
]

INDEXES = (*get_range_indices(GraphProvider.NEO4J), *get_fulltext_indices(GraphProvider.NEO4J))


class BlockingDriver:
    """What Graphiti's bulk writer and searches ask of a driver and of a transaction."""

    provider = GraphProvider.NEO4J
    fulltext_syntax = ""
    search_interface = None
    graph_operations_interface = None

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self.rows = 0

    async def run(self, cypher: str, /, **parameters: Any) -> list[Record]:
        records = list(self._transaction.run(cypher, parameters))
        self.rows += len(records)
        return records

    async def execute_query(
        self, cypher: str, /, *, routing_: str, **parameters: Any
    ) -> tuple[list[Record], None, None]:
        return await self.run(cypher, **parameters), None, None


def finish(call: Coroutine[Any, Any, _Result]) -> _Result:
    """The result of one of Graphiti's functions that was given a BlockingDriver."""
    with contextlib.closing(call):
        try:
            call.send(None)
        except StopIteration as returned:
            result: _Result = returned.value
            return result
    raise RuntimeError("Graphiti waited for something other than the database.")
