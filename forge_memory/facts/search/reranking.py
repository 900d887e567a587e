"""The optional second look at a search's best facts, by a cross-encoder that reads each with the query."""

import functools
from collections.abc import Sequence
from pathlib import Path

from forge_memory.core.fact_records import Fact, document
from forge_memory.stack.models.bert import Bert
from forge_memory.stack.models.downloads import RERANKER

CANDIDATES = 20
# The first score still counts, since only it knows of sessions, confidence and decay.
_WEIGHT = 0.5


def lifts(home: Path, query: str, facts: Sequence[Fact]) -> dict[str, float]:
    """What to add to each fact's relevance, by id. None is negative, so none falls behind the unread."""
    if len(facts) < 2:
        return {}
    logits = {fact.id: float(_model(home).read(query, document(fact))[0]) for fact in facts}
    least = min(logits.values())
    return {id: _WEIGHT * (logit - least) for id, logit in logits.items()}


@functools.cache
def _model(home: Path) -> Bert:
    return Bert(RERANKER.fetch(home) / RERANKER.files[-1].name)
