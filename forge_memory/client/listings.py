"""The client's methods that answer an operator's questions."""

from datetime import datetime
from typing import TYPE_CHECKING

from forge_memory.client.backends.base import Backend, call
from forge_memory.core.deferred import Deferred
from forge_memory.core.listings.answers import Answer
from forge_memory.core.listings.comparisons import Comparison
from forge_memory.core.listings.failures import FailureListing
from forge_memory.core.listings.lessons import LessonListing
from forge_memory.core.listings.runs import RunListing

if TYPE_CHECKING:
    from forge_memory.engine.requests import analyst, listings
else:
    analyst = Deferred("forge_memory.engine.requests.analyst")
    listings = Deferred("forge_memory.engine.requests.listings")


class Listings:
    _backend: Backend

    def lessons(
        self,
        *,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        kind: str | None = None,
        state: str | None = None,
        run: str | None = None,
        item: str | int | None = None,
        query: str = "",
        order: str = "newest",
        offset: int = 0,
        limit: int = 20,
    ) -> LessonListing:
        """List the lessons that dreams have made, the live ones first.

        Args:
            since, until: Those that were learned in this span or, if they are not live, that ended in it.
            kind: Such as `procedure`, `pitfall`, `requirement`, `note`, `incident` or `taught`.
            state: `live`, `superseded`, `retired` or `held`.
            run: Those that were first learned in this run.
            item: Those that were learned on this item.
            query: Words that must all be in a lesson's text or steps.
            order: `newest` first, or those with the most `passes` or `failures`.
            offset, limit: How many to skip, and the most to return.

        Returns:
            A page of lessons, and how many there are.

        Raises:
            NotFoundError: There is no such run.
        """
        given = {"since": since, "until": until, "kind": kind, "state": state, "run": run, "item": item}
        page = {"query": query, "order": order, "offset": offset, "limit": limit}
        return call(self._backend, listings.ListLessons, given | page)

    def runs(
        self,
        *,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        offset: int = 0,
        limit: int = 20,
    ) -> RunListing:
        """List the runs that have an attempt, newest first, with their scores.

        Args:
            since, until: Those that were under way in this span.
            offset, limit: How many to skip, and the most to return.

        Returns:
            A page of runs, and how many there are.

        Raises:
            InvalidInputError: A time cannot be read.
        """
        given = {"since": since, "until": until, "offset": offset, "limit": limit}
        return call(self._backend, listings.ListRuns, given)

    def failures(
        self,
        *,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        run: str | None = None,
        item: str | int | None = None,
        offset: int = 0,
        limit: int = 10,
    ) -> FailureListing:
        """List the errors of steps and of verdicts that recur, and the tasks that fail most.

        Args:
            since, until: Count only the attempts in this span.
            run, item: Count only their attempts. Then an error is listed even if it was met once.
            offset, limit: How many errors and tasks to skip, and the most of each to return.

        Returns:
            A page of errors, each with its cost, its trend and its way out.

        Raises:
            NotFoundError: There is no such run.
        """
        given = {"since": since, "until": until, "run": run, "item": item, "offset": offset, "limit": limit}
        return call(self._backend, listings.ListFailures, given)

    def compare(
        self,
        before: str | None = None,
        after: str | None = None,
        *,
        change: str | None = None,
        offset: int = 0,
        limit: int = 10,
    ) -> Comparison:
        """Find the tasks that one run won and lost against another, and what differed for each loss.

        Args:
            before: By default, the run that started before `after`.
            after: By default, the latest run.
            change: List only `lost`, `won`, `not_compared`, `still_failing` or `still_passing`. By default,
                the first three.
            offset, limit: How many tasks of each change to skip, and the most to return.

        Returns:
            Both scores, the count of each change, and a page of the tasks.

        Raises:
            NotFoundError: There is no such run.
        """
        given = {"before": before, "after": after, "change": change, "offset": offset, "limit": limit}
        return call(self._backend, listings.Compare, given)

    def ask(
        self,
        question: str,
        *,
        timezone: str | None = None,
        at: datetime | str | None = None,
        llm: bool = True,
    ) -> Answer:
        """Answer a question in words, from the listings, `why`, `report` and `search`.

        If an LLM is configured, it chooses up to four of those calls. Otherwise the nearest one answers.

        Args:
            question: In English, unless there is an LLM.
            timezone: Such as `Europe/Oslo`, for words such as "yesterday". By default, this machine's.
            at: When it is asked. By default, now.
            llm: False leaves a configured LLM out of it.

        Returns:
            The answer, with how the question was understood and the rows that it rests on.

        Raises:
            InvalidInputError: The question is empty or too long, or there is no such time zone.
        """
        given = {"question": question, "timezone": timezone or _local_zone(), "at": at, "llm": llm}
        return call(self._backend, analyst.Ask, given)


def _local_zone() -> str:
    """By name, as the server that answers may be in another. An answer says which zone it went by."""
    from tzlocal import get_localzone_name

    try:
        return get_localzone_name() or "UTC"
    except (LookupError, ValueError):
        return "UTC"
