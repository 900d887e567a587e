"""The records that the dream pass reads and writes. A field's `alias` is its name in stored JSON."""

import functools
import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, TypeVar

from dream.memos import memoized
from dream.patterns import regex

VERSION = 5
"""Raise this when a change alters what a dream concludes or keeps: the next one then derives everything."""
KEYS_VERSION = 3
"""The last of those versions that changed how steps are keyed."""

MASK = "[MASKED]"
CUT = "[CUT]"
PLACEHOLDER = "<value>"
SLOT = regex(r"<(?:value|from the task|from step \d+|as YYYY[-\w: ]+|such as [\w ]+)>")
"""A placeholder, which in a workflow may say how to fill it."""
UNVERIFIED_WEIGHT = 0.3
NEVER = datetime.fromtimestamp(0, UTC)

Kind = Literal[
    "procedure", "workflow", "note", "shape", "pitfall", "requirement", "advice", "incident", "taught",
    "imported",
    "repair",  # Only as earlier releases stored it. The next dream makes it a pitfall.
]  # fmt: skip
Match = Literal["exact", "respelled", "effect", "part"]
"""How closely an attempt followed a lesson. One that ran only a part of it says what the rest is for."""
MATCH_WEIGHTS: Mapping[Match, float] = {"exact": 1.0, "respelled": 0.9, "effect": 0.5, "part": 0.0}
State = Literal["live", "superseded", "retired", "held", "merged", "withdrawn", "forgotten"]
GONE: frozenset[State] = frozenset({"merged", "withdrawn", "forgotten"})

Class = tuple[str | bool, ...]
"""What the rows that are counted together have in common."""

_T = TypeVar("_T")
_Key = TypeVar("_Key")
_canonical = json.JSONEncoder(sort_keys=True).encode


def digest(*parts: object) -> str:
    return hashlib.blake2b(_canonical(parts).encode(), digest_size=8).hexdigest()


def grouped(values: Iterable[_T], key: Callable[[_T], _Key]) -> dict[_Key, list[_T]]:
    """The groups, and the values in each, keep the order that they came in."""
    groups = defaultdict(list)
    for each in values:
        groups[key(each)].append(each)
    return dict(groups)


def item_key(id: str, user: str | None) -> str:
    """Two users' private items with one id are two items."""
    return digest("item", user, id)


def environment_of(facts: Mapping[str, str]) -> str:
    """An environment is its facts as canonical JSON, so that it is its own key."""
    return json.dumps(dict(facts), sort_keys=True, ensure_ascii=False)


@memoized(4096)
def facts_of(environment: str) -> Mapping[str, str]:
    facts: dict[str, str] = json.loads(environment)
    return facts


@memoized(8192)
def place_of(environment: str, facts: tuple[str, ...] | None) -> str:
    """The environment with only these facts."""
    return environment_of(
        {name: value for name, value in facts_of(environment).items() if name in (facts or ())}
    )


def describe(environment: str) -> str:
    return (
        ", ".join(f"{key}={value}" for key, value in facts_of(environment).items()) or "no stated environment"
    )


def weight_of(verified: bool, match: Match) -> float:
    return (1.0 if verified else UNVERIFIED_WEIGHT) * MATCH_WEIGHTS[match]


def is_incomplete(step: str) -> bool:
    return MASK in step or CUT in step or bool(SLOT.search(step))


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
    """An attempt that counts. One with a void verdict is nobody's evidence."""

    id: str
    item: Item
    run: str
    environment: str
    at: datetime
    passed: bool | None
    """None without a verdict: then only what its steps printed is evidence."""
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

    @property
    def episode(self) -> tuple[str, str, str]:
        """Retries are not independent, so the attempts that share this count once."""
        return self.item.key, self.run, self.environment


@dataclass(frozen=True, slots=True, kw_only=True)
class Ruling:
    """A word about a lesson that comes from outside the attempts: a person's, an import's or an LLM's.

    Its table is `notes`.
    """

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
    category: str | None = None
    always: bool = False
    """A rule: served to every task of its environment and category."""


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
    own_values: tuple[str, ...] = ()
    """Record ids and the like, which the task or an earlier step's output gave."""
    explored: bool = False
    """The steps are what was left of a long search, and fit that task alone."""
    action: str = ""
    """For a pitfall, the step that met it. For a requirement, `before` or `after`. For a note, its read."""
    error: str = ""
    answer: str = ""
    """For a note, what its read showed."""
    script_lines: tuple[str, ...] = ()
    """For a pitfall, the lines that several tasks put in a script to get past it."""
    idle: bool = False
    """It passed by doing nothing, which is no recipe for another task."""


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
    had_extra_steps: bool = field(default=False, metadata={"alias": "padded"})
    """The attempt also changed other things, so a pass may be theirs."""
    similar_task: bool = field(default=True, metadata={"alias": "kin"})
    """The item is of the kind that the lesson was learned on."""
    match: Match = "exact"
    spelling: str = ""
    broke: bool = False
    """One of its steps failed by its own account, so nothing else need explain a failure."""
    looks: tuple[str, ...] = ()
    """The steps beside the lesson's that only read."""
    lacked: tuple[str, ...] = ()
    """The steps that it failed without. In a pass, those that an earlier, failed try went without."""
    beside: tuple[str, ...] = ()
    """In a failure, the steps beside the lesson's that act."""
    failed_spellings: tuple[str, ...] = ()
    """Of the earlier tries in which one of its steps failed."""

    @property
    def weight(self) -> float:
        return weight_of(self.verified, self.match)

    @property
    def episode(self) -> tuple[str, str, str]:
        return self.item, self.run, self.environment


