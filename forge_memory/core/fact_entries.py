"""One line of a user's append-only log."""

from dataclasses import dataclass
from datetime import UTC, datetime

UNDATED = datetime.min.replace(tzinfo=UTC)
"""Stands for a time until the write takes one from Postgres's clock."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Entry:
    id: str
    op: str = "state"
    """state, confirm, dispute, archive, restore, use, link, approve, reject, close, or erase (proposed)."""
    position: int = 0
    thread: str = ""
    target: str | None = None
    at: datetime = UNDATED
    """When it was learned."""
    recorded_at: datetime = UNDATED
    agent: str | None = None
    inherited_agent: str | None = None
    """For a correction that names no agent: that of the wrong fact. The audit log does not credit it."""
    proposed: bool = False
    batch: str | None = None
    fingerprint: str = ""
    """A digest of what the caller gave, to tell a retry from a reused id."""

    text: str = ""
    normalized: str = ""
    key: str | None = None
    value: str | None = None
    source: str | None = None
    speaker: str | None = None
    """A digest of the agent, where many agents share the source's name, as they do `mcp`."""
    reliability: float | None = None
    confidence: float | None = None
    basis: str = "claim"
    basis_given: bool = False
    kind: str | None = None
    importance: float | None = None
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    expires_at: datetime | None = None
    tags: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    session: str | None = None

    # What the wording rules made of the text. It is logged, so that new rules never rewrite history.
    act: str = "state"
    """state, change or correct."""
    hedged: bool = False
    negated: bool = False
    gist: str = ""
    """Equal for two texts that say the same."""
    asserted: tuple[str, ...] = ()
    """The words of the text, without those that it denies."""
    unkeyed: bool = False
    """Its thread was chosen by its wording, which is too little ground to overrule anything."""
    strict: bool = False
    """Case can set its value apart, and with no source it corroborates nothing. Not so in older logs."""

    @property
    def order(self) -> tuple[datetime, int]:
        return self.at, self.position
