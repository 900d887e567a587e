"""The Overview tab. Health is apart, so that a slow answer about Neo4j holds up nothing else."""

from forge_memory.core.errors import InvalidInputError
from forge_memory.core.settings import Settings
from forge_memory.postgres.dreams import pending_count
from forge_memory.postgres.page import dreams, lessons, runs
from forge_memory.postgres.page.rows import Row
from forge_memory.server.access import Scoped, TheService
from forge_memory.server.page.asking import skill_router
from forge_memory.server.scope import ScopedMemory
from forge_memory.stack import local

_RUNS_CHARTED = 30
_INCIDENTS_SHOWN = 3

router = skill_router()


@router.get("/overview")
def overview(memory: Scoped) -> Row:
    lift, charted = memory.report(), memory.runs(limit=_RUNS_CHARTED)
    latest = _latest_changes(memory, [run.id for run in charted.runs if run.judged])
    with memory.transaction() as connection:
        return {
            "runs": charted.runs,
            "total_runs": charted.total,
            "latest": latest,
            "lessons": lessons.count_by_state(connection),
            "kinds": lessons.live_by_kind(connection),
            "incidents": lessons.incidents(connection, _INCIDENTS_SHOWN),
            "lift": lift,
        }


def _latest_changes(memory: ScopedMemory, judged: list[str]) -> Row | None:
    """A short run in between, such as a smoke test, must not hide what the latest run lost."""
    if len(judged) < 2:
        return None
    with memory.transaction() as connection:
        before = runs.baseline(connection, judged[0], judged[1:])
    return {"before": before, "after": judged[0], "counts": memory.compare(before, judged[0], limit=0).counts}


@router.get("/health")
def health(memory: Scoped, service: TheService) -> Row:
    graph = _graph_state(service.settings)
    with memory.transaction() as connection:
        return {"graph": graph, "pending": pending_count(connection), "dream": dreams.find(connection, None)}


def _graph_state(settings: Settings) -> str:
    try:
        _, graph = local.status(settings)
    except InvalidInputError:
        return "unreachable"
    if graph.running:
        return "running"
    if graph.managed:
        return "starts when needed"
    return "unreachable" if graph.address else "not configured"
