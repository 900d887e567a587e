"""Agent memory that records what was done and what the verifier said, and gives back what worked.

The names in `__all__` are the public interface. Every module below this one is internal.
"""

from typing import TYPE_CHECKING, Any

from forge_memory.core.deferred import load as _load
from forge_memory.core.errors import (
    AccessError,
    ConflictError,
    ForgeMemoryError,
    InvalidInputError,
    NotFoundError,
    UnavailableError,
    VersionError,
)

if TYPE_CHECKING:
    from forge_memory.admin.metrics import MetricsCollector
    from forge_memory.client.aio import AsyncMemory
    from forge_memory.client.facts import Facts
    from forge_memory.client.memory import Memory
    from forge_memory.client.runs import Attempt, Item, Run
    from forge_memory.core.explanations import Explanation
    from forge_memory.core.fact_records import Fact, FactContext, FactExplanation
    from forge_memory.core.listings.answers import Answer
    from forge_memory.core.listings.comparisons import Comparison
    from forge_memory.core.listings.failures import FailureListing
    from forge_memory.core.listings.lessons import LessonListing
    from forge_memory.core.listings.runs import RunListing
    from forge_memory.core.masking import add_masker
    from forge_memory.core.playbooks import Playbook
    from forge_memory.core.records import (
        AttemptRecord,
        ChangedFile,
        DeadEnd,
        DreamReport,
        Lesson,
        LiftReport,
        Note,
        Packet,
        Pitfall,
        Receipt,
        Requirement,
        SkillOptions,
        Workflow,
    )
    from forge_memory.core.retention import Droppable
    from forge_memory.core.settings import Embedder, Endpoint, Settings
    from forge_memory.stack.models.embedding import embed

__all__ = [
    "AccessError",
    "Answer",
    "AsyncMemory",
    "Attempt",
    "AttemptRecord",
    "ChangedFile",
    "Comparison",
    "ConflictError",
    "DeadEnd",
    "DreamReport",
    "Droppable",
    "Embedder",
    "Endpoint",
    "Explanation",
    "Fact",
    "FactContext",
    "FactExplanation",
    "Facts",
    "FailureListing",
    "ForgeMemoryError",
    "InvalidInputError",
    "Item",
    "Lesson",
    "LessonListing",
    "LiftReport",
    "Memory",
    "MetricsCollector",
    "NotFoundError",
    "Note",
    "Packet",
    "Pitfall",
    "Playbook",
    "Receipt",
    "Requirement",
    "Run",
    "RunListing",
    "Settings",
    "SkillOptions",
    "UnavailableError",
    "VersionError",
    "Workflow",
    "add_masker",
    "embed",
]

# Loaded on first use, so that a process waits only for what it does.
_LAZY = {
    "admin.metrics": "MetricsCollector",
    "client.aio": "AsyncMemory",
    "client.facts": "Facts",
    "client.memory": "Memory",
    "client.runs": "Attempt Item Run",
    "core.explanations": "Explanation",
    "core.fact_records": "Fact FactContext FactExplanation",
    "core.listings.answers": "Answer",
    "core.listings.comparisons": "Comparison",
    "core.listings.failures": "FailureListing",
    "core.listings.lessons": "LessonListing",
    "core.listings.runs": "RunListing",
    "core.masking": "add_masker",
    "core.playbooks": "Playbook",
    "core.records": "AttemptRecord ChangedFile DeadEnd DreamReport Lesson LiftReport Note Packet "
    "Pitfall Receipt Requirement SkillOptions Workflow",
    "core.retention": "Droppable",
    "core.settings": "Embedder Endpoint Settings",
    "stack.models.embedding": "embed",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _LAZY.items():
            if name in names.split():
                return getattr(_load(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
