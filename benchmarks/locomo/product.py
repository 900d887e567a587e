"""Forge Memory on one conversation, with default settings."""

from benchmarks.locomo.loading import Conversation
from benchmarks.locomo.scoring import LIMIT, Search
from forge_memory import Memory


def stored(memory: Memory, conversation: Conversation, *, sessions: bool = True) -> Search:
    """Remember each turn for a user named after the conversation, and return the search over them."""
    facts = memory.facts(user=conversation.name)
    facts.remember_many(
        {"id": turn.id, "text": turn.text, "session": turn.session if sessions else None}
        for turn in conversation.turns
    )
    return lambda question: [fact.id for fact in facts.search(question, limit=LIMIT)]
