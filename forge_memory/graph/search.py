"""Find lessons by Graphiti's hybrid search: by keyword, by cosine and by their items, fused by rank.

After those come the lessons that only an operation of the query leads to.
"""

import itertools
import math
import re
from datetime import UTC, datetime
from typing import Any, cast

from neo4j import Record

from dream.text.words import STOP_WORDS, stem, terms, words
from forge_memory.core.names import skill_name
from forge_memory.core.settings import Settings
from forge_memory.graph.connection import graph_session
from forge_memory.graph.graphiti import (
    BlockingDriver,
    ComparisonOperator,
    DateFilter,
    EntityEdge,
    SearchFilters,
    edge_fulltext_search,
    edge_similarity_search,
    finish,
    rrf,
)
from forge_memory.graph.ids import version_uuid
from forge_memory.graph.timeline import timeline
from forge_memory.postgres import graph_feed
from forge_memory.postgres.database import Database
from forge_memory.stack.models.embedding import embedder_for

_LEAST_COSINE = 0.3
_ENOUGH_SHARED_TERMS = 3
# Graphiti drops its keyword leg in silence at about 127 words.
_MOST_KEYWORDS = 64
_LONGEST_KEYWORD = 64
# Lucene refuses a query of more than 1,024 terms, and each keyword is looked for twice.
_MOST_TERMS = 500
_SHORTEST_PREFIX = 4
_MOST_HITS = 10_000
# Lucene's tokenizer keeps names such as sshd_config and nginx.conf whole.
_COMPOUND = re.compile(r"[^\W_]+(?:[._][^\W_]+)+")
_VERSIONS_BY_ITEM = """
    CALL db.index.fulltext.queryNodes('node_name_and_summary', $words) YIELD node
    WHERE node:Item AND node.group_id = $group
    WITH node LIMIT 200
    MATCH (node)<-[:RELATES_TO {name: 'LEARNED_ON'}]-(lesson:Lesson)<-[version:RELATES_TO {name: 'LESSON'}]-()
    WHERE NOT lesson.kind IN ['incident', 'note']
    RETURN version.uuid AS uuid, node.name + ' ' + node.summary AS said
"""
_VERSIONS_BY_OPERATION = """
    CALL db.index.fulltext.queryNodes('node_name_and_summary', $words) YIELD node
    WHERE node:Operation AND node.group_id = $group
    WITH node LIMIT 50
    MATCH (node)-[edge:RELATES_TO]-(other)
    OPTIONAL MATCH (other:Error)<-[:RELATES_TO {name: 'WARNS_OF'}]-(pitfall)
    WITH node, edge, coalesce(pitfall, other) AS lesson
    MATCH (lesson)<-[version:RELATES_TO {name: 'LESSON'}]-()
    WHERE coalesce(edge.valid_at < version.invalid_at, true)
      AND coalesce(version.valid_at < edge.invalid_at, true)
    RETURN version.uuid AS uuid, node.summary AS said
"""


def search(
    database: Database,
    settings: Settings,
    query: str,
    *,
    valid_at: datetime | None,
    known_at: datetime | None,
    limit: int,
) -> list[tuple[str, int]]:
    """Lesson ids with their versions, best first. The filters let through at most one version of each."""
    keywords = _keywords(query)
    if not keywords or limit < 1:
        return []
    groups = [skill_name(database.skill)]  # Never empty, which would mean every group.
    filters = _filters(database, valid_at, known_at)
    vector = embedder_for(settings).embed([query])[0].tolist()
    depth = min(2 * limit + 10, _MOST_HITS)
    least_score = (1 + _LEAST_COSINE) / 2  # Neo4j scales a cosine to lie between 0 and 1.
    with graph_session(settings, read_only=True) as session, session.begin_transaction() as transaction:
        driver = cast(Any, _KeywordDriver(transaction))
        by_words = finish(edge_fulltext_search(driver, " ".join(keywords), filters, groups, depth))
        driver = cast(Any, BlockingDriver(transaction))
        by_meaning = finish(
            edge_similarity_search(driver, vector, None, None, filters, groups, depth, least_score)
        )
        asked, wanted = set(terms(query)), " ".join(keywords)

        def through(cypher: str, fields: str) -> list[EntityEdge]:
            rows = transaction.run(cypher, words=f'group_id:"{groups[0]}" AND ({fields})', group=groups[0])
            versions = {row["uuid"] for row in rows if _shares_enough(row["said"], asked)}
            if filters.edge_uuids is not None:
                versions.intersection_update(filters.edge_uuids)
            if not versions:
                return []
            narrowed = filters.model_copy(update={"edge_uuids": sorted(versions)})
            return finish(edge_similarity_search(driver, vector, None, None, narrowed, groups, depth, 0))

        # A lesson's text and steps may never name the task that it solved.
        by_items = through(_VERSIONS_BY_ITEM, f"name:({wanted}) OR summary:({wanted})")
        # Nor does a pitfall name every operation that met its error.
        by_operations = through(_VERSIONS_BY_OPERATION, f"summary:({_with_prefixes(keywords)})")
    near = {edge.uuid for edge in by_meaning}
    by_words = [edge for edge in by_words if edge.uuid in near or _shares_enough(edge.fact, asked)]
    legs = (by_meaning, by_words, by_items)
    found = {edge.uuid: edge.attributes for leg in (*legs, by_operations) for edge in leg}
    ranked, _ = rrf([[edge.uuid for edge in leg] for leg in legs])
    ranked = list(dict.fromkeys([*ranked, *(edge.uuid for edge in by_operations)]))
    return [(found[uuid]["lesson"], found[uuid]["version"]) for uuid in ranked[:limit]]


