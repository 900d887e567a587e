"""Every memory that the benchmark can run, by name."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from benchmarks.learning.baselines import NearestTexts, Oracle, Replay, ReplayByEnvironment, RunningReward
from benchmarks.learning.interface import Learner
from benchmarks.learning.nearest import default_embedding
from benchmarks.learning.old_rankings import CategoryCredit, Tips, Weights
from benchmarks.learning.world import World
from dream.decide import STAGES

PRODUCT = "forge-memory"
RIVAL = "replay-by-environment"
ORACLE = "oracle"
NEVER_DREAMS = "never-dreams"

BASELINES: dict[str, Callable[[World], Learner]] = {
    "no-memory": lambda _: Learner(),
    "old-weights": lambda _: Weights(),
    "old-category-credit": lambda _: CategoryCredit(),
    "old-tips": lambda _: Tips(),
    "nearest-texts": lambda _: NearestTexts(default_embedding()),
    "running-reward": lambda _: RunningReward(default_embedding()),
    "replay": lambda _: Replay(default_embedding()),
    RIVAL: lambda _: ReplayByEnvironment(default_embedding()),
    ORACLE: Oracle,
}
# The other stages make the lessons: without one of those there is nothing to compare.
_OPTIONAL = ("incidents", "requirements", "credit", "environments", "staleness", "supersede")
ABLATIONS = {f"without-{name}": [each for each in STAGES if each.name != name] for name in _OPTIONAL}
ABLATIONS[NEVER_DREAMS] = list(STAGES)
NAMES = (*BASELINES, PRODUCT, *ABLATIONS)


@contextmanager
def open_memory(name: str, world: World) -> Iterator[Learner]:
    if name in BASELINES:
        yield BASELINES[name](world)
        return
    # Imported here so that the baselines need no database driver.
    from benchmarks.learning.product import ForgeMemory
    from benchmarks.scratch import scratch_memory

    with scratch_memory("learning") as memory:
        memory._skill.stages = ABLATIONS.get(name, STAGES)
        yield ForgeMemory(memory, dreams=name != NEVER_DREAMS)
