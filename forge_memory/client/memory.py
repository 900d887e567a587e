"""The client."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, Literal, Self, cast

from dream.decide import Runner
from dream.model import Scope
from forge_memory.client.facts import Facts
from forge_memory.client.runs import LONGEST_QUERY, ActionInput, Attempt, Run
from forge_memory.core import inputs, nested_inputs
from forge_memory.core.errors import InvalidInputError, NotFoundError
from forge_memory.core.explanations import Explanation
from forge_memory.core.fact_records import Fact, Publication, Upkeep
from forge_memory.core.observing.calls import observed
from forge_memory.core.records import (
    NO_PACKET,
    AttemptRecord,
    DreamReport,
    Lesson,
    LiftReport,
    Packet,
    Receipt,
)
from forge_memory.core.settings import Settings
from forge_memory.engine import attempts as _history
from forge_memory.engine import curation, dreaming, explain, forgetting, lift, rewording, sharing
from forge_memory.engine.opening import open_skill
from forge_memory.facts import upkeep
from forge_memory.facts.search.cache import indexes_of
from forge_memory.postgres import episodes, history
from forge_memory.postgres.context import Skill
from forge_memory.recall.question import Question
from forge_memory.recall.serve import recall
from forge_memory.spool.erasing import subject_of, with_spooled

OnOutage = Literal["raise", "continue"]
DEFAULT_TIMEOUT = 5.0
_LONGEST_TIMEOUT = 3_600


class Memory:
    """One skill's memory. Safe to share between threads, and to use after a fork.

    With no settings it starts the local stack. It creates the skill if need be, unless `create` is false.
    With a `url` and a `token` it speaks to that server instead, and `skill` defaults to the token's only one.
    With `on_outage="continue"`, a write that cannot be stored within `timeout` seconds waits in a spool
    on this machine, and such a recall returns an empty packet that says why.
    """

    def __new__(
        cls,
        *_: object,
        url: str | None = None,
        on_outage: object = "raise",
        timeout: object = None,
        **__: object,
    ) -> "Memory":
        if cls is not Memory:
            return super().__new__(cls)
        if goes_on(on_outage, timeout):
            from forge_memory.client.outage.memory import SpoolingMemory

            return super().__new__(SpoolingMemory)
        if url is None:
            return super().__new__(cls)
        from forge_memory.client.remote.memory import RemoteMemory

        return super().__new__(RemoteMemory)

    def __init__(
        self,
        skill: str | None = None,
        *,
        create: bool = True,
        url: str | None = None,
        token: str | None = None,
        on_outage: OnOutage = "raise",
        timeout: float | None = None,
    ) -> None:
        if url is not None:
            raise InvalidInputError("A subclass of Memory cannot take a url. Wrap Memory(url=...) instead.")
        if goes_on(on_outage, timeout):
            raise InvalidInputError(
                'A subclass of Memory cannot take on_outage. Wrap Memory(on_outage="continue") instead.'
            )
        require_destination(skill, url, token)
        self._skill = open_skill(cast(str, skill), Settings.from_environment(), create=create)
        self.skill = self._skill.name

    @staticmethod
    def _over(skill: Skill) -> "Memory":
        memory = object.__new__(Memory)
        memory._skill, memory.skill = skill, skill.name
        return memory

    def run(
        self,
        environment: Mapping[str, str] | None = None,
        *,
        id: str | None = None,
        target: str | None = None,
        labels: Mapping[str, str] | None = None,
        holdout: float = 0.0,
    ) -> Run:
        """Start a run, or join the one with this id. `holdout` is the share of items that get no memory."""
        wanted = episodes.RunRow(
            id=inputs.id_or_new(id, "run"),
            environment=inputs.environment(environment),
            target=inputs.optional_identifier(target, "target"),
            labels=inputs.key_values(labels, "labels"),
            holdout=inputs.fraction(holdout, "holdout") or 0.0,
        )
        return Run(self._skill, wanted)

    def attempt(self, id: str) -> Attempt:
        """A recorded attempt, to give it a verdict or a reflection."""
        own_id = inputs.identifier(id, "An attempt's id")
        with self._skill.database.transaction(all_users=True) as connection:
            if not history.rows_by_id(connection, [own_id]):
                raise NotFoundError(
                    f"There is no attempt {id!r} in the skill {self.skill!r}. Record it first."
                )
        return Attempt(self._skill, own_id)

    def attempts(
        self, *, item: str | int | None = None, run: str | None = None, user: str | None = None
    ) -> Iterator[AttemptRecord]:
        """Every attempt that matches, with or without a verdict, in the order of recording."""
        return _history.attempts(
            self._skill,
            inputs.optional_identifier(item, "item"),
            inputs.optional_identifier(run, "run"),
            inputs.optional_identifier(user, "user"),
        )

    @observed("recall")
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
        """A packet outside any run. No environment means any."""
        question = Question(
            item=None,
            environment=inputs.environment(environment),
            query=inputs.text(query, "query", LONGEST_QUERY),
            error=inputs.output(error, "error", LONGEST_QUERY),
            user=inputs.optional_identifier(user, "user"),
        )
        return recall(self._skill, question, limit=limit, max_tokens=max_tokens)

    def facts(self, user: str | None = None, *, agent: str | None = None, gate: bool = False) -> Facts:
        """One user's facts or, with no user, the skill's own. With `gate`, writes wait for approval."""
        return Facts(self._skill, user, agent=agent, gate=gate)

    def inbox(self, *, user: str | None = None) -> list[Fact]:
        """Proposed and disputed facts that wait for a person, oldest first: of every user, or of one."""
        return upkeep.inbox(self._skill, inputs.optional_identifier(user, "user"))

    def dream(self, *, dry_run: bool = False) -> DreamReport:
        """Turn what is new into lessons, and bring the graph up to date. A dry run changes nothing."""
        report = self._consolidate(dry_run=dry_run)
        if not dry_run:
            self._reword()
            self._tend_facts()
            self._update_graph()
        return report

    def revert(self, dream_id: str) -> DreamReport:
        """Undo a dream. Its attempts stay, but teach nothing until `release`."""
        return dreaming.revert(self._skill, inputs.identifier(dream_id, "A dream's id"))

    def release(self, dream_id: str) -> DreamReport:
        """Let a reverted dream's evidence count again."""
        return dreaming.release(self._skill, inputs.identifier(dream_id, "A dream's id"))

    @observed("search")
    def search(
        self,
        query: str,
        *,
        valid_at: datetime | str | None = None,
        known_at: datetime | str | None = None,
        limit: int = 10,
    ) -> list[Lesson]:
        """Shared lessons, through the graph: those true at `valid_at`, as believed at `known_at`."""
        return curation.search(
            self._skill,
            inputs.text(query, "query", LONGEST_QUERY),
            inputs.moment(valid_at, "valid_at"),
            inputs.moment(known_at, "known_at"),
            inputs.count(limit, "limit"),
        )

    @observed("why")
    def why(self, id: str) -> Explanation:
        """Explain a lesson or a packet, down to the attempts."""
        if inputs.identifier(id, "The id") == NO_PACKET:
            return Explanation(id=id, kind="packet", state="empty", reason="memory was unavailable")
        return explain.explain(self._skill, inputs.identifier(id, "The id"))

    @observed("teach")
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
        """Add a lesson on a person's word. It is served at once, and credited like any other.

        With `always` it is a rule, served to every task of the skill, or of the `environment` and `category`.
        Left out, `always` is true if there is a category, or the text says "always", "never" or "every".
        """
        said, steps = inputs.required_text(text, "A lesson's text"), nested_inputs.actions(procedure or ())
        scope = Scope(environment=inputs.environment(environment), category=inputs.category_of(category))
        return curation.teach(self._skill, said, steps, scope, inputs.flag(always, "always"), id)

    def retire(self, lesson_id: str, reason: str = "", *, id: str | None = None) -> None:
        """Stop serving a lesson, whatever evidence comes later. Its history stays."""
        why = inputs.text(reason, "reason") or "a person retired it"
        curation.retire(self._skill, inputs.identifier(lesson_id, "A lesson's id"), why, id)

    def report(self, *, run: str | None = None) -> LiftReport:
        """Pass rate of items served against items withheld, over the runs that had a holdout."""
        return lift.report(self._skill, inputs.optional_identifier(run, "run"))

    @observed("forget")
    def forget(
        self,
        *,
        user: str | None = None,
        item: str | int | None = None,
        attempt: str | None = None,
        lesson: str | None = None,
        dry_run: bool = False,
    ) -> Receipt:
        """Erase one thing from every table and the graph, and derive again what rested on it."""
        subject = subject_of(user=user, item=item, attempt=attempt, lesson=lesson)
        return with_spooled(
            self._skill.settings.home,
            self.skill,
            subject,
            lambda: forgetting.forget(self._skill, subject, dry_run=dry_run),
        )

    def publish(self, id: str) -> Publication:
        """Offer a copy of one live lesson, or one current fact that has no user, to other skills."""
        return sharing.publish(self._skill, inputs.identifier(id, "The id"))

    def withdraw(self, id: str) -> None:
        sharing.withdraw(self._skill, inputs.identifier(id, "The id"))

    def published(
        self, query: str = "", *, skills: Iterable[str] | None = None, limit: int = 10
    ) -> list[Publication]:
        """What these skills, or all, have published. Nothing else reads it, and each call is audited."""
        asked = inputs.text(query, "query", LONGEST_QUERY)
        return sharing.published(self._skill, asked, skills, inputs.count(limit, "limit"))

    def close(self) -> None:
        """Free the caches. Connections belong to the process, and idle ones close by themselves."""
        self._skill.clear_caches()
        indexes_of(self._skill).clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # The steps of a dream, which the Prefect flow runs as tasks.

    @observed("dream")
    def _consolidate(self, *, dry_run: bool = False, runner: Runner | None = None) -> DreamReport:
        return dreaming.consolidate(self._skill, dry_run=dry_run, runner=runner)

    def _reword(self) -> int:
        return rewording.reword(self._skill)

    def _tend_facts(self) -> Upkeep:
        return upkeep.tend(self._skill)

    def _update_graph(self) -> bool:
        return dreaming.update_graph(self._skill)


def goes_on(on_outage: object, timeout: Any) -> bool:
    """Whether calls are to go on through an outage."""
    if on_outage not in ("raise", "continue"):
        raise InvalidInputError(f'on_outage must be "raise" or "continue", not {str(on_outage)[:40]!r}.')
    if timeout is not None and on_outage == "raise":
        raise InvalidInputError('timeout says when a call goes on without memory. Give on_outage="continue".')
    is_number = isinstance(timeout, int | float) and not isinstance(timeout, bool)
    if timeout is not None and not (is_number and 0 < timeout <= _LONGEST_TIMEOUT):
        raise InvalidInputError(
            f"timeout must be seconds, above 0 and up to {_LONGEST_TIMEOUT}, not {str(timeout)[:40]!r}."
        )
    return on_outage == "continue"


def require_destination(skill: str | None, url: str | None, token: str | None) -> None:
    if url is None and token is not None:
        raise InvalidInputError("A token is for a server. Give its url too.")
    if url is None and skill is None:
        raise InvalidInputError('Name a skill, as in Memory("stig"), or give a url and a token.')
