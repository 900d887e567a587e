"""A pool's two deployments, and their runs. Prefect is told names and ids only."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate
from prefect.client.schemas.filters import DeploymentFilter, DeploymentFilterId, FlowRunFilter
from prefect.client.schemas.objects import FlowRun, State
from prefect.client.schemas.schedules import CronSchedule
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.workers.base import BaseJobConfiguration
from pydantic import ValidationError

from forge_memory.core.errors import ConflictError, InvalidInputError, NotFoundError
from forge_memory.workers.setup import load_flow, module_name

POOL_TYPE = "forge-memory"
DREAM, SWEEP = "dream_flow", "sweep_flow"
_PAGE = 100


@dataclass(frozen=True)
class Deployments:
    client: SyncPrefectClient
    pool: str
    dream: UUID
    sweep: UUID

    @classmethod
    def find(cls, client: SyncPrefectClient, pool: str) -> "Deployments":
        try:
            dream, sweep = (client.read_deployment_by_name(each).id for each in names(pool))
        except ObjectNotFound:
            raise NotFoundError(
                f"Prefect has no deployments for the pool {pool!r}. Run `forge-memory deploy --pool {pool}`."
            ) from None
        return cls(client, pool, dream, sweep)

    def request_dream(self, skill: str, reason: str) -> None:
        """However often, and by whomever, it is asked for with one reason, there is one run."""
        self.client.create_flow_run_from_deployment(
            self.dream,
            name=f"dream-{skill}",
            parameters={"skill": skill},
            idempotency_key=f"{self.pool} {skill} {reason}",
        )

    def force(self, run: FlowRun, state: State) -> None:
        self.client.set_flow_run_state(run.id, state, force=True)

    def runs(self, *, types: Collection[str], named: Collection[str] = ()) -> list[FlowRun]:
        """Those of either deployment whose state has one of these types or names."""
        state = {"operator": "or_", "type": {"any_": list(types)}, "name": {"any_": list(named)}}
        found: list[FlowRun] = []
        while True:
            page = self.client.read_flow_runs(
                deployment_filter=DeploymentFilter(id=DeploymentFilterId(any_=[self.dream, self.sweep])),
                flow_run_filter=FlowRunFilter.model_validate({"state": state}),
                sort=FlowRunSort.ID_DESC,
                offset=len(found),
                limit=_PAGE,
            )
            found += page
            if len(page) < _PAGE:
                return found


def names(pool: str) -> list[str]:
    return [f"{load_flow(flow).name}/{pool}" for flow in (DREAM, SWEEP)]


def cron_schedule(cron: str, timezone: str) -> CronSchedule:
    try:
        return CronSchedule(cron=cron, timezone=timezone)
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("cron",):
            raise InvalidInputError(f"--cron must be like '0 3 * * *', not {cron[:80]!r}.") from None
        raise InvalidInputError(f"--timezone must be like Europe/Oslo, not {timezone[:80]!r}.") from None


def deploy(client: SyncPrefectClient, pool: str, schedule: CronSchedule) -> None:
    """Create or update them. A pool that exists keeps its limits, and stays paused if it is."""
    template = {
        "job_configuration": BaseJobConfiguration.json_template(),
        "variables": BaseJobConfiguration.model_json_schema(),
    }
    try:
        client.create_work_pool(WorkPoolCreate(name=pool, type=POOL_TYPE, base_job_template=template))
    except ObjectAlreadyExists:
        if (kind := client.read_work_pool(pool).type) != POOL_TYPE:
            raise ConflictError(
                f"The work pool {pool!r} exists, with the type {kind!r}. Choose another name with --pool."
            ) from None
    for name in (DREAM, SWEEP):
        flow = load_flow(name)
        client.create_deployment(
            client.create_flow_from_name(flow.name),
            pool,
            description=flow.description,
            work_pool_name=pool,
            entrypoint=f"{module_name(name)}.{name}",
            parameter_openapi_schema=flow.parameters.model_dump_for_openapi(),
            enforce_parameter_schema=True,
            parameters={"pool": pool} if name == SWEEP else {},
            schedules=[DeploymentScheduleCreate(schedule=schedule, active=True)] if name == SWEEP else [],
        )
