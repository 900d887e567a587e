"""The results file: counts by memory and seed, so that one memory can be run again without the rest."""

import json
from dataclasses import asdict
from pathlib import Path

from benchmarks.learning.agent import AgentParameters
from benchmarks.learning.metrics import Bin, RunCounts, Tally
from benchmarks.learning.world import WorldParameters

Results = dict[str, dict[int, Tally]]


def load(path: Path, world: WorldParameters, agent: AgentParameters) -> Results:
    if not path.exists():
        return {}
    stored = json.loads(path.read_text())
    if (stored.get("world"), stored.get("agent")) != (asdict(world), asdict(agent)):
        raise ValueError(
            f"{path} holds results for other parameters. Match --runs and --tasks, or use a new file."
        )
    return {
        name: {
            int(seed): Tally(
                runs=[RunCounts(**run) for run in tally["runs"]], bins=[Bin(**one) for one in tally["bins"]]
            )
            for seed, tally in seeds.items()
        }
        for name, seeds in stored["results"].items()
    }


def save(path: Path, world: WorldParameters, agent: AgentParameters, results: Results) -> None:
    tallies = {name: {seed: asdict(one) for seed, one in seeds.items()} for name, seeds in results.items()}
    document = {"world": asdict(world), "agent": asdict(agent), "results": tallies}
    # Replaced whole, so that an interrupted benchmark keeps what it had finished.
    partial = path.with_name(f"{path.name}.partial")
    partial.write_text(json.dumps(document, sort_keys=True) + "\n")
    partial.replace(path)
