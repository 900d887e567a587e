"""The client. Each method makes a request, and hands it to the backend."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Literal, Self, cast

from forge_memory.client.backends.base import Backend, call
from forge_memory.client.backends.choosing import OnOutage, backend_for
from forge_memory.client.backends.local import LocalBackend
from forge_memory.client.listings import Listings
from forge_memory.client.runs import ActionInput, Attempt, Run
from forge_memory.core.deferred import Deferred
from forge_memory.core.explanations import Explanation
from forge_memory.core.fact_records import Fact, Publication
from forge_memory.core.playbooks import DEFAULT_TOKENS, Playbook
from forge_memory.core.records import (
    AttemptRecord,
    DreamReport,
    Lesson,
    LiftReport,
    Packet,
    Receipt,
    SkillOptions,
)
from forge_memory.core.settings import Embedder, Settings
from forge_memory.engine.requests import runs
from forge_memory.engine.requests.base import Answer, Request
from forge_memory.postgres.context import Skill

# A run needs none of these.
if TYPE_CHECKING:
    from forge_memory.client.facts import Facts
    from forge_memory.engine.requests import facts, lessons, playbook
else:
    facts = Deferred("forge_memory.engine.requests.facts")
    lessons = Deferred("forge_memory.engine.requests.lessons")
    playbook = Deferred("forge_memory.engine.requests.playbook")


class BaseMemory(Listings):
    """The methods of `Memory`, over any backend."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.skill = backend.skill

    def run(
        self,
        environment: Mapping[str, str] | None = None,
        *,
        id: str | None = None,
        target: str | None = None,
        labels: Mapping[str, str] | None = None,
        holdout: float = 0.0,
    ) -> Run:
        """Start a run, or join one.

        Args:
            environment: What decides whether a step works, such as `{"os": "rocky-9"}`.
            id: Joins the run that has it, if there is one.
            target: The machine or service that is worked on, to tell its outages from failures.
            labels: For your own records. They change nothing.
            holdout: The share of items that get no memory, so that `report` can measure lift.

        Returns:
            The run.

        Raises:
            ConflictError: The run exists with another environment, target or holdout.
        """
        given = {"environment": environment, "id": id, "target": target, "labels": labels, "holdout": holdout}
        return Run(self._backend, runs.StartRun.of(given))

    def attempt(self, id: str) -> Attempt:
        """Find a recorded attempt.

        Args:
            id: The attempt's.

        Returns:
            The attempt, to give it a verdict or a reflection.

        Raises:
            NotFoundError: There is no such attempt.
        """
        request = runs.GetAttempt.of({"id": id})
        self._backend.execute(request)
        return Attempt(self._backend, request.id)

    def attempts(
        self, *, item: str | int | None = None, run: str | None = None, user: str | None = None
    ) -> Iterator[AttemptRecord]:
        """Read attempts, with or without a verdict.

        Args:
            item, run, user: Only those that have this id.

        Returns:
            The attempts, in the order of recording. They are read a page at a time.

        Raises:
            InvalidInputError: An id is empty or too long.
        """
        return self._pages(runs.ListAttempts.of({"item": item, "run": run, "user": user}))

    def recall(
        self,
        query: str,
        *,
        environment: Mapping[str, str] | None = None,
        error: str | None = None,
        user: str | None = None,
        limit: int = 4,
        max_tokens: int = 600,
    ) -> Packet:
        """Ask what worked, outside any run.

        Args:
            query: The task, in words.
            environment: Where it is to be done. By default, anywhere.
            error: An error that the agent has just met.
            user: Adds this user's private lessons.
            limit: The most lessons to serve.
            max_tokens: The most tokens in the packet's text.

        Returns:
            The packet. Its text is empty when nothing applies.

        Raises:
            InvalidInputError: A count is negative.
        """
        asked = {"query": query, "environment": environment, "error": error, "user": user}
        return self._call(runs.Recall, **asked, limit=limit, max_tokens=max_tokens)

    def playbook(
        self, environment: Mapping[str, str] | None = None, *, max_tokens: int = DEFAULT_TOKENS
    ) -> Playbook:
        """Write what shared tasks have taught about one environment, as of the last dream.

        Args:
            environment: By default, the one with the most tasks.
            max_tokens: The most tokens in the playbook's text.

        Returns:
            The playbook. The same memory always gives the same text.

        Raises:
            InvalidInputError: No attempt's environment has any of these facts.
        """
        return self._call(playbook.WritePlaybook, environment=environment, max_tokens=max_tokens)

    def facts(self, user: str | None = None, *, agent: str | None = None, gate: bool = False) -> "Facts":
        """Reach one user's facts.

        Args:
            user: With none, the skill's own facts.
            agent: Who writes, for the audit log.
            gate: Make writes wait for a person's approval.

        Returns:
            The handle on those facts.

        Raises:
            InvalidInputError: A name is empty or too long.
        """
        from forge_memory.client.facts import Facts

        handle = facts.FactsHandle.of({"user": user, "agent": agent, "gate": gate})
        return Facts(self._backend, handle)

    def inbox(self, *, user: str | None = None) -> list[Fact]:
        """List the proposed and disputed facts that wait for a person.

        Args:
            user: Only this user's.

        Returns:
            The facts, oldest first.

        Raises:
            AccessError: The token is bound to another user.
        """
        return self._call(facts.Inbox, user=user)

    def dream(self, *, dry_run: bool = False, graph: bool = True) -> DreamReport:
        """Turn what is new into lessons, tend the facts, and bring the graph up to date.

        Args:
            dry_run: Only say what would change.
            graph: False leaves Neo4j alone. The graph catches up at a later dream or search.

        Returns:
            What changed, and why.

        Raises:
            UnavailableError: Postgres cannot be reached. If only Neo4j cannot, there is a warning.
        """
        return self._call(lessons.Dream, dry_run=bool(dry_run), graph=graph)

    def revert(self, dream_id: str) -> DreamReport:
        """Undo a dream. Its attempts stay, but teach nothing until `release`.

        Args:
            dream_id: From its report.

        Returns:
            What changed.

        Raises:
            NotFoundError: There is no such dream.
        """
        return self._call(lessons.Revert, id=dream_id)

    def release(self, dream_id: str) -> DreamReport:
        """Let a reverted dream's attempts count again.

        Args:
            dream_id: From its report.

        Returns:
            What changed.

        Raises:
            NotFoundError: There is no such dream.
        """
        return self._call(lessons.Release, id=dream_id)

    def search(
        self,
        query: str,
        *,
        valid_at: datetime | str | None = None,
        known_at: datetime | str | None = None,
        limit: int = 10,
    ) -> list[Lesson]:
        """Find shared lessons through the graph, by words and by meaning.

        Args:
            query: What to look for.
            valid_at: Those that held at this time.
            known_at: As it was believed at this time.
            limit: The most to return.

        Returns:
            The lessons, best first.

        Raises:
            UnavailableError: Neo4j cannot be reached.
        """
        return self._call(
            lessons.SearchLessons, query=query, valid_at=valid_at, known_at=known_at, limit=limit
        )

    def why(self, id: str) -> Explanation:
        """Explain a lesson or a packet down to the attempts, or anything else that has an id.

        Args:
            id: Of a lesson, packet, run, item, attempt, error, dream or receipt, or of a fact that has no
                user. Where two things share an id, put `run:`, `item:` or `attempt:` before it.

        Returns:
            The explanation. `str()` tells it in words.

        Raises:
            NotFoundError: Nothing has that id.
        """
        return self._call(lessons.Why, id=id)

    def teach(
        self,
        text: str,
        procedure: Iterable[ActionInput] = (),
        *,
        environment: Mapping[str, str] | None = None,
        id: str | None = None,
        category: str | None = None,
        always: bool | None = None,
    ) -> Lesson:
        """Add a lesson on a person's word. It is served at once, and credited as any other is.

        Args:
            text: The advice.
            procedure: Its steps, given as for `Item.record`.
            environment: Where it holds. By default, anywhere.
            id: Makes a retry safe.
            category: For a rule: only items of this category.
            always: Makes it a rule, served to every task of its environment and category. Left out, it is
                true if there is a category, or the text says "always", "never" or "every".

        Returns:
            The lesson.

        Raises:
            ConflictError: The id is stored with other content.
        """
        scope = {"environment": environment, "category": category, "always": always}
        return self._call(lessons.Teach, text=text, procedure=procedure, id=id, **scope)

    def retire(self, lesson_id: str, reason: str = "", *, id: str | None = None) -> None:
        """Stop serving a lesson, whatever evidence comes later. Its history stays.

        Args:
            lesson_id: The lesson.
            reason: Shown by `why`.
            id: Makes a retry safe.

        Raises:
            NotFoundError: There is no such lesson.
        """
        self._call(lessons.Retire, lesson=lesson_id, reason=reason, id=id)

    def options(
        self,
        *,
        notes: bool | None = None,
        keep_packets_days: int | Literal["forever"] | None = None,
        keep_outputs_days: int | Literal["forever"] | None = None,
        dry_run: bool = False,
    ) -> SkillOptions:
        """See the options that are stored with the skill, after setting any that is given.

        Args:
            notes: False stops serving notes at once, and the next dream withdraws them. With True, the next
                dream derives them again from the stored attempts.
            keep_packets_days: Dreams drop the content of packets that were served longer ago than this.
            keep_outputs_days: Dreams cut the outputs of attempts that were stored longer ago than this down
                to what lessons are derived from.
            dry_run: Set nothing. The answer's `would_drop` says what is already past those times.

        Returns:
            The options as they now stand.

        Raises:
            AccessError: The token is not an admin's.
            InvalidInputError: A number of days is not from 1 to 36,500.
        """
        periods = {"keep_packets_days": keep_packets_days, "keep_outputs_days": keep_outputs_days}
        return self._call(lessons.Options, notes=notes, dry_run=dry_run, **periods)

    def report(self, *, run: str | None = None) -> LiftReport:
        """Compare the items that got memory with those that a holdout kept from it.

        Args:
            run: Only this run. By default, all that had a holdout.

        Returns:
            Both pass rates, and their difference with its interval. Where those are too few to tell, also
            the scores of the latest runs, which are no proof.

        Raises:
            NotFoundError: There is no such run.
        """
        return self._call(runs.Report, run=run)

    def forget(
        self,
        *,
        user: str | None = None,
        item: str | int | None = None,
        attempt: str | None = None,
        lesson: str | None = None,
        dry_run: bool = False,
    ) -> Receipt:
        """Erase one thing from every table and the graph, and derive again what rested on it.

        Args:
            user, item, attempt, lesson: The id of the one thing. A user and an item name that user's item.
            dry_run: Only count what would go.

        Returns:
            The receipt, which also names what stays.

        Raises:
            InvalidInputError: Nothing is named, or several things are.
            NotFoundError: There is no such lesson.
        """
        subject = {"user": user, "item": item, "attempt": attempt, "lesson": lesson}
        return self._call(lessons.Forget, **subject, dry_run=bool(dry_run))

    def publish(self, id: str) -> Publication:
        """Offer other skills a copy of a lesson or a fact, as it reads now.

        Args:
            id: A live lesson other than a note or a workflow, or a current fact that has no user.

        Returns:
            The copy.

        Raises:
            NotFoundError: No shared lesson or fact has that id.
        """
        return self._call(lessons.Publish, id=id)

    def withdraw(self, id: str) -> None:
        """Take a publication back.

        Args:
            id: The lesson's or the fact's.

        Raises:
            NotFoundError: This skill has not published it.
        """
        self._call(lessons.Withdraw, id=id)

    def published(
        self, query: str = "", *, skills: Iterable[str] | None = None, limit: int = 10
    ) -> list[Publication]:
        """Read what skills have published. Nothing else reads it, and each call is audited.

        Args:
            query: With none, the newest come first.
            skills: By default, all.
            limit: The most to return.

        Returns:
            The publications that share the most words with the query.

        Raises:
            AccessError: The token does not reach one of the skills.
        """
        return self._call(lessons.SearchPublications, query=query, skills=skills, limit=limit)

    def close(self) -> None:
        """Free the caches. Spooled writes get `timeout` seconds to arrive, or wait for a later process."""
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, kind: type[Request[Answer]], /, **given: object) -> Answer:
        return call(self._backend, kind, given)

    def _pages(self, request: runs.ListAttempts) -> Iterator[AttemptRecord]:
        after: int | None = 0
        while after is not None:
            page = self._backend.execute(replace(request, after=after))
            yield from page.attempts
            after = page.next


