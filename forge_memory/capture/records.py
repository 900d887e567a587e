"""What a capture reads, finds and reports."""

from dataclasses import dataclass, field
from datetime import datetime

USER = "user"
ASSISTANT = "assistant"
ROLES = {
    **dict.fromkeys(("user", "human", "you", "me", "customer"), USER),
    **dict.fromkeys(
        ("assistant", "ai", "model", "bot", "chatgpt", "gpt", "claude", "gemini", "copilot", "agent"),
        ASSISTANT,
    ),
}
UNHEARD = ("system", "developer", "tool", "function")


@dataclass(frozen=True, kw_only=True, slots=True)
class Line:
    number: int
    """In plain text, the line of the file. In JSON, the line of the message."""
    speaker: str
    """`USER`, `ASSISTANT` or a person's name."""
    text: str
    message: int | None = None
    at: datetime | None = None

    @property
    def place(self) -> str:
        return f"message {self.message}, line {self.number}" if self.message else f"line {self.number}"


@dataclass(frozen=True, kw_only=True)
class Conversation:
    title: str
    lines: list[Line]


@dataclass(frozen=True, kw_only=True)
class Transcript:
    format: str
    conversations: list[Conversation]
    problems: list[str]


@dataclass(frozen=True, kw_only=True)
class Finding:
    text: str
    line: Line
    quote: str
    """The words of the line that support it."""
    extractor: str
    is_decision: bool = False
    key: str | None = None
    value: str | None = None


@dataclass(frozen=True, kw_only=True)
class Proposal:
    id: str | None
    """Of the fact, where this capture stored one."""
    state: str | None
    """Of that fact: proposed, unless the operator turned the gate off."""
    text: str
    kind: str
    """fact or decision."""
    key: str | None
    value: str | None
    conversation: str
    message: int | None
    line: int
    speaker: str
    quote: str
    extractor: str
    new: bool
    """False where its line was captured before, or the same is already known."""


@dataclass(frozen=True, kw_only=True)
class Difference:
    """A line of which two extractors made different things."""

    conversation: str
    message: int | None
    line: int
    quote: str
    first_extractor: str
    first: list[str]
    second_extractor: str
    second: list[str]


@dataclass(frozen=True, kw_only=True)
class CaptureReport:
    format: str
    """text, chatgpt, claude or openai."""
    conversations: int
    lines: int
    proposed: int
    """How many of the proposals are new."""
    proposals: list[Proposal]
    extractors: list[str]
    """Those that answered."""
    differences: list[Difference] | None = None
    """None unless a second opinion was given."""
    warnings: list[str] = field(default_factory=list)
    """Providers that failed, findings that the transcript did not bear out, and records left unread."""
    dry_run: bool = False
