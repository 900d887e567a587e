"""The dream pass as a Prefect flow. Prefect sees names, ids and counts, and no stored text."""

from collections.abc import Callable, Mapping

from prefect import State, flow, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed

from forge_memory.core.settings import Settings
from forge_memory.engine import dreaming, retention, rewording
from forge_memory.engine.opening import open_skill
from forge_memory.facts import upkeep
from forge_memory.postgres.context import Skill
from forge_memory.workers.setup import errors_scrubbed


@task(cache_policy=NO_CACHE, persist_result=False)
def consolidate(skill: str) -> str:
    """Decide what the new evidence teaches, and publish it. Returns the dream's id."""
    with errors_scrubbed():
        return dreaming.consolidate(_opened(skill), runner=run_stage).id


def run_stage(name: str, call: Callable[[], Mapping[str, int]]) -> None:
    """One stage as a task run, with its counts as the message. It stays in the thread of the transaction."""
    raised: list[Exception] = []
    # Prefect keeps each task until its flow ends, and the call holds a whole batch.
    waiting = [call]

    # It takes no parameters, which Prefect would look into. A retry would meet a batch that is half changed.
    @task(name=name, cache_policy=NO_CACHE, persist_result=False, retries=0)
    def stage() -> State[None]:
        with errors_scrubbed():
            try:
                counts = waiting.pop()()
            except Exception as error:
                raised.append(error)
                raise
        return Completed(message=", ".join(f"{what}: {count}" for what, count in counts.items()))

    state = stage(return_state=True)
    if raised:
        # The transaction needs the error itself, to tell an outage from a fault.
        raise raised[0]
    state.result()


@task(cache_policy=NO_CACHE, persist_result=False)
def reword(skill: str) -> int:
    """Have the LLM reword lessons, if one is configured."""
    with errors_scrubbed():
        return rewording.reword(_opened(skill))


@task(name="tend-facts", cache_policy=NO_CACHE, persist_result=False)
def tend_facts(skill: str) -> int:
    """Archive the facts that have faded or expired, and apply the retention rules. Returns how many."""
    with errors_scrubbed():
        done = upkeep.tend(_opened(skill))
    return done.archived + done.erased


@task(name="apply-retention", cache_policy=NO_CACHE, persist_result=False)
def apply_retention(skill: str) -> None:
    """Drop the packets' content and the outputs that are past the skill's times, if it has any."""
    with errors_scrubbed():
        retention.apply_retention(_opened(skill))


@task(name="update-graph", cache_policy=NO_CACHE, persist_result=False)
def update_graph(skill: str) -> bool:
    """Apply the journal to Neo4j. False, with a warning, if it cannot be reached."""
    with errors_scrubbed():
        return dreaming.update_graph(_opened(skill))


@flow(name="forge-memory-dream", flow_run_name="dream-{skill}", persist_result=False)
def dream_flow(skill: str) -> str:
    """Turn a skill's new evidence into lessons, and bring its graph up to date. Returns the dream's id."""
    dream_id = consolidate(skill)
    reword(skill)
    tend_facts(skill)
    apply_retention(skill)
    update_graph(skill)
    return dream_id


def _opened(skill: str) -> Skill:
    return open_skill(skill, Settings.from_environment(), create=False)
