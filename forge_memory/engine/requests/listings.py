"""What an operator asks: what was learned, how runs went, and what keeps failing."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Self

from forge_memory.core import inputs, kinds
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.listings.comparisons import CHANGES, Comparison
from forge_memory.core.listings.failures import FailureListing
from forge_memory.core.listings.lessons import KINDS, ORDERS, STATES, LessonListing
from forge_memory.core.listings.runs import RunListing
from forge_memory.core.values import Kind, argument
from forge_memory.engine.listings.comparisons import compare
from forge_memory.engine.listings.failures import list_failures
from forge_memory.engine.listings.lessons import list_lessons
from forge_memory.engine.listings.reading import reading
from forge_memory.engine.listings.runs import list_runs
from forge_memory.engine.requests.base import Answer, Request
from forge_memory.postgres.context import Skill
from forge_memory.postgres.listings.failures import Scope
from forge_memory.postgres.listings.lessons import Filter

LARGEST_PAGE = 500


def _page_size(given: object, what: str) -> int:
    if (size := inputs.count(given, what)) > LARGEST_PAGE:
        raise InvalidInputError(f"{what} may be {LARGEST_PAGE} at most. Use offset to get the rest.")
    return size


def _one_of(choices: Sequence[str]) -> Kind:
    def clean(given: Any, what: str) -> str:
        if not isinstance(given, str) or given not in choices:
            raise InvalidInputError(f"{what} must be one of {', '.join(choices)}, not {inputs.shown(given)}.")
        return given

    return Kind(clean, str)


_LIMIT = Kind(_page_size, int, {"ge": 0, "le": LARGEST_PAGE})


class InSpan(Request[Answer]):
    since: datetime | None = argument(kinds.MOMENT, None, "From this time on.")
    until: datetime | None = argument(kinds.MOMENT, None, "Before this time.")
    offset: int = argument(kinds.COUNT, 0)

    def checked(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise InvalidInputError("since is later than until, so nothing could match. Swap them.")
        return self


class ListLessons(InSpan[LessonListing]):
    """Lessons, the live ones first."""

    route = "GET", "/lessons"
    kind: str | None = argument(_one_of(KINDS).or_none(), None, f"One of {', '.join(KINDS)}.")
    state: str | None = argument(_one_of(STATES).or_none(), None, f"One of {', '.join(STATES)}.")
    run: str | None = argument(kinds.OPTIONAL_NAME, None, "Those that were first learned in this run.")
    item: str | None = argument(kinds.OPTIONAL_NAME, None, "Those that were learned on this item.")
    query: str = argument(kinds.QUERY, "", "Words that must all be in a lesson's text or steps.")
    order: str = argument(_one_of(ORDERS), "newest", f"One of {', '.join(ORDERS)}.")
    limit: int = argument(_LIMIT, 20)

    def perform(self, skill: Skill) -> LessonListing:
        wanted = Filter(**{name: getattr(self, name) for name in Filter.__dataclass_fields__})
        with reading(skill, self.reader) as connection:
            return list_lessons(connection, wanted, order=self.order, offset=self.offset, limit=self.limit)


class ListRuns(InSpan[RunListing]):
    """Runs with their scores, newest first."""

    route = "GET", "/runs"
    limit: int = argument(_LIMIT, 20)

    def perform(self, skill: Skill) -> RunListing:
        with reading(skill, self.reader) as connection:
            return list_runs(connection, self.since, self.until, self.offset, self.limit)


class ListFailures(InSpan[FailureListing]):
    """The errors that recur, each with its cost, trend and way out, and the tasks that fail most."""

    route = "GET", "/failures"
    run: str | None = argument(kinds.OPTIONAL_NAME, None)
    item: str | None = argument(kinds.OPTIONAL_NAME, None)
    limit: int = argument(_LIMIT, 10)

    def perform(self, skill: Skill) -> FailureListing:
        scope = Scope(since=self.since, until=self.until, run=self.run, item=self.item)
        with reading(skill, self.reader) as connection:
            return list_failures(connection, scope, offset=self.offset, limit=self.limit)


class Compare(Request[Comparison]):
    """The tasks that one run won and lost against another, and what differed for each loss."""

    route = "GET", "/comparison"
    before: str | None = argument(kinds.OPTIONAL_NAME, None, "By default, the run before `after`.")
    after: str | None = argument(kinds.OPTIONAL_NAME, None, "By default, the latest run.")
    change: str | None = argument(
        _one_of(CHANGES).or_none(), None, f"One of {', '.join(CHANGES)}. By default, the first three."
    )
    offset: int = argument(kinds.COUNT, 0)
    limit: int = argument(_LIMIT, 10, "The most tasks of each change.")

    def perform(self, skill: Skill) -> Comparison:
        with reading(skill, self.reader) as connection:
            return compare(connection, self.before, self.after, self.change, self.offset, self.limit)
