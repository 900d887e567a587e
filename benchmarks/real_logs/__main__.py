"""python -m benchmarks.real_logs learn | first-use | whole"""

import json
from collections.abc import Iterable
from pathlib import Path

import click

from benchmarks.commands import COMMAND, Cost, cost_of, scratch
from benchmarks.data import DATA
from benchmarks.real_logs import copies, first_use
from forge_memory.cli.output import notice, print_table

_SOURCES = ("claude-code", "coding")
_COSTS = ("seconds", "client CPU seconds", "peak MB")
_data = click.option(
    "--data", type=click.Path(exists=True, path_type=Path), default=DATA, help="The folder of data sets."
)


@click.group()
def main() -> None:
    """Time and peak memory of the real commands, on copies of real logs with their names varied."""


@main.command()
@click.option("--megabytes", type=click.FloatRange(0.1), default=100, show_default=True)
@click.option("--source", "sources", type=click.Choice(_SOURCES), multiple=True, help="Default: each.")
@_data
def learn(megabytes: float, sources: tuple[str, ...], data: Path) -> None:
    """`learn` against `import`, each into an empty skill. Then `learn` again, with nothing new.

    Claude Code's logs have no verdicts. The coding logs have, and their outputs are cut: a megabyte of them
    holds many more steps.
    """
    rows = []
    for source in sources or _SOURCES:
        with scratch() as (folder, imported), scratch() as (_, learned):
            is_coding, logs = source == "coding", folder / "logs"
            originals = copies.attempts(data, source) if is_coding else copies.streams(data)
            copies.write(copies.templates(originals), logs, megabytes, in_a_file=100 if is_coding else 1)
            base = cost_of([*COMMAND, "import", logs, "--skill", imported, "--json"])
            added = json.loads(base.output)["added"]["attempts"]
            rows.append([source, "import", added, *_cells(base), "", ""])
            for name in ("learn", "learn again"):
                cost = cost_of([*COMMAND, "learn", logs, "--skill", learned, "--json"])
                added = json.loads(cost.output)["read"]["added"]["attempts"]
                ratios = (round(own / other, 2) for own, other in zip(cost[:2], base[:2], strict=True))
                rows.append([source, name, added, *_cells(cost), *ratios])
    print_table(("logs", "command", "new attempts", *_COSTS, "ratio", "CPU ratio"), rows)


@main.command("first-use")
@_data
def first_use_(data: Path) -> None:
    """Install the package afresh, and time `learn` on the real Claude Code logs with an empty home."""
    costs = first_use.measure(data).items()
    _print((name, cost._replace(output=f"{len(cost.output.splitlines())} lines")) for name, cost in costs)


@main.command()
@click.option("--attempts", type=click.IntRange(100), default=100_000, show_default=True)
@click.option("--skills", type=click.IntRange(1), default=2, show_default=True, help="To share them among.")
@click.option("--no-graph", is_flag=True, help="Leave the graph out.")
@_data
def whole(attempts: int, skills: int, no_graph: bool, data: Path) -> None:
    """Import, dreams on two Prefect workers, the graph, recall and the playbook."""
    from benchmarks.real_logs.whole import measure

    _print(measure(data, attempts, skills, graph=not no_graph))


def _print(costs: Iterable[tuple[str, Cost]]) -> None:
    rows = []
    for name, cost in costs:
        rows.append([name, *_cells(cost), cost.output.strip()])
        notice(", ".join(map(str, rows[-1])))  # A long run that is stopped keeps what it measured.
    print_table(("phase", *_COSTS, "result"), rows)


def _cells(cost: Cost) -> list[float]:
    return [round(cost.seconds, 1), round(cost.cpu_seconds, 1), cost.peak_mb]


if __name__ == "__main__":
    main()
