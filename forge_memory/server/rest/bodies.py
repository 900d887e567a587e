"""The shapes of requests and answers.

A `Raw` field is documented here and checked by the client, so that every door gives the same error.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, SkipValidation
from typing_extensions import TypedDict

from forge_memory.core.records import AttemptRecord
from forge_memory.server.principal import Role

_T = TypeVar("_T")
Raw = Annotated[_T, SkipValidation]
Name = Annotated[str, Field(min_length=1, max_length=500)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0)]
Moment = datetime | float
Environment = dict[str, str]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    def given(self, *but: str) -> dict[str, Any]:
        """The fields that were sent, as keyword arguments."""
        return {name: getattr(self, name) for name in self.model_fields_set.difference(but)}


class Step(TypedDict, total=False):
    """Either `command`, or `tool` with its `args`."""

    command: str
    tool: Name
    args: Any
    ok: bool | None
    output: str
    read_only: bool | None


class ById(Body):
    id: Raw[Name]


class NewRun(Body):
    id: Raw[Name | None] = None
    """Creates the run, or joins it."""
    environment: Raw[Environment | None] = None
    target: Raw[Name | None] = None
    labels: Raw[Environment | None] = None
    holdout: Raw[Fraction] = 0.0


class Task(Body):
    id: Raw[Name]
    """The same in every run."""
    title: Raw[str | None] = None
    description: Raw[str | None] = None
    category: Raw[str | None] = None
    environment: Raw[Environment | None] = None
    """Added to the run's."""
    user: Raw[Name | None] = None
    """Makes the item private to this user."""


class Recall(Body):
    query: Raw[str]
    environment: Raw[Environment | None] = None
    error: Raw[str | None] = None
    user: Raw[Name | None] = None
    limit: Raw[Count] = 4
    max_tokens: Raw[Count] = 600


class OnItem(Body):
    run: Name
    """A run's id. One that is new starts a run with no environment."""
    item: Task


class ItemRecall(OnItem):
    query: Raw[str | None] = None
    error: Raw[str | None] = None
    limit: Raw[Count] = 4
    max_tokens: Raw[Count] = 600


class NewAttempt(OnItem):
    actions: Raw[list[str | Step]]
    passed: Raw[bool | None] = None
    """Leave it out to give the verdict later."""
    output: Raw[str | None] = None
    score: Raw[Fraction | None] = None
    verified: Raw[bool] = True
    at: Raw[Moment | None] = None
    packet: Raw[Name | None] = None
    """By default, the item's last packet in this run."""
    id: Raw[Name | None] = None


class NewVerdict(Body):
    attempt: Raw[Name]
    passed: Raw[bool | None] = None
    void: Raw[bool] = False
    score: Raw[Fraction | None] = None
    verified: Raw[bool] = True
    id: Raw[Name | None] = None


class NewReflection(Body):
    attempt: Raw[Name]
    text: Raw[str]
    id: Raw[Name | None] = None


class Trial(Body):
    dry_run: Raw[bool] = False


class LessonSearch(Body):
    query: Raw[str]
    valid_at: Raw[Moment | None] = None
    known_at: Raw[Moment | None] = None
    limit: Raw[Count] = 10


class NewLesson(Body):
    text: Raw[str]
    procedure: Raw[list[str | Step] | None] = None
    environment: Raw[Environment | None] = None
    id: Raw[Name | None] = None
    category: Raw[str | None] = None
    """For a rule: only items of this category."""
    always: Raw[bool | None] = None
    """Makes it a rule, served to every task of its environment and category. Left out, it is true if there
    is a category, or the text says "always", "never" or "every"."""


class Retirement(Body):
    lesson: Raw[Name]
    reason: Raw[str] = ""
    id: Raw[Name | None] = None


class Erasure(Trial):
    """One of `user`, `item`, `attempt` and `lesson`, or a user's item."""

    user: Raw[Name | None] = None
    item: Raw[Name | None] = None
    attempt: Raw[Name | None] = None
    lesson: Raw[Name | None] = None


class PublicationSearch(Body):
    query: Raw[str] = ""
    skills: list[str] | None = None
    limit: Raw[Count] = 10


class Statement(Body):
    text: Raw[str]
    id: Raw[Name | None] = None
    key: Raw[Name | None] = None
    """Statements about the same thing share a key."""
    value: Any = None
    source: Raw[Name | None] = None
    basis: Raw[Literal["observation", "claim", "inference"] | None] = None
    kind: Raw[Name | None] = None
    importance: Raw[Fraction | None] = None
    confidence: Raw[Fraction | None] = None
    reliability: Raw[Fraction | None] = None
    at: Raw[Moment | None] = None
    valid_from: Raw[Moment | None] = None
    valid_until: Raw[Moment | None] = None
    expires_at: Raw[Moment | None] = None
    tags: Raw[list[Name] | None] = None
    entities: Raw[list[Name] | None] = None
    session: Raw[Name | None] = None
    agent: Raw[Name | None] = None


class Statements(Body):
    facts: Raw[list[Statement]]


class Correction(Statement):
    fact: Raw[Name]
    """The id of the fact that was never true."""


class FactQuery(Body):
    query: Raw[str] = ""
    valid_at: Raw[Moment | None] = None
    known_at: Raw[Moment | None] = None
    history: Raw[bool] = False


class FactSearch(FactQuery):
    limit: Raw[Count] = 10
    key: Raw[Name | None] = None
    kind: Raw[Name | None] = None
    tag: Raw[Name | None] = None
    entity: Raw[Name | None] = None
    session: Raw[Name | None] = None
    since: Raw[Moment | None] = None


class ContextQuery(FactQuery):
    max_tokens: Raw[Count] = 300


class NewLink(ById):
    type: Raw[Name]
    to: Raw[Name]


class Approval(ById):
    text: Raw[str | None] = None
    """Approves the proposal with this wording."""
    value: Any = None


class Rejection(ById):
    reason: Raw[str] = ""


class FactErasure(ById):
    dry_run: bool = False


@dataclass(frozen=True)
class Created:
    id: str


@dataclass(frozen=True)
class AttemptPage:
    attempts: list[AttemptRecord]
    next: int | None
    """What to send as `after` for the next page; null on the last."""


@dataclass(frozen=True)
class Identity:
    id: str
    name: str
    role: Role
    skills: tuple[str, ...] | None
    user: str | None
    csrf_token: str | None


@dataclass(frozen=True)
class Problem:
    error: Literal["invalid_input", "access", "not_found", "conflict", "version", "unavailable", "internal"]
    message: str
