"""Facts, and their review."""

from typing import Annotated

from fastapi import Depends, Query

from forge_memory.client.facts import Facts
from forge_memory.core.fact_records import Fact, FactContext, FactEvent, FactExplanation
from forge_memory.core.records import Receipt
from forge_memory.server.access import Scoped
from forge_memory.server.rest import bodies
from forge_memory.server.rest.routing import SKILL, rest_router

router = rest_router(SKILL, "facts")


async def _facts(
    memory: Scoped,
    user: Annotated[str | None, Query(description="By default the token's user, else the skill.")] = None,
    agent: Annotated[str | None, Query(description="Who writes, for the audit log.")] = None,
    gate: Annotated[bool, Query(description="Only propose, for a person to approve.")] = False,
) -> Facts:
    return memory.facts(user, agent=agent, gate=gate)


UsersFacts = Annotated[Facts, Depends(_facts)]


@router.post("/facts")
def remember(facts: UsersFacts, body: bodies.Statement) -> Fact:
    """Log a statement, and return the fact that it belongs to."""
    return facts.remember(**body.given())


@router.post("/facts/batch")
def remember_many(facts: UsersFacts, body: bodies.Statements) -> list[Fact]:
    """One transaction, with a result for each, in order."""
    return facts.remember_many(**body.given())


@router.post("/facts/correct")
def correct(facts: UsersFacts, body: bodies.Correction) -> Fact:
    return facts.correct(body.fact, **body.given("fact"))


@router.post("/facts/search")
def search_facts(facts: UsersFacts, body: bodies.FactSearch) -> list[Fact]:
    """Live facts, best first; with no query, newest first."""
    return facts.search(**body.given())


@router.post("/facts/context")
def context(facts: UsersFacts, body: bodies.ContextQuery) -> FactContext:
    """Facts for a prompt, by state."""
    return facts.context(**body.given())


@router.get("/facts")
def list_facts(facts: UsersFacts, state: str | None = None, limit: int | None = None) -> list[Fact]:
    return facts.list(state, limit=limit)


@router.get("/facts/why")
def why_fact(facts: UsersFacts, id: str) -> FactExplanation:
    return facts.why(id)


@router.get("/facts/audit")
def audit(facts: UsersFacts, limit: int = 100) -> list[FactEvent]:
    return facts.audit(limit=limit)


@router.post("/facts/useful")
def mark_useful(facts: UsersFacts, body: bodies.ById) -> Fact:
    return facts.mark_useful(body.id)


@router.post("/facts/forget")
def forget_fact(facts: UsersFacts, body: bodies.FactErasure) -> Fact | Receipt:
    """Erase a fact, and return a receipt. Behind the gate, return the proposal to."""
    return facts.forget(body.id, dry_run=body.dry_run)


@router.post("/facts/confirm")
def confirm(facts: UsersFacts, body: bodies.ById) -> Fact:
    """For reviewers."""
    return facts.confirm(body.id)


@router.post("/facts/archive")
def archive(facts: UsersFacts, body: bodies.ById) -> Fact:
    """For reviewers."""
    return facts.archive(body.id)


@router.post("/facts/restore")
def restore(facts: UsersFacts, body: bodies.ById) -> Fact:
    """For reviewers."""
    return facts.restore(body.id)


@router.post("/facts/link")
def link(facts: UsersFacts, body: bodies.NewLink) -> Fact:
    """For reviewers."""
    return facts.link(body.id, body.type, body.to)


@router.post("/facts/approve")
def approve(facts: UsersFacts, body: bodies.Approval) -> Fact | Receipt:
    """For reviewers. Approving an erasure returns its receipt."""
    return facts.approve(body.id, text=body.text, value=body.value)


@router.post("/facts/reject")
def reject(facts: UsersFacts, body: bodies.Rejection) -> Fact:
    """For reviewers."""
    return facts.reject(body.id, body.reason)


@router.get("/inbox")
def inbox(memory: Scoped, user: str | None = None) -> list[Fact]:
    """Proposed and disputed facts that wait for a person, oldest first."""
    return memory.inbox(user=user)
