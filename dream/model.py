"""The records that the dream pass reads and writes."""

import functools
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

MASK = "[MASKED]"
CUT = "[CUT]"
PLACEHOLDER = "<value>"
UNVERIFIED_WEIGHT = 0.3
NEVER = datetime.fromtimestamp(0, UTC)

Kind = Literal["procedure", "shape", "repair", "advice", "incident", "taught", "imported"]
State = Literal["live", "superseded", "retired", "held", "merged", "withdrawn", "forgotten"]
GONE: frozenset[State] = frozenset({"merged", "withdrawn", "forgotten"})

_canonical = json.JSONEncoder(sort_keys=True).encode


def digest(*parts: object) -> str:
    return hashlib.blake2b(_canonical(parts).encode(), digest_size=8).hexdigest()


def item_key(id: str, user: str | None) -> str:
    """Two users' private items with one id are two items."""
    return digest("item", user, id)


def environment_of(facts: Mapping[str, str]) -> str:
    """An environment is its facts as canonical JSON, so that it is its own key."""
    return json.dumps(dict(facts), sort_keys=True, ensure_ascii=False)


@functools.lru_cache(maxsize=4096)
def facts_of(environment: str) -> Mapping[str, str]:
    facts: dict[str, str] = json.loads(environment)
    return facts


def describe(environment: str) -> str:
    return (
        ", ".join(f"{key}={value}" for key, value in facts_of(environment).items()) or "no stated environment"
    )


def is_incomplete(step: str) -> bool:
    return MASK in step or CUT in step or PLACEHOLDER in step


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    key: str
    id: str
    title: str = ""
    description: str = ""
    category: str | None = None
    user: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Action:
    """Either a `command` (one line or a whole script), or a `tool` with its `args`."""

    command: str | None = None
    tool: str | None = None
    args: Any = None
    ok: bool | None = None
    output: str = ""
    read_only: bool | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Reflection:
    id: str
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Attempt:
    """An attempt whose standing verdict is passed or failed. Others are nobody's evidence."""

    id: str
    item: Item
    run: str
    environment: str
    at: datetime
    passed: bool
    target: str | None = None
    actions: tuple[Action, ...] = ()
    output: str = ""
    score: float | None = None
    verified: bool = True
    reflections: tuple[Reflection, ...] = ()
    shown: tuple[str, ...] = ()

    @property
    def order(self) -> tuple[datetime, str]:
        return self.at, self.id


@dataclass(frozen=True, slots=True, kw_only=True)
class Note:
    """A word about a lesson that comes from outside the attempts: a person's, an import's or an LLM's."""

    id: str
    kind: Literal["taught", "imported", "retired", "reworded"]
    lesson: str
    text: str
    at: datetime
    procedure: tuple[str, ...] = ()
    environment: str = "{}"
    item: str | None = None
    basis: str = ""
    """For a rewording, the digest of what was reworded: it lapses when that changes."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Example:
    """A lesson as it applied to one item in one environment."""

    item: str | None
    attempt: str | None
    environment: str
    text: str
    procedure: tuple[str, ...] = ()
    recovered: tuple[str, ...] = ()
    matters: tuple[str, ...] = ()
    abridged: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Trial:
    """What came of following a lesson, counted once per item, run and environment."""

    attempt: str
    item: str
    run: str
    environment: str
    at: datetime
    passed: bool
    verified: bool = True
    padded: bool = False
    """The attempt also changed other things, so a pass may be theirs."""
    kin: bool = True
    """The item is of the kind that the lesson was learned on."""

    @property
    def weight(self) -> float:
        return 1.0 if self.verified else UNVERIFIED_WEIGHT


@dataclass(frozen=True, slots=True, kw_only=True)
class Standing:
    """A lesson's record in one environment, with the posterior mean and 90% interval of its pass rate."""

    environment: str
    passes: int
    failures: int
    unverified: int
    mean: float
    low: float
    high: float
    verdict: Literal["holds", "fails", "unclear"] = "unclear"


@dataclass(frozen=True, slots=True, kw_only=True, order=True)
class Supersession:
    environment: str
    by: str
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True, order=True)
class Link:
    kind: Literal["SIMILAR_TO", "CONFLICTS_WITH"]
    to: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    """An attempt that a lesson was learned from, and the reflection if it was that."""

    attempt: str
    item: str
    reflection: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Lesson:
    id: str
    kind: Kind
    since: datetime
    state: State = "live"
    user: str | None = None
    examples: tuple[Example, ...] = ()
    """The first is the one that stands for the lesson."""
    sources: tuple[Source, ...] = ()
    aliases: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    """New evidence that shares one of these may change the lesson."""
    patterns: tuple[tuple[str, ...], ...] = ()
    """An attempt followed the lesson if its steps hold one of these sequences of step keys."""
    frame: tuple[str, ...] = ()
    """The words that its items have in common, apart from their own names."""
    errors: tuple[str, ...] = ()
    trials: tuple[Trial, ...] = ()
    standings: tuple[Standing, ...] = ()
    separating_facts: tuple[str, ...] = ()
    travels_across: tuple[str, ...] = ()
    superseded: tuple[Supersession, ...] = ()
    links: tuple[Link, ...] = ()
    merged_into: str | None = None
    reason: str = ""
    wording: str | None = None
    """The note that reworded its text, if one did."""

    @property
    def text(self) -> str:
        return self.examples[0].text if self.examples else ""

    @property
    def procedure(self) -> tuple[str, ...]:
        return self.examples[0].procedure if self.examples else ()

    @property
    def quoted_items(self) -> frozenset[str]:
        """The keys of the items that its text and steps may come from."""
        return frozenset(
            {each.item for each in self.examples if each.item} | {each.item for each in self.sources}
        )

    @property
    def items(self) -> frozenset[str]:
        """The keys of the items that it was learned on or tried on."""
        return self.quoted_items.union(trial.item for trial in self.trials)


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    what: Literal[
        "created", "revised", "credited", "linked", "superseded", "revived",
        "retired", "held", "merged", "withdrawn", "forgotten",
    ]  # fmt: skip
    why: str
    lesson: Lesson
    new_version: bool
