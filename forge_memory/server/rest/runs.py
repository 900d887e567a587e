"""What a harness calls: runs, recall, attempts, verdicts and reflections."""

from typing import Annotated

from fastapi import Query

from forge_memory.client.runs import Item
from forge_memory.core.records import AttemptRecord, LiftReport, Packet
from forge_memory.server.access import Scoped
from forge_memory.server.rest import bodies
from forge_memory.server.rest.bodies import AttemptPage, Created
from forge_memory.server.rest.routing import SKILL, rest_router

router = rest_router(SKILL, "runs")


@router.post("/runs")
def start_run(memory: Scoped, body: bodies.NewRun) -> Created:
    """Start a run, or join the one with this id."""
    return Created(memory.run(**body.given()).id)


@router.post("/runs/close", status_code=204)
def close_run(memory: Scoped, body: bodies.ById) -> None:
    """End a run. The server then dreams, in the background."""
    memory.close_run(body.id)


@router.post("/recall")
def recall(memory: Scoped, body: bodies.Recall) -> Packet:
    """A packet outside any run."""
    return memory.recall(**body.given())


@router.post("/items/recall")
def recall_for_item(memory: Scoped, body: bodies.ItemRecall) -> Packet:
    """What worked on this item and its like, and what failed on it."""
    return _item(memory, body).recall(**body.given("run", "item"))


@router.post("/attempts")
def record(memory: Scoped, body: bodies.NewAttempt) -> Created:
    """Store an attempt. Give an `id` to make a retry safe."""
    return Created(_item(memory, body).record(**body.given("run", "item")).id)


@router.get("/attempts")
def list_attempts(
    memory: Scoped,
    item: str | None = None,
    run: str | None = None,
    user: str | None = None,
    after: Annotated[int, Query(ge=0, le=2**53)] = 0,
    limit: Annotated[int, Query(ge=1, le=500)] = 500,
) -> AttemptPage:
    """In the order of recording. A page may be short or empty and still have a `next`."""
    return AttemptPage(*memory.attempts_after(after, item=item, run=run, user=user, size=limit))


@router.get("/attempt")
def get_attempt(memory: Scoped, id: str) -> AttemptRecord:
    return memory.attempt_record(id)


@router.post("/verdicts", status_code=204)
def give_verdict(memory: Scoped, body: bodies.NewVerdict) -> None:
    """The latest verdict stands, and all are kept."""
    memory.attempt(body.attempt).verdict(**body.given("attempt"))


@router.post("/reflections", status_code=204)
def reflect(memory: Scoped, body: bodies.NewReflection) -> None:
    memory.attempt(body.attempt).reflect(body.text, id=body.id)


@router.get("/report")
def report(memory: Scoped, run: str | None = None) -> LiftReport:
    """Pass rate of items served against items withheld."""
    return memory.report(run=run)


def _item(memory: Scoped, body: bodies.OnItem) -> Item:
    memory.acting_for(body.item.user)  # Refuse before the run is started.
    return memory.joined(body.run).item(**body.item.given())
