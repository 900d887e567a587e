"""What FORGE_MEMORY_OFFLINE forbids."""

from pathlib import Path

from forge_memory.core.errors import UnavailableError
from forge_memory.core.settings import is_offline


def require_online(part: str, home: Path) -> None:
    """Call before fetching a part, and before waiting for its lock."""
    if is_offline():
        raise UnavailableError(
            f"The part {part!r} is missing from {home}, and FORGE_MEMORY_OFFLINE forbids fetching it. "
            "Run `forge-memory bundle FILE` on a machine with a network, "
            "and `forge-memory up --from FILE` here."
        )
