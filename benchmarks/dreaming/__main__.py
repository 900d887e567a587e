"""python -m benchmarks.dreaming growth | first [ATTEMPTS...]"""

import json

import click

from benchmarks.dreaming import measure
from forge_memory.cli.output import print_table

_COLUMNS = {
    "history": "history",
    "changes": "lessons changed",
    "embedded": "embedded",
    "seconds": "seconds",
    "cpu_seconds": "client CPU s",
    "embedding_cpu_seconds": "of it embedding",
    "peak_mb": "peak MB",
}
_as_json = click.option("--json", "as_json", is_flag=True, help="Print every figure as JSON.")


@click.group()
def main() -> None:
    """What a dream costs, on a simulated history in scratch skills."""


@main.command()
@click.option("--items", type=click.IntRange(3), default=270, show_default=True, help="In each run.")
@click.option("--runs", type=click.IntRange(1), default=5, show_default=True, help="In the smaller history.")
@click.option(
    "--times", type=click.IntRange(2), default=10, show_default=True, help="The larger, against it."
)
@click.option("--shape", "shapes", type=click.Choice(measure.SHAPES), multiple=True, help="Default: each.")
@click.option("--graph", is_flag=True, help="Also time the graph's update.")
@_as_json
def growth(items: int, runs: int, times: int, shapes: tuple[str, ...], graph: bool, as_json: bool) -> None:
    """The dream after one more run, on a small history and on larger ones."""
    found = measure.growth(items=items, runs=runs, times=times, shapes=shapes or measure.SHAPES, graph=graph)
    if as_json:
        print(json.dumps(found))
        return
    rows = [
        [
            shape,
            *_cells(each),
            *(round(each[key] / found["base"][key], 1) for key in ("seconds", "cpu_seconds")),
            round(each["graph"]["seconds"], 2) if graph else "",
        ]
        for shape, each in found.items()
    ]
    print_table(("grown by", *_COLUMNS.values(), "ratio", "CPU ratio", "graph s"), rows)


@main.command()
@click.argument("attempts", nargs=-1, type=click.IntRange(1))
@_as_json
def first(attempts: tuple[int, ...], as_json: bool) -> None:
    """A first dream over about ATTEMPTS attempts."""
    found = [measure.first_dream(each) for each in attempts or (10_000, 30_000, 100_000)]
    if as_json:
        print(json.dumps(found))
    else:
        print_table(tuple(_COLUMNS.values()), [_cells(each) for each in found])


def _cells(figures: measure.Figures) -> list[object]:
    return [round(figures[key], 2) for key in _COLUMNS]


if __name__ == "__main__":
    main()
