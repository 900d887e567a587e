"""What an erasure does not reach, in the words of its receipt."""

from dataclasses import replace

from forge_memory.core.plurals import counted
from forge_memory.core.records import Receipt

ALWAYS = (
    "Backups and exports made earlier. A restore repeats this erasure, and importing an export does not.",
    "Dead rows and logs of Postgres and Neo4j, until they reuse the space.",
    "Spools and hooks' folders in other homes.",
    "The same words, wherever another attempt, fact, query or teaching has them.",
)
TOKENS = "The user's name in any token that is bound to it, even once that is revoked."

_MOST_NAMED = 20


def of_attempts(*, runs: int, items: int, followers: int) -> list[str]:
    counts = (
        (runs, "runs", "The id, environment, target and labels of {}. A run belongs to no user or item."),
        (items, "items", "The id, title, description and category of {}. Forget the item to erase those."),
        (followers, "other attempts", "The steps of {} that followed the lesson."),
    )
    return [sentence.format(counted(count, noun)) for count, noun, sentence in counts if count]


def of_facts(ids: list[str]) -> list[str]:
    named = ", ".join(ids[:_MOST_NAMED]) + (" and more" if len(ids) > _MOST_NAMED else "")
    return (
        [f"Other facts about the same thing, each in its own words and with its key: {named}."] if ids else []
    )


def with_graph(receipt: Receipt, is_updated: bool) -> Receipt:
    behind = [] if is_updated else ["The graph's copy, until Neo4j is reached and catches up."]
    return replace(receipt, graph_updated=is_updated, stays=[*behind, *receipt.stays])


def narrate(receipt: Receipt) -> str:
    return "\n- ".join(["What stays:", *receipt.stays])
