"""What a harness asks: runs, recall, attempts, verdicts and reflections."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from dream import model
from forge_memory.core import inputs, kinds
from forge_memory.core.errors import ConflictError, InvalidInputError, NotFoundError
from forge_memory.core.names import first_verdict_id, reflection_id
from forge_memory.core.reading.sessions import HOOKS_AGENT
from forge_memory.core.records import AttemptRecord, LiftReport, Packet
from forge_memory.core.values import Kind, Value, argument, fields_of, nested
from forge_memory.engine.attempts import record_of
from forge_memory.engine.requests.base import Answer, Created, Needs, Request
from forge_memory.postgres import episodes, history, learning, retries
from forge_memory.postgres.context import Skill
from forge_memory.recall.question import Question
from forge_memory.recall.serve import recall

LARGEST_PAGE = 500
_RUN_ID = Kind(lambda given, _: inputs.id_or_new(given, "run"), str | None, kinds.NAME.limits)
_HOLDOUT = Kind(lambda given, what: inputs.fraction(given, what) or 0.0, float, kinds.FRACTION.limits)


@dataclass(frozen=True)
class Started(Created):
    row: episodes.RunRow | None = None
    """The run as it is stored. It is not sent over REST."""


@dataclass(frozen=True)
class AttemptPage:
    attempts: list[AttemptRecord]
    next: int | None
    """What to send as `after` for the next page; null on the last."""


class StartRun(Request[Started]):
    """Start a run, or join the one with this id."""

    route = "POST", "/runs"
    id: str = argument(_RUN_ID, None, "Creates the run, or joins it.")
    environment: dict[str, str] = argument(kinds.LABELS, None)
    target: str | None = argument(kinds.OPTIONAL_NAME, None)
    labels: dict[str, str] = argument(kinds.LABELS, None)
    holdout: float = argument(_HOLDOUT, 0.0)

    def perform(self, skill: Skill) -> Started:
        wanted = episodes.RunRow(
            id=self.id,
            environment=model.environment_of(self.environment),
            target=self.target,
            labels=self.labels,
            holdout=self.holdout,
            started_at=self.written_at,
        )
        with skill.database.transaction() as connection:
            row = episodes.open_run(connection, wanted)
        is_same_place = retries.same_environment(row.environment, wanted.environment)
        for name in ("target", "holdout") if is_same_place else ("environment", "target", "holdout"):
            if getattr(self, name) and (given := getattr(wanted, name)) != (stored := getattr(row, name)):
                raise ConflictError(
                    f"The run {self.id!r} has the {name} {stored}, not {given}. "
                    f"Leave {name} out to join it, or give a new id."
                )
        return Started(self.id, row)


class InRun(Request[Answer]):
    start: StartRun | None = None
    """How this process started the run, for a spool to start it again."""
    row: episodes.RunRow | None = None
    """The run, if this process has read it."""


class CloseRun(InRun[None]):
    """End a run. The server then dreams, in the background."""

    route = "POST", "/runs/close"
    id: str = argument(kinds.NAME, called="A run's id")

    def perform(self, skill: Skill) -> None:
        with skill.database.transaction() as connection:
            if not episodes.close_run(connection, self.id, self.written_at) and self.start is None:
                raise NotFoundError(
                    f"There is no run {self.id!r} in the skill {skill.name!r}. Start it first."
                )


class Task(Value):
    noun = "An item"
    id: str = argument(kinds.NAME, about="The same in every run.", called="An item's id")
    title: str = argument(kinds.TITLE, None)
    description: str = argument(kinds.OPTIONAL_TEXT, None)
    category: str | None = argument(kinds.CATEGORY, None)
    environment: dict[str, str] = argument(kinds.LABELS, None, "Added to the run's.")
    user: str | None = argument(kinds.OPTIONAL_NAME, None, "Makes the item private to this user.")

    def as_item(self) -> model.Item:
        names = {name: getattr(self, name) for name in ("id", "title", "description", "category", "user")}
        return model.Item(key=model.item_key(self.id, self.user), **names)


def item_of(id: object, **names: object) -> model.Item:
    """For an importer, which has the names of a task and no request."""
    return Task.of({"id": id, **names}).as_item()


class OnItem(InRun[Answer]):
    run: str = argument(
        kinds.NAME,
        about="One that is new starts a run with no environment. With the header "
        "`Forge-Run-Started: true`, it is answered with 404.",
    )
    item: Task = argument(nested(Task))
    is_in_started_run: bool = False
    """A remote client has started the run. If it is gone, it must not come back with no environment."""

    def place(self, skill: Skill) -> tuple[episodes.RunRow, str]:
        """The run, and the item's environment in it."""
        row = self.row or episodes.stored_run(skill.database, self.run)
        if row is None and self.is_in_started_run:
            raise episodes.run_is_gone(self.run)
        row = row or StartRun.of({"id": self.run}, written_at=self.written_at).perform(skill).row
        assert row is not None
        return row, model.environment_of({**model.facts_of(row.environment), **self.item.environment})