def _keywords(query: str) -> list[str]:
    """Lower-case words, which Lucene cannot take for syntax. The long ones tend to be the rare ones."""
    candidates = dict.fromkeys([*_COMPOUND.findall(query.lower()), *words(query)])
    usable = (word[:_LONGEST_KEYWORD] for word in candidates if word not in STOP_WORDS)
    longest = sorted(usable, key=len, reverse=True)[:_MOST_KEYWORDS]
    totals = itertools.accumulate(map(_most_terms, longest))
    return [word for word, total in zip(longest, totals, strict=True) if total <= _MOST_TERMS]


def _with_prefixes(keywords: list[str]) -> str:
    prefixes = [f"{root}*" for root in map(stem, keywords) if len(root) >= _SHORTEST_PREFIX]
    return " ".join([*keywords, *prefixes])


def _most_terms(keyword: str) -> int:
    """Lucene may split a word at its dots, and makes a term of each character in some scripts."""
    return keyword.count(".") + 1 if keyword.isascii() else len(keyword)


def _shares_enough(text: str, asked: set[str]) -> bool:
    """One stray word of a longer query does not make a lesson relevant."""
    return len(asked.intersection(terms(text))) >= min(math.ceil(len(asked) / 2), _ENOUGH_SHARED_TERMS)


class _KeywordDriver(BlockingDriver):
    """Mends three things in Graphiti's keyword query.

    It cuts the index's hits to the limit before it filters them, so past versions would crowd out the wanted
    ones. It looks for the words in `name` and `group_id` too, so the skill's name would match every edge. And
    the index has no stemmer, so `sudoers` would miss `sudoers.d`.
    """

    async def run(self, cypher: str, /, **parameters: Any) -> list[Record]:
        scope, _, bracketed = parameters["query"].partition(" AND ")
        parameters["query"] = f"{scope} AND fact:({_with_prefixes(bracketed.strip('()').split())})"
        return await super().run(cypher.replace(", {limit: $limit})", ")"), **parameters)


def _filters(database: Database, valid_at: datetime | None, known_at: datetime | None) -> SearchFilters:
    filters = SearchFilters(edge_types=["LESSON"])
    if valid_at and known_at:
        # An edge holds only today's view of when it stopped being true. The journal has each earlier view.
        filters.edge_uuids = _true_as_then_known(database, valid_at, known_at)
    elif valid_at:
        filters.valid_at, filters.invalid_at = _begun_by(valid_at), _not_ended_by(valid_at)
    elif known_at:
        filters.created_at, filters.expired_at = _begun_by(known_at), _not_ended_by(known_at)
    else:
        filters.expired_at = [[DateFilter(comparison_operator=ComparisonOperator.is_null)]]
    return filters


def _begun_by(moment: datetime) -> list[list[DateFilter]]:
    return [[DateFilter(date=moment.astimezone(UTC), comparison_operator=ComparisonOperator.less_than_equal)]]


def _not_ended_by(moment: datetime) -> list[list[DateFilter]]:
    return [
        [DateFilter(date=moment.astimezone(UTC), comparison_operator=ComparisonOperator.greater_than)],
        [DateFilter(comparison_operator=ComparisonOperator.is_null)],
    ]


def _true_as_then_known(database: Database, valid_at: datetime, known_at: datetime) -> list[str]:
    with database.transaction(snapshot=True) as connection:
        known = graph_feed.versions_known_at(connection, known_at)
    return [
        version_uuid(database.skill, version.entry.lesson_id, version.entry.version)
        for entries, since, reads in known
        for version in timeline(entries, since, reads)
        if version.is_true_at(valid_at)
    ]