class Memory(BaseMemory):
    """One skill's memory. Safe to share between threads, and to use after a fork.

    Any call raises `InvalidInputError` for an argument that cannot be used, `UnavailableError` if the store
    cannot be reached, and `AccessError` if the token may not make it.

    Args:
        skill: Its name. With a `url`, it defaults to the token's only skill.
        create: Create the skill if it does not exist.
        url, token: A server to speak to, in place of Postgres.
        on_outage: With "continue", a write that cannot be stored in time waits in a spool on this machine,
            and such a recall returns an empty packet that says why.
        timeout: The seconds after which a call goes on without the store. By default 5.
        settings: In place of the environment's. With none in either, the local stack is started.
        embedder: A model of your own, in place of the one in the settings.

    Raises:
        NotFoundError: There is no such skill, and `create` is false.
        VersionError: The skill has a newer format, or vectors of another model.
    """

    def __init__(
        self,
        skill: str | None = None,
        *,
        create: bool = True,
        url: str | None = None,
        token: str | None = None,
        on_outage: OnOutage = "raise",
        timeout: float | None = None,
        settings: Settings | None = None,
        embedder: Embedder | None = None,
    ) -> None:
        super().__init__(backend_for(skill, create, url, token, on_outage, timeout, settings, embedder))

    @property
    def _skill(self) -> Skill:
        """For tests and benchmarks that look inside a local skill."""
        return cast(LocalBackend, self._backend).opened
