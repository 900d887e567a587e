"""Learning cannot regress unseen: one small seeded world, the product against its strongest rival."""

from benchmarks.learning.agent import AgentParameters
from benchmarks.learning.baselines import ReplayByEnvironment
from benchmarks.learning.metrics import tally
from benchmarks.learning.nearest import default_embedding
from benchmarks.learning.product import ForgeMemory
from benchmarks.learning.simulation import simulate
from benchmarks.learning.world import World, WorldParameters
from forge_memory.core.tokens import count_tokens

# Few tasks to a family, so that a small world still has categories with several families.
SMALL = WorldParameters(runs=6, tasks=48, tasks_per_family=4)


def test_it_passes_more_tasks_than_replay_by_environment_in_half_the_tokens(memory):
    world = World(SMALL, seed=0)
    assert world.routines and world.removals and any(world.arrivals.values())
    ours, theirs = (
        tally(simulate(world, AgentParameters(), learner, count_tokens))
        for learner in (ForgeMemory(memory), ReplayByEnvironment(default_embedding()))
    )
    assert ours.total("passes") - theirs.total("passes") >= 0.03 * SMALL.runs * SMALL.tasks
    assert ours.total("tokens") / ours.total("passes") <= theirs.total("tokens") / theirs.total("passes") / 2
