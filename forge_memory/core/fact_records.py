"""What the facts client returns."""

from dataclasses import dataclass, field
from datetime import datetime

STATES = (
    "current",
    "uncertain",
    "disputed",
    "upcoming",
    "historical",
    "superseded",
    "archived",
    "proposed",
    "rejected",
)
BELIEVED = ("current", "uncertain", "disputed")


@dataclass(frozen=True, slots=True)
class Link:
    type: str
    to: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Fact:
    """What is believed from one or more statements."""

    id: str
    text: str
    """As it was given, but for masks and cuts."""
    state: str
    """One of `STATES`, or `spooled` while it waits out an outage."""
    reason: str = ""
    """Why it is in that state."""
    normalized: str = ""
    """Tidied, and completed where the text is a fragment such as "I meant Thursday"."""
    key: str | None = None
    value: str | None = None
    kind: str = "general"
    basis: str = "claim"
    confidence: float = 0.0
    importance: float = 0.5
    decay: float = 0.0
    """0 when fresh, and towards 1 as it fades."""
    score: float | None = None
    """Its rank score, in a search."""
    newer: str | None = None
    """In a search: a later fact in the same words but for one value. Both may still hold."""
    user: str | None = None
    agent: str | None = None
    session: str | None = None
    source: str | None = None
    reliability: float = 0.0
    """Of its best source."""
    sources: list[str] = field(default_factory=list)
    statements: list[str] = field(default_factory=list)
    """The ids of the statements merged into it. Each resolves to this fact."""
    verified: bool = False
    created_at: datetime
    updated_at: datetime
    affirmed_at: datetime
    """When it was last stated or confirmed."""
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    expires_at: datetime | None = None
    archived_at: datetime | None = None
    archived_by: str | None = None
    """request or upkeep."""
    uses: int = 0
    last_used_at: datetime | None = None
    tags: list[str] = field(default_factory=list)
    entities: list[str] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    supersedes: list[str] = field(default_factory=list)
    superseded_by: str | None = None
    corrects: str | None = None
    conflicts_with: list[str] = field(default_factory=list)
    proposes: str | None = None
    """For a proposal: remember, correct or forget."""
    target: str | None = None
    """For a proposal: the fact that it would change or erase."""
    thread: str = ""
    """Shared by all facts about the same thing."""
    position: int = 0
    """Of its first statement, in the user's log."""


@dataclass(frozen=True, kw_only=True)
class FactContext:
    """The facts that bear on a query, as text and by state."""

    text: str
    """For the prompt; empty when nothing applies."""
    tokens: int
    current: list[Fact]
    uncertain: list[Fact]
    disputed: list[Fact]
    historical: list[Fact]
    superseded: list[Fact]
    unavailable: str | None = None
    """With `on_outage="continue"`: why memory could not be asked, which left it empty."""


@dataclass(frozen=True, kw_only=True)
class FactEvent:
    """A line of the audit log."""

    at: datetime
    action: str
    id: str = ""
    target: str | None = None
    user: str | None = None
    agent: str | None = None
    source: str | None = None
    text: str = ""


@dataclass(frozen=True, kw_only=True)
class FactExplanation:
    """Why a fact is in its state. `str()` tells it in words."""

    id: str
    state: str
    reason: str
    fact: Fact | None = None
    """None once it is forgotten."""
    events: list[FactEvent] = field(default_factory=list)
    """Everything logged about the same thing, oldest first."""
    timeline: list[Fact] = field(default_factory=list)
    """All facts about the same thing, by when they were true."""

    def __str__(self) -> str:
        lines = [f"{self.id} is {self.state}: {self.reason}."]
        if self.fact:
            lines.append(f"{self.fact.text} (confidence {self.fact.confidence:.0%})")
            lines.append("Timeline:")
            lines += (f"  {each.id}  {each.state}  {span(each)}  {each.text}" for each in self.timeline)
            lines.append("Log:")
            lines += (
                f"  {each.at:%Y-%m-%d %H:%M}  {each.action}  {_author(each)}  {each.text or each.target}"
                for each in self.events
            )
        return "\n".join(lines)


@dataclass(frozen=True, kw_only=True)
class FactImport:
    id: str
    """Names the import, for `rollback`. The same file gives the same id."""
    rows: int
    added: int
    present: int
    """Rows that an earlier import stored."""
    states: dict[str, int]
    """How many rows belong to a fact in each state."""
    rejected: list[str]
    """Each row left out as noise, with the reason."""
    dry_run: bool = False


@dataclass(frozen=True, kw_only=True)
class Upkeep:
    archived: int
    erased: int
    """By retention rules."""
    dry_run: bool = False


@dataclass(frozen=True, kw_only=True)
class RetentionRule:
    """Erase facts that have been in `state` for `days`."""

    state: str
    days: int
    kind: str | None = None


@dataclass(frozen=True, kw_only=True)
class Publication:
    skill: str
    id: str
    kind: str
    """lesson or fact."""
    text: str
    procedure: list[str]
    confidence: float
    at: datetime


def _author(event: FactEvent) -> str:
    return ", ".join(dict.fromkeys(filter(None, (event.source, event.agent)))) or "-"


def span(fact: Fact) -> str:
    ends = (("from", fact.valid_from), ("until", fact.valid_until))
    return " ".join(f"{word} {moment.date()}" for word, moment in ends if moment)


def document(fact: Fact) -> str:
    """What a fact's vector is made from."""
    if fact.key is None:
        return fact.normalized
    return f"{fact.key.replace('.', ' ').replace('_', ' ')}: {fact.normalized}"
