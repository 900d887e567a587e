"""One flow run, in a process forked from one that has imported this module and so all that a dream needs."""

import contextlib
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

from prefect import get_client
from prefect.events.worker import EventsWorker
from prefect.flow_engine import run_flow
from prefect.logging.handlers import APILogWorker

import forge_memory.graph.sync  # noqa: F401  Graphiti takes seconds to import.
from forge_memory.core.errors import ForgeMemoryError
from forge_memory.core.names import skill_name
from forge_memory.core.observing import logs
from forge_memory.core.observing.events import event, scrubbed
from forge_memory.core.settings import Settings
from forge_memory.postgres import claims
from forge_memory.stack.local import postgres_url
from forge_memory.workers.deployments import DREAM, SWEEP, Deployments
from forge_memory.workers.setup import collect_garbage_less_often, load_flow

_FLOWS = {name: load_flow(name) for name in (DREAM, SWEEP)}


def execute(pool: str, run_id: UUID) -> None:
    logs.configure("info")
    collect_garbage_less_often()
    # A signal simply ends the process, which a dream survives. In the main thread Prefect would make it an
    # exception, which can strike within Prefect's own code and fail the run.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        with ThreadPoolExecutor(1) as apart:
            apart.submit(_execute, pool, run_id).result()
    except ForgeMemoryError as error:
        sys.exit(f"Error: {scrubbed(str(error))}")
    finally:
        # A forked process runs no exit handlers.
        EventsWorker.drain_all()
        APILogWorker.drain_all()


def _execute(pool: str, run_id: UUID) -> None:
    url = postgres_url(Settings.from_environment())
    with get_client(sync_client=True) as client, contextlib.ExitStack() as held:
        held.enter_context(claims.waited_for(url, claims.of_run(run_id)))
        deployments, run = Deployments.find(client, pool), client.read_flow_run(run_id)
        # Only our own two flows run here, whatever command or code a deployment names.
        name = {deployments.dream: DREAM, deployments.sweep: SWEEP}.get(run.deployment_id or run_id)
        if name is None:
            sys.exit(f"Error: The run {run_id} is not of one of Forge Memory's deployments.")
        if name == DREAM:
            held.enter_context(claims.waited_for(url, claims.of_skill(skill_name(run.parameters["skill"]))))
            run = client.read_flow_run(run_id)
        # During the wait it may have been cancelled, or taken for lost and run elsewhere.
        if run.state is not None and run.state.is_pending():
            state = run_flow(_FLOWS[name], run, return_type="state")
            event(
                "flow.finished",
                skill=run.parameters.get("skill"),
                run=run_id,
                state=getattr(state, "name", None),
            )