class Asking(Value):
    error: str = argument(kinds.ERROR, None)
    limit: int = argument(kinds.COUNT, 4)
    max_tokens: int = argument(kinds.COUNT, 600)


class Recall(Asking, Request[Packet]):
    """A packet outside any run."""

    route, metric = ("POST", "/recall"), "recall"
    query: str = argument(kinds.QUERY)
    environment: dict[str, str] = argument(kinds.LABELS, None)
    user: str | None = argument(kinds.OPTIONAL_NAME, None)

    def perform(self, skill: Skill) -> Packet:
        where = model.environment_of(self.environment)
        question = Question(item=None, environment=where, query=self.query, error=self.error, user=self.user)
        return recall(skill, question, limit=self.limit, max_tokens=self.max_tokens)


class RecallForItem(Asking, OnItem[Packet]):
    """What worked on this item and on similar ones, and what failed on it."""

    route, metric = ("POST", "/items/recall"), "recall"
    query: str = argument(kinds.OPTIONAL_QUERY, None)
    only_new: bool = argument(
        kinds.FLAG, False, "Leave out what this item was served in this run since its last attempt."
    )

    def perform(self, skill: Skill) -> Packet:
        run, environment = self.place(skill)
        question = Question(
            item=self.item.as_item(),
            run=run.id,
            user=self.item.user,
            environment=environment,
            query=self.query,
            error=self.error,
            only_new=self.only_new,
        )
        with episodes.in_run(run.id):
            return recall(skill, question, limit=self.limit, max_tokens=self.max_tokens, holdout=run.holdout)


class Judgement(Value):
    passed: bool | None = argument(kinds.OPTIONAL_FLAG, None)
    score: float | None = argument(kinds.FRACTION, None)
    verified: bool = argument(kinds.FLAG_THAT_IS_ON, True)

    def verdict(self, id: str) -> episodes.Verdict:
        return episodes.Verdict(id=id, passed=self.passed, score=self.score, verified=self.verified)


class Record(Judgement, OnItem[Created]):
    """Store an attempt. Leave `passed` out to give the verdict later. Give an `id` to make a retry safe."""

    route, metric = ("POST", "/attempts"), "record"
    actions: tuple[model.Action, ...] = argument(kinds.ACTIONS)
    output: str = argument(kinds.OUTPUT, None)
    at: datetime | None = argument(kinds.MOMENT, None)
    packet: str | None = argument(
        kinds.OPTIONAL_NAME, None, "By default, all that the item was served since its last attempt."
    )
    id: str | None = argument(kinds.OPTIONAL_NAME, None)

    def checked(self) -> Self:
        if self.passed is None and self.score is not None:
            raise InvalidInputError("A score is part of a verdict. Give passed too, or give both later.")
        return self

    def perform(self, skill: Skill) -> Created:
        id, item, (run, environment) = inputs.id_or_new(self.id, "A"), self.item.as_item(), self.place(skill)
        verdict, is_judged = self.verdict(first_verdict_id(id)), self.passed is not None
        # A retry is known by this, also one of a write that an earlier release made.
        content = [item.key, run.id, environment, self.output, str(self.at), fields_of(verdict)]
        row = episodes.AttemptRow(
            id=id,
            run=run.id,
            item=item,
            environment=environment,
            target=run.target,
            actions=self.actions,
            output=self.output,
            at=self.at,
            written_at=self.written_at,
            verdict=verdict,
            packet=self.packet,
            fingerprint=model.digest(content, [fields_of(step) for step in self.actions]),
        )
        with episodes.in_run(run.id), skill.database.transaction(user=item.user, by_index=True) as connection:
            # Hooks read a log again after a fork or a new install, and a server tells them of no erasure.
            is_hooks = run.id.startswith(f"{HOOKS_AGENT}-")
            if is_hooks and learning.erasure_times(connection, [model.digest({"attempt": id})]):
                raise ConflictError(f"The attempt {id!r} was read from a log, and has since been erased.")
            skill.store_attempted(connection, item)
            if episodes.add_attempt(connection, row, judged=is_judged) and is_judged:
                episodes.add_verdict(connection, id, verdict, self.written_at)
        return Created(id)