@dataclass(frozen=True, slots=True, kw_only=True)
class EnvironmentStats:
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
    regressed: bool = False
    """It failed on tasks that it used to pass, so no earlier pass can be relied on."""


@dataclass(frozen=True, slots=True, kw_only=True, order=True)
class Breakage:
    """A step of a lesson whose latest runs in one environment all failed, on whatever task."""

    environment: str
    step: str
    program: str
    key: str
    failures: int
    missing: bool
    """The error says that the program, subcommand or option is not there."""
    at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Scope:
    """The tasks that a rule holds for. An empty environment is any, and so is no category."""

    environment: str = "{}"
    category: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True, order=True)
class LessonLink:
    kind: Literal["SIMILAR_TO", "CONFLICTS_WITH"]
    to: str


@dataclass(frozen=True, slots=True, kw_only=True)
class KeptStep:
    """A step, as a source keeps it."""

    text: str
    key: str
    action: int = 0
    joint: str = "\n"
    look: Literal["", "check", "browse"] = ""
    """A look is served only where the evidence says that it is needed."""
    origins: tuple[int, ...] = ()
    """In a workflow, for each of its values, the step whose output gave it. Negative if none did."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    """What one attempt, or one reflection on it, teaches. A lesson is made from its sources alone."""

    attempt: str
    item: str
    reflection: str | None = None
    at: datetime = NEVER
    run: str = ""
    environment: str = "{}"
    category: str | None = None
    name: str = ""
    """The id of the lesson, should this be its first source."""
    keys: tuple[str, ...] = ()
    """Only sources that share a key can be one lesson's."""
    texts: tuple[str, ...] = ()
    """The reflections that explain a pass, a piece of advice, or an error."""
    first_hand: bool = False
    summary: str = ""
    steps: tuple[KeptStep, ...] = ()
    scripts: tuple[tuple[int, str], ...] = ()
    """Actions as they ran, where that is more than their steps joined."""
    pattern: tuple[str, ...] = ()
    exact: tuple[str, ...] = ()
    effects: tuple[str, ...] = ()
    spelling: str = ""
    lacked: tuple[str, ...] = ()
    """The steps that the nearest earlier failure went without."""
    own_values: tuple[str, ...] = ()
    shared_terms: tuple[str, ...] = field(default=(), metadata={"alias": "frame"})
    shown: tuple[str, ...] = ()
    """The lessons that the attempt was shown. For a requirement, the one that it is a step of."""
    merit: float = 1.0
    abridged: bool = False
    explored: bool = False
    idle: bool = False
    script_lines: tuple[str, ...] = ()
    """Those that were new in the script that got past an error."""
    files: tuple[str, ...] = ()
    """Those that it changed, where its edits are a patch for that task alone."""

    @property
    def order(self) -> tuple[datetime, str, str]:
        return self.at, self.attempt, self.reflection or ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Synopsis:
    """What lets a widely shared lesson be derived, and weighed, from the rows of a few of its items."""

    kind: Kind
    witnesses: tuple[str, ...]
    """The items whose rows decide something: the first, the latest, the best, and some of each sort."""
    contested: tuple[str, ...]
    """Those of them on which it meets another lesson, or another answer to its read."""
    totals: tuple[tuple[str, Class, int], ...]
    """Each measure's counts over all of its rows."""
    depths: Mapping[str, int]
    """For each ranking of its items, how many of the top ones are witnesses."""
    values: Mapping[str, tuple[str, ...] | None]
    """For each variety, the values that the other items may have. None if there are many."""
    changed: tuple[str, ...] | None = None
    """The items whose rows its last change touched. None if that is not known."""
    lost_items: bool = False
    """That change also took items away, which are not named, as they may have been erased."""
    is_contested_throughout: bool = False
    """As a note is whose read has another answer elsewhere. It then spares only recall and the graph."""


