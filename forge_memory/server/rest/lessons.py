"""Dreams, lessons, erasure and sharing."""

from forge_memory.core.explanations import Explanation
from forge_memory.core.fact_records import Publication
from forge_memory.core.records import DreamReport, Lesson, Receipt
from forge_memory.server.access import Scoped
from forge_memory.server.rest import bodies
from forge_memory.server.rest.routing import SKILL, rest_router

router = rest_router(SKILL, "lessons")


@router.post("/dreams")
def dream(memory: Scoped, body: bodies.Trial) -> DreamReport:
    """Turn what is new into lessons, and wait for the report."""
    return memory.dream(dry_run=body.dry_run)


@router.post("/dreams/revert")
def revert(memory: Scoped, body: bodies.ById) -> DreamReport:
    """Undo a dream. For reviewers."""
    return memory.revert(body.id)


@router.post("/dreams/release")
def release(memory: Scoped, body: bodies.ById) -> DreamReport:
    """Let a reverted dream's evidence count again. For reviewers."""
    return memory.release(body.id)


@router.post("/lessons/search")
def search_lessons(memory: Scoped, body: bodies.LessonSearch) -> list[Lesson]:
    """Shared lessons, through the graph."""
    return memory.search(**body.given())


@router.get("/why")
def why(memory: Scoped, id: str) -> Explanation:
    """Explain a lesson or a packet, down to the attempts."""
    return memory.why(id)


@router.post("/lessons")
def teach(memory: Scoped, body: bodies.NewLesson) -> Lesson:
    """Add a lesson on a person's word. For reviewers."""
    return memory.teach(**body.given())


@router.post("/lessons/retire", status_code=204)
def retire(memory: Scoped, body: bodies.Retirement) -> None:
    """Stop serving a lesson. For reviewers."""
    memory.retire(body.lesson, body.reason, id=body.id)


@router.post("/forget")
def forget(memory: Scoped, body: bodies.Erasure) -> Receipt:
    """Erase one thing from every table and the graph. For admins."""
    return memory.forget(**body.given())


@router.post("/publications")
def publish(memory: Scoped, body: bodies.ById) -> Publication:
    """Offer a copy of a lesson or a fact to other skills. For admins."""
    return memory.publish(body.id)


@router.post("/publications/withdraw", status_code=204)
def withdraw(memory: Scoped, body: bodies.ById) -> None:
    """For admins."""
    memory.withdraw(body.id)


@router.post("/publications/search")
def search_publications(memory: Scoped, body: bodies.PublicationSearch) -> list[Publication]:
    """What the skills that this token reaches have published. Each call is audited."""
    return memory.published(**body.given())
