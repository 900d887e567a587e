"""Trials, each one memory on one seed, in this process or in several."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context

from benchmarks.learning.agent import AgentParameters
from benchmarks.learning.memories import open_memory
from benchmarks.learning.metrics import Tally, tally
from benchmarks.learning.simulation import simulate
from benchmarks.learning.world import World, WorldParameters
from forge_memory.core.tokens import count_tokens

Trial = tuple[str, int]


def run_trial(parameters: WorldParameters, agent: AgentParameters, trial: Trial) -> Tally:
    name, seed = trial
    world = World(parameters, seed)
    with open_memory(name, world) as memory:
        return tally(simulate(world, agent, memory, cache(count_tokens)))


def run_trials(
    world: WorldParameters, agent: AgentParameters, trials: Sequence[Trial], jobs: int
) -> Iterator[Tally]:
    run = partial(run_trial, world, agent)
    if jobs == 1:
        yield from map(run, trials)
        return
    # Spawned, because the embedding model's threads do not survive a fork.
    with ProcessPoolExecutor(jobs, mp_context=get_context("spawn")) as pool:
        yield from pool.map(run, trials)