@dataclass(frozen=True, kw_only=True)
class Lesson:
    id: str
    kind: Kind
    since: datetime
    state: State = "live"
    user: str | None = None
    reasoning: int = 0
    """The version of its keys. Those of an earlier one are of no use."""
    examples: tuple[Example, ...] = ()
    """The first is the one that stands for the lesson. Others are made from the sources when wanted."""
    shared_text: str = ""
    """A text that names no task, for the examples that have none of their own."""
    aliases: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    """New evidence with one of these belongs to it, also while it has no sources."""
    patterns: tuple[tuple[str, ...], ...] = ()
    """An attempt followed the lesson if its steps hold one of these sequences of step keys."""
    effects: tuple[tuple[str, ...], ...] = ()
    """It did the same by other means if they hold one of these."""
    parts: tuple[str, ...] = ()
    """A failure with one of these keys ran only some of its steps."""
    needed: tuple[str, ...] = ()
    """The looks that it fails without. For a pitfall, the program and the part of it that is not there."""
    suspected: tuple[str, ...] = ()
    """The looks that no pass has yet gone without, and that may be needed."""
    parted: tuple[str, ...] = ()
    """The spellings that fail where another passes."""
    shared_terms: tuple[str, ...] = field(default=(), metadata={"alias": "frame"})
    """The words that its items have in common, apart from their own names. For a pitfall, its error's."""
    errors: tuple[str, ...] = ()
    facts: tuple[str, ...] | None = None
    """The facts that tell its environments apart. None: nothing does."""
    stats: tuple[EnvironmentStats, ...] = field(default=(), metadata={"alias": "standings"})
    separating_facts: tuple[str, ...] = ()
    travels_across: tuple[str, ...] = ()
    travels: bool = False
    """A pitfall that is met alike in several environments, and so is expected in any."""
    scopes: tuple[Scope, ...] = ()
    breakages: tuple[Breakage, ...] = ()
    mended_in: tuple[str, ...] = ()
    """Where what a pitfall found missing has since worked, or where tasks pass without a requirement."""
    holds_in: tuple[str, ...] = ()
    """Where a note is true."""
    outlives_writes_in: tuple[str, ...] = ()
    """Where it has stayed true whatever tasks wrote, as when each starts from a fresh checkout."""
    superseded: tuple[Supersession, ...] = ()
    stays: bool = False
    """A person reverted the dream that superseded it."""
    copy_of: tuple[str, ...] = ()
    """The retired lessons that it was learned from following."""
    links: tuple[LessonLink, ...] = ()
    merged_into: str | None = None
    reason: str = ""
    rewordings: tuple[tuple[str, str, str], ...] = ()
    """Each ruling's id, basis and text."""
    wording: str | None = None
    """The ruling that reworded its text, if one did."""

    synopsis: Synopsis | None = field(default=None, compare=False)
    """Stored apart, and loaded only for a dream, the graph and recall."""
    rest: Mapping[str, Mapping[Class, int]] = field(default_factory=dict, compare=False)
    """If only some of its rows are loaded, each measure's counts over the others."""

    # These three are stored as rows.
    sources: tuple[Source, ...] = ()
    trials: tuple[Trial, ...] = ()
    uncounted: tuple[Trial, ...] = ()
    """Attempts that held its steps, and say nothing of it as things stand."""

    @property
    def text(self) -> str:
        return self.examples[0].text if self.examples else ""

    @property
    def procedure(self) -> tuple[str, ...]:
        return self.examples[0].procedure if self.examples else ()

    @property
    def is_servable(self) -> bool:
        return self.state in ("live", "superseded") and bool(self.examples)

    def place(self, environment: str) -> str:
        return place_of(environment, self.facts)

    def with_rest(self, measure: str, counts: Counter[Class]) -> Counter[Class]:
        """Add to the counts of its loaded rows those of the others."""
        counts.update(self.rest.get(measure))
        return counts

    @property
    def task_count(self) -> int:
        """Of the items that taught it."""
        return len(self.sources_on) + self.rest.get("items", {}).get(("taught",), 0)

    @functools.cached_property
    def sources_on(self) -> Mapping[str, list[Source]]:
        return grouped(self.sources, lambda source: source.item)

    @functools.cached_property
    def trials_on(self) -> Mapping[str, list[Trial]]:
        return grouped(self.trials, lambda trial: trial.item)

    @functools.cached_property
    def attempts(self) -> frozenset[str]:
        tried = (each.attempt for each in self.trials + self.uncounted)
        return frozenset(each.attempt for each in self.sources).union(tried)

    @functools.cached_property
    def examples_made(self) -> dict[str, list[Example]]:
        """By item, as far as any was asked for."""
        return {}

    @functools.cached_property
    def quoted_items(self) -> frozenset[str]:
        """The keys of the items that its text and steps may come from."""
        return frozenset({each.item for each in self.examples if each.item} | self.sources_on.keys())

    @functools.cached_property
    def items(self) -> frozenset[str]:
        """The keys of the items that it was learned on or tried on."""
        return self.quoted_items.union(self.trials_on, (trial.item for trial in self.uncounted))


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    what: Literal[
        "created", "revised", "credited", "linked", "superseded", "revived",
        "retired", "held", "merged", "withdrawn", "forgotten",
    ]  # fmt: skip
    why: str
    lesson: Lesson
    new_version: bool
    supersession: Supersession | None = None
