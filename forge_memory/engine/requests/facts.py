"""What is asked about facts, and their review."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any, ClassVar, Self

from pydantic import TypeAdapter, ValidationError

from dream.model import digest
from forge_memory.core import inputs, kinds, remains
from forge_memory.core.errors import AccessError, InvalidInputError
from forge_memory.core.fact_entries import Entry
from forge_memory.core.fact_records import STATES, Fact, FactContext, FactEvent, FactExplanation
from forge_memory.core.records import Receipt
from forge_memory.core.values import Kind, Value, argument
from forge_memory.engine.dreaming import update_graph
from forge_memory.engine.requests.base import Answer, Needs, Request
from forge_memory.facts import effects, intake, packets, reading, review, upkeep
from forge_memory.facts.beliefs.evidence import is_from_a_model
from forge_memory.facts.intake import Statement
from forge_memory.facts.ledger import Ledger, writing
from forge_memory.facts.search.searching import Query
from forge_memory.postgres.context import Skill
from forge_memory.spool.erasing import home_copies
from forge_memory.stack.local import has_graph

_LABELS = ("key", "kind", "tag", "entity", "session")


def _state(given: Any, what: str) -> Any:
    if given not in STATES:
        raise InvalidInputError(f"{what} must be one of {', '.join(STATES)}, not {str(given)[:40]!r}.")
    return given


def _spelled_flag(given: object, what: str) -> bool:
    """One route has always taken text such as "true", and refused null."""
    try:
        return TypeAdapter(bool).validate_python(given)
    except ValidationError:
        raise InvalidInputError(f"{what} must be true or false, not {inputs.shown(given)}.") from None


def _states_by_id(given: object, what: str) -> dict[str, str]:
    if not isinstance(given, dict) or len(given) > intake.LARGEST_BATCH:
        raise InvalidInputError(f"{what} must map up to {intake.LARGEST_BATCH:,} facts' ids to their states.")
    return {inputs.identifier(id, "A fact's id"): _state(state, "A state") for id, state in given.items()}


class FactsHandle(Value):
    """Whose facts a request is about, and who makes it. Over REST it travels in the query."""

    user: str | None = argument(kinds.OPTIONAL_NAME, None, "By default the token's user, else the skill.")
    agent: str | None = argument(kinds.OPTIONAL_NAME, None, "Who writes, for the audit log.")
    gate: bool = argument(kinds.FLAG, False, "Only propose, for a person to approve.")


class OnFacts(Request[Answer]):
    handle: FactsHandle
    is_by_a_person: bool = False
    """A reviewer makes it from the web page."""

    @property
    def owner(self) -> str:
        return self.handle.user or ""

    def checked(self) -> Self:
        if self.handle.gate and self.needs.role == "reviewer":
            raise AccessError(
                f"This handle is behind the approval gate, and may not {self.needs.action}. Ask a reviewer."
            )
        return super().checked()

    def signed(self, statement: Statement) -> Entry:
        entry = statement.entry()
        agent = entry.agent or self.handle.agent
        speaker = digest(agent) if agent not in (None, entry.source) and is_from_a_model(entry) else None
        return replace(entry, agent=agent, speaker=speaker, proposed=self.handle.gate)

    def store(self, skill: Skill, statements: tuple[Statement, ...]) -> list[Fact]:
        entries = list(map(self.signed, statements))
        refusals = [intake.refusal(entry, self.handle.user) for entry in entries]
        stored = []
        if kept := [entry for entry, refusal in zip(entries, refusals, strict=True) if not refusal]:
            given_ids = {statement.id for statement in statements if statement.id}
            with writing(skill, self.owner, len(kept), self.written_at) as ledger:
                served = ledger.fed_back(kept, given_ids)
                fresh = [entry for entry, is_served in zip(kept, served, strict=True) if not is_served]
                ids = ledger.remember(fresh, given_ids=given_ids)
                for id in ids if self.is_by_a_person else ():
                    review.stand_by(ledger, id, self.handle.agent)
                shown = iter(ledger.shown(ids))
            stored = [
                intake.unstored(entry, self.handle.user, "rejected", packets.REASON)
                if is_served
                else next(shown)
                for entry, is_served in zip(kept, served, strict=True)
            ][::-1]
        return [refusal or stored.pop() for refusal in refusals]


class Decision(OnFacts[Answer]):
    seen: dict[str, str] | None = argument(
        Kind(_states_by_id, dict[str, str]).or_none(),
        None,
        "The facts that were on show, each id with its state. If one has changed since, or another bears on "
        "the decision, nothing is stored and the answer is 409.",
    )

    @contextlib.contextmanager
    def deciding(self, skill: Skill, *, is_foreseen: bool = True) -> Iterator[Ledger]:
        """`is_foreseen` is false where no reviewer could be shown which facts it would bear on."""
        with writing(skill, self.owner, 1, self.written_at) as ledger:
            if self.seen:
                effects.require_as_seen(ledger, self.seen)
            yield ledger
            if self.seen and is_foreseen and not ledger.erased:
                effects.require_all_seen(ledger, self.seen)


class Remember(OnFacts[Fact], Statement):
    """Log a statement, and return the fact that it belongs to."""

    route, metric = ("POST", "/facts"), "facts.remember"
    text: str = argument(kinds.REQUIRED_TEXT, called="A fact's text")

    def perform(self, skill: Skill) -> Fact:
        return self.store(skill, (self,))[0]


class RememberMany(OnFacts[list[Fact]]):
    """One transaction, with a result for each, in order."""

    route, metric = ("POST", "/facts/batch"), "facts.remember_many"
    facts: tuple[Statement, ...] = argument(Kind(intake.batch, list[Statement]))

    def perform(self, skill: Skill) -> list[Fact]:
        return self.store(skill, self.facts)


class Correct(Decision[Fact], Statement):
    """Say that a fact was never true, and what is."""

    route, metric = ("POST", "/facts/correct"), "facts.correct"
    text: str = argument(kinds.REQUIRED_TEXT, called="A correction's text")
    fact: str = argument(kinds.NAME, about="The id of the fact that was never true.", called="A fact's id")

    def perform(self, skill: Skill) -> Fact:
        with self.deciding(skill) as ledger:
            entry, given_ids = self.signed(self), [self.id] if self.id else []
            if any(ledger.fed_back([entry], given_ids)):
                raise InvalidInputError(f"This is no correction: {packets.REASON}. Say what is true.")
            entry = review.correction(ledger, self.fact, entry)
            return ledger.shown(ledger.remember([entry], given_ids=given_ids))[0]


class FactQuery(OnFacts[Answer]):
    query: str = argument(kinds.QUERY, "")
    valid_at: datetime | None = argument(kinds.MOMENT, None)
    known_at: datetime | None = argument(kinds.MOMENT, None)
    history: bool = argument(kinds.FLAG, False)

    def asked(self, skill: Skill) -> Query:
        text = self.query.strip()
        vector = skill.embed([text])[0] if text else None
        return Query(
            text=text,
            vector=vector,
            limit=0,
            valid_at=self.valid_at,
            known_at=self.known_at,
            history=self.history,
        )


class SearchFacts(FactQuery[list[Fact]]):
    """Live facts, best first; with no query, newest first."""

    route, metric = ("POST", "/facts/search"), "facts.search"
    limit: int = argument(kinds.COUNT, 10)
    key: str | None = argument(kinds.OPTIONAL_NAME, None)
    kind: str | None = argument(kinds.OPTIONAL_NAME, None)
    tag: str | None = argument(kinds.OPTIONAL_NAME, None)
    entity: str | None = argument(kinds.OPTIONAL_NAME, None)
    session: str | None = argument(kinds.OPTIONAL_NAME, None)
    since: datetime | None = argument(kinds.MOMENT, None)

    def perform(self, skill: Skill) -> list[Fact]:
        labels = [(name, label) for name in _LABELS if (label := getattr(self, name)) is not None]
        query = replace(self.asked(skill), limit=self.limit, labels=labels, since=self.since)
        return reading.search(skill, self.owner, query)


class Context(FactQuery[FactContext]):
    """Facts for a prompt, by state."""

    route, metric = ("POST", "/facts/context"), "facts.context"
    max_tokens: int = argument(kinds.COUNT, 300)

    def perform(self, skill: Skill) -> FactContext:
        return reading.context(skill, self.owner, self.asked(skill), self.max_tokens)


class ListFacts(OnFacts[list[Fact]]):
    """The facts in one state, or in any, in the order in which they were first stated."""

    route = "GET", "/facts"
    state: str | None = argument(Kind(_state, str).or_none(), None)
    limit: int | None = argument(kinds.COUNT.or_none(), None)

    def perform(self, skill: Skill) -> list[Fact]:
        return reading.listed(skill, self.owner, self.state, self.limit)


class Audit(OnFacts[list[FactEvent]]):
    """The latest writes, decisions and erasures, newest first."""

    route = "GET", "/facts/audit"
    limit: int = argument(kinds.COUNT, 100)

    def perform(self, skill: Skill) -> list[FactEvent]:
        return reading.audit(skill, self.owner, self.limit)


class OnFact(OnFacts[Answer]):
    id: str = argument(kinds.NAME, called="A fact's id")

    def erased_elsewhere(self, skill: Skill, receipt: Receipt, said: list[Entry]) -> Receipt:
        with home_copies(skill.settings.home, skill.name) as copies:
            receipt = copies.erase_fact(receipt, self.handle.user, {each.id for each in said}, said)
        if receipt.dry_run:
            return receipt
        is_updated = receipt.graph_updated or (has_graph(skill.settings) and update_graph(skill))
        return remains.with_graph(receipt, is_updated)


class WhyFact(OnFact[FactExplanation]):
    """Explain a fact in any state, from the log itself."""

    route = "GET", "/facts/why"

    def perform(self, skill: Skill) -> FactExplanation:
        return reading.explain(skill, self.owner, self.id)


class Mark(Decision[Fact], OnFact[Fact]):
    op: ClassVar[str]

    def perform(self, skill: Skill) -> Fact:
        with self.deciding(skill) as ledger:
            return review.mark(ledger, self.op, self.id, self.handle.agent)


class MarkUseful(Mark):
    """Say that recalling a fact helped, which slows its decay."""

    route, op, needs = ("POST", "/facts/useful"), "use", Needs("agent", "mark a fact as useful")


class Confirm(Mark):
    """Vouch for a fact."""

    route, op, needs = ("POST", "/facts/confirm"), "confirm", Needs("reviewer", "confirm")


class Archive(Mark):
    """Keep a fact out of searches."""

    route, op, needs = ("POST", "/facts/archive"), "archive", Needs("reviewer", "archive")


class Restore(Mark):
    """Bring an archived fact back."""

    route, op, needs = ("POST", "/facts/restore"), "restore", Needs("reviewer", "restore")


class Link(OnFact[Fact]):
    """Add a typed edge to another fact of the same user."""

    route, needs = ("POST", "/facts/link"), Needs("reviewer", "link")
    type: str = argument(kinds.NAME)
    to: str = argument(kinds.NAME, called="A fact's id")

    def perform(self, skill: Skill) -> Fact:
        with writing(skill, self.owner) as ledger:
            return review.link(ledger, self.id, self.type, self.to, self.handle.agent)


class Approve(Decision[Fact | Receipt], OnFact[Fact | Receipt]):
    """Let a proposal in. Approving an erasure returns its receipt."""

    route, needs = ("POST", "/facts/approve"), Needs("reviewer", "approve")
    text: str | None = argument(
        kinds.REQUIRED_TEXT.or_none(), None, "Approves the proposal with this wording."
    )
    value: str | None = argument(
        Kind(lambda v, what: v if v == "" else intake.VALUE.clean(v, what), Any), None
    )

    def perform(self, skill: Skill) -> Fact | Receipt:
        with self.deciding(skill, is_foreseen=self.text is None and self.value is None) as ledger:
            outcome = review.approve(ledger, self.id, self.text, self.value, self.handle.agent)
        return (
            self.erased_elsewhere(skill, outcome, ledger.erased) if isinstance(outcome, Receipt) else outcome
        )


class TryApproving(OnFact[tuple[Fact, list[effects.Effect]]]):
    """For the web page, which shows a reviewer what approval would do."""

    def perform(self, skill: Skill) -> tuple[Fact, list[effects.Effect]]:
        return review.try_approving(skill, self.owner, self.id)


class Reject(Decision[Fact], OnFact[Fact]):
    """Turn a proposal down."""

    route, needs = ("POST", "/facts/reject"), Needs("reviewer", "reject")
    reason: str = argument(kinds.TEXT, "")

    def perform(self, skill: Skill) -> Fact:
        with self.deciding(skill, is_foreseen=False) as ledger:
            return review.reject(ledger, self.id, self.reason, self.handle.agent)


class ForgetFact(OnFact[Fact | Receipt]):
    """Erase a fact, and return a receipt. Behind the gate, return the proposal to."""

    route = "POST", "/facts/forget"
    dry_run: bool = argument(Kind(_spelled_flag, bool), False)

    def perform(self, skill: Skill) -> Fact | Receipt:
        if self.dry_run:
            return self.erased_elsewhere(skill, *review.try_erasing(skill, self.owner, self.id))
        with writing(skill, self.owner) as ledger:
            if self.handle.gate:
                return review.propose_erasure(ledger, self.id, self.handle.agent)
            receipt = review.erase(ledger, self.id, self.handle.agent)
        return self.erased_elsewhere(skill, receipt, ledger.erased)


class Inbox(Request[list[Fact]]):
    """Proposed and disputed facts that wait for a person, oldest first."""

    route = "GET", "/inbox"
    user: str | None = argument(kinds.OPTIONAL_NAME, None)

    def perform(self, skill: Skill) -> list[Fact]:
        return upkeep.inbox(skill, self.user)