class OnAttempt(Request[None]):
    attempt: str = argument(kinds.NAME, called="An attempt's id")
    id: str | None = argument(kinds.OPTIONAL_NAME, None)
    item: Task | None = None
    """The attempt's, if this process recorded it."""


class GiveVerdict(Judgement, OnAttempt):
    """The latest verdict stands, and all are kept."""

    route, needs, metric = ("POST", "/verdicts"), Needs("agent", "give a verdict"), "verdict"
    void: bool = argument(kinds.FLAG, False)

    def checked(self) -> Self:
        if (self.passed is None) != self.void:
            raise InvalidInputError("Give passed=True, passed=False or void=True, and only one of them.")
        return self

    def perform(self, skill: Skill) -> None:
        verdict = self.verdict(inputs.id_or_new(self.id, "V"))
        with skill.database.transaction(all_users=True, by_index=True) as connection:
            episodes.add_verdict(connection, self.attempt, verdict, self.written_at)


class Reflect(OnAttempt):
    """Keep what the agent wrote about an attempt. The same text twice is kept once."""

    route, metric = ("POST", "/reflections"), "reflect"
    text: str = argument(kinds.REQUIRED_TEXT, called="A reflection")

    def perform(self, skill: Skill) -> None:
        id = self.id or reflection_id(self.attempt, self.text)
        with skill.database.transaction(all_users=True, by_index=True) as connection:
            episodes.add_reflection(connection, self.attempt, id, self.text, self.written_at)


class GetAttempt(Request[AttemptRecord]):
    """One attempt, by its id."""

    route = "GET", "/attempt"
    id: str = argument(kinds.NAME, called="An attempt's id")

    def perform(self, skill: Skill) -> AttemptRecord:
        with skill.database.transaction(user=self.reader, all_users=self.reader is None) as connection:
            rows = history.rows_by_id(connection, [self.id])
        if not rows:
            raise NotFoundError(
                f"There is no attempt {self.id!r} in the skill {skill.name!r}. Record it first."
            )
        return record_of(rows[0])


class ListAttempts(Request[AttemptPage]):
    """In the order of recording. A page may be short or empty and still have a `next`."""

    route = "GET", "/attempts"
    item: str | None = argument(kinds.OPTIONAL_NAME, None)
    run: str | None = argument(kinds.OPTIONAL_NAME, None)
    user: str | None = argument(kinds.OPTIONAL_NAME, None)
    after: int = argument(Kind(inputs.count, int, {"ge": 0, "le": 2**53}), 0)
    limit: int = argument(Kind(inputs.count, int, {"ge": 1, "le": LARGEST_PAGE}), LARGEST_PAGE)

    def perform(self, skill: Skill) -> AttemptPage:
        reader = self.reader or self.user
        with skill.database.transaction(user=reader, all_users=reader is None) as connection:
            rows = history.page(connection, item=self.item, run=self.run, after=self.after, size=self.limit)
        records = [record_of(row) for row in rows if self.user in (None, row.user_id)]
        return AttemptPage(records, rows[-1].seq if len(rows) == self.limit else None)


class Report(Request[LiftReport]):
    """Pass rate of items served against items withheld. The arms count all users, and name none."""

    route = "GET", "/report"
    run: str | None = argument(kinds.OPTIONAL_NAME, None)

    def perform(self, skill: Skill) -> LiftReport:
        from forge_memory.engine import lift

        return lift.report(skill, self.run, self.reader)
