"""The scheduled flow, which asks for a dream of every skill."""

from prefect import flow, get_client
from prefect.runtime import flow_run

from forge_memory.core.settings import Settings
from forge_memory.postgres.skills import list_skills
from forge_memory.stack.local import postgres_url
from forge_memory.workers.deployments import Deployments
from forge_memory.workers.setup import errors_scrubbed


@flow(name="forge-memory-sweep", flow_run_name="sweep-{pool}", persist_result=False)
def sweep_flow(pool: str) -> int:
    """Ask for a dream of each skill that has none waiting. Returns how many."""
    with errors_scrubbed():
        skills = list_skills(postgres_url(Settings.from_environment()))
    with get_client(sync_client=True) as client:
        deployments = Deployments.find(client, pool)
        waiting = {run.parameters.get("skill") for run in deployments.runs(types=["SCHEDULED"])}
        wanted = [skill for skill in skills if skill not in waiting]
        for skill in wanted:
            deployments.request_dream(skill, f"sweep {flow_run.id}")
    return len(wanted)
