"""A throwaway skill for a benchmark."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from uuid import uuid4

from forge_memory import Memory
from forge_memory.core.settings import Settings
from forge_memory.postgres.skills import drop_skill
from forge_memory.stack.local import postgres_url


@contextmanager
def scratch_memory(name_prefix: str) -> Iterator[Memory]:
    """Yield a Memory on a new, uniquely named skill, and drop the skill afterwards."""
    name = f"{name_prefix}_{uuid4().hex[:12]}"
    memory = Memory(name)
    try:
        with closing(memory):
            yield memory
    finally:
        drop_skill(postgres_url(Settings.from_environment()), name)
