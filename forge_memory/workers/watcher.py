"""Ask for a dream when a run has ended, and run again what failed or lost its worker.

It keeps nothing that matters: Postgres says what is due and which runs are alive, and Prefect what is queued.
"""

import logging
import time
from datetime import UTC, datetime, timedelta
from uuid import UUID

import httpx
from prefect import get_client, states
from prefect.client.schemas.objects import FlowRun

from forge_memory.core.deadlines import deadline
from forge_memory.core.errors import ForgeMemoryError
from forge_memory.core.observing.events import cause, event
from forge_memory.postgres import claims, dreams
from forge_memory.postgres.database import Database
from forge_memory.postgres.skills import list_skills
from forge_memory.workers.deployments import Deployments

RETRY_SECONDS = (0, 60, 300, 1800)
# A claim is an open transaction, which should not grow old.
_TERM_SECONDS = 60
_SKILL_SECONDS = 10
# Looks at a run that nobody claims, before it counts as lost. A pending one has yet to get its process.
_PATIENCE = {"RUNNING": 2, "CANCELLING": 2, "PENDING": 6}
_ENDED_BADLY = ("Failed", "Crashed")


class Watcher:
    """Each worker has one, and one of them at a time acts."""

    def __init__(self, url: str, pool: str, poll: float) -> None:
        self._url, self._pool, self._poll = url, pool, poll
        self._databases: dict[str, Database] = {}
        self._unreadable: set[str] = set()
        self._unclaimed: dict[UUID | None, int] = {}

    def watch(self) -> None:
        while True:
            try:
                if self._serve_a_term():
                    continue
            except Exception as error:  # Either server may be away, and Prefect's errors have no one root.
                said = str(error) if isinstance(error, httpx.HTTPError) else cause(error)
                event("watcher.failed", logging.WARNING, error=type(error).__name__, cause=said)
            time.sleep(self._poll)

    def _serve_a_term(self) -> bool:
        with claims.if_free(self._url, claims.of_watcher(self._pool)) as ours:
            if ours:
                end = time.monotonic() + _TERM_SECONDS
                with get_client(sync_client=True) as client:
                    deployments = Deployments.find(client, self._pool)
                    while time.monotonic() < end:
                        self.look(deployments)
                        time.sleep(self._poll)
        return ours

    def look(self, deployments: Deployments) -> None:
        skills = list_skills(self._url)
        runs = deployments.runs(types=["SCHEDULED", *_PATIENCE], named=_ENDED_BADLY)
        self._end_the_lost(deployments, runs)
        for run in runs:
            if run.state_name in _ENDED_BADLY:
                _try_again(deployments, run)
        busy = {run.parameters.get("skill") for run in runs}
        self._databases = {skill: self._databases[skill] for skill in skills if skill in self._databases}
        for skill in skills:
            if skill not in busy and (evidence := self._due(skill)):
                deployments.request_dream(skill, evidence)

    def _end_the_lost(self, deployments: Deployments, runs: list[FlowRun]) -> None:
        taken = [run for run in runs if run.state_type and run.state_type.value in _PATIENCE]
        alive = claims.held(self._url, [claims.of_run(run.id) for run in taken])
        unclaimed = [run for run in taken if claims.of_run(run.id) not in alive]
        self._unclaimed = {run.state_id: self._unclaimed.get(run.state_id, 0) + 1 for run in unclaimed}
        for run in unclaimed:
            if run.state and self._unclaimed[run.state_id] >= _PATIENCE[run.state.type.value]:
                ending = states.Cancelled if run.state.is_cancelling() else states.Crashed
                deployments.force(run, ending(message="Its process is gone."))
                event("dream.lost", logging.WARNING, skill=run.parameters.get("skill"), run=run.id)

    def _due(self, skill: str) -> str | None:
        """One skill that cannot be read must not hold up the others."""
        try:
            with deadline(_SKILL_SECONDS):
                if skill not in self._databases:
                    self._databases[skill] = Database(self._url, skill, create=False)
                evidence = dreams.evidence_of_ended_runs(self._databases[skill])
        except ForgeMemoryError as error:
            if skill not in self._unreadable:
                event(
                    "watcher.failed",
                    logging.WARNING,
                    skill=skill,
                    error=type(error).__name__,
                    cause=cause(error),
                )
            self._unreadable.add(skill)
            self._databases.pop(skill, None)
            return None
        self._unreadable.discard(skill)
        return evidence


def _try_again(deployments: Deployments, run: FlowRun) -> None:
    history = deployments.client.read_flow_run_states(run.id)
    tries = sum(state.name == "AwaitingRetry" for state in history)
    message = run.state.message if run.state else None
    if tries < len(RETRY_SECONDS):
        at = datetime.now(UTC) + timedelta(seconds=RETRY_SECONDS[tries])
        deployments.force(run, states.AwaitingRetry(scheduled_time=at, message=message))
    else:
        deployments.force(run, states.Failed(name="GaveUp", message=message))
        event("dream.given_up", logging.ERROR, skill=run.parameters.get("skill"), run=run.id)
