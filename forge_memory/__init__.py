"""Agent memory that records what was done and what the verifier said, and gives back what worked.

The names in `__all__` are the public interface. Every module below this one is internal.
"""

import importlib
from typing import TYPE_CHECKING, Any

from forge_memory.core.errors import (
    AccessError,
    ConflictError,
    ForgeMemoryError,
    InvalidInputError,
    NotFoundError,
    UnavailableError,
    VersionError,
)
from forge_memory.core.explanations import Explanation
from forge_memory.core.fact_records import Fact, FactContext, FactExplanation
from forge_memory.core.listings.comparisons import Comparison
from forge_memory.core.listings.failures import FailureListing
from forge_memory.core.listings.lessons import LessonListing
from forge_memory.core.listings.runs import RunListing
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

if TYPE_CHECKING:
    from forge_memory.admin.metrics import MetricsCollector
    from forge_memory.client.aio import AsyncMemory
    from forge_memory.client.facts import Facts
    from forge_memory.client.memory import Memory
    from forge_memory.client.runs import Attempt, Item, Run
    from forge_memory.core.masking import add_masker
    from forge_memory.stack.models.embedding import embed

__all__ = [
    "AccessError",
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

# Loaded on first use, so that `forge-memory --help` does not wait for the database driver.
_LAZY = {
    "AsyncMemory": "client.aio",
    "Memory": "client.memory",
    "Facts": "client.facts",
    "Attempt": "client.runs",
    "Item": "client.runs",
    "Run": "client.runs",
    "MetricsCollector": "admin.metrics",
    "add_masker": "core.masking",
    "embed": "stack.models.embedding",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
