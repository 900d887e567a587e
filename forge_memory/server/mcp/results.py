"""What the tools answer: the little that a model needs, since it pays for every token."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict


class Result(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Recalled(Result):
    text: str
    """Requirements, notes, pitfalls, files, lessons, dead ends and facts. Empty when nothing applies."""
    packet: str
    """Pass it to `record`, or to `why`."""
    lessons: list[str]
    pitfalls: list[str]
    requirements: list[str]
    notes: list[str]
    workflows: list[str]
    facts: list[str]


class Recorded(Result):
    id: str
    item: str
    verified: bool


class Written(Result):
    id: str
    state: str
    """`proposed` until a person approves it."""
    reason: str


class FoundFact(Result):
    id: str
    text: str
    state: str
    confidence: float
    key: str | None
    valid_from: datetime | None
    valid_until: datetime | None


class FoundLesson(Result):
    id: str
    kind: str
    """A `note` quotes what a read printed. A `workflow` has slots to fill, and cannot run as it stands."""
    text: str
    procedure: list[str]
    confidence: float


class Found(Result):
    facts: list[FoundFact]
    lessons: list[FoundLesson]
    notice: str = ""


class Explained(Result):
    id: str
    kind: str
    state: str
    text: str
