"""One memory's passage through one world."""

from collections.abc import Callable, Iterator

from benchmarks.learning.agent import Agent, AgentParameters
from benchmarks.learning.interface import Attempt, Learner
from benchmarks.learning.metrics import Outcome
from benchmarks.learning.world import Run, World


def simulate(
    world: World, agent: AgentParameters, memory: Learner, count_tokens: Callable[[str], int]
) -> Iterator[Outcome]:
    for run in world.runs:
        memory.begin_run(run)
        for position in range(len(run.tasks)):
            yield _work_on(world, run, position, agent, memory, count_tokens)
        memory.end_run()


def _work_on(
    world: World,
    run: Run,
    position: int,
    parameters: AgentParameters,
    memory: Learner,
    count_tokens: Callable[[str], int],
) -> Outcome:
    task = run.tasks[position]
    agent = Agent(parameters, task, luck=f"{world.seed}/{run.number}/{task.id}", machine=run.machine)
    attempts: list[Attempt] = []
    forecasts = []
    tokens = framed_tokens = 0
    for number in range(world.parameters.max_attempts):
        recalled = memory.recall(task, attempts[-1].error if attempts else None)
        if shown := recalled.packet.shown():
            tokens += count_tokens(shown)
        framed_tokens += recalled.framed_tokens
        move = agent.act(recalled.packet)
        verdict = world.verify(run, position, number, move.scripts)
        if move.followed is not None and recalled.confidences:
            forecasts.append((recalled.confidences[move.followed], verdict.passed))
        attempts.append(
            Attempt(
                number=number,
                actions=move.actions,
                passed=verdict.passed,
                output=verdict.output,
                reflection=agent.reflect(verdict),
                at=verdict.at,
            )
        )
        memory.record(task, attempts[-1])
        if verdict.passed:
            break
    memory.end_task(task, attempts)
    return Outcome(
        run=run.number,
        task_id=task.id,
        passed=attempts[-1].passed,
        attempts=len(attempts),
        tokens=tokens,
        framed_tokens=framed_tokens,
        in_outage=position in run.outage,
        forecasts=tuple(forecasts),
    )
