"""python -m benchmarks.dreaming growth | shared | forget | first [ATTEMPTS...]"""

import json
from collections.abc import Callable, Sequence
from typing import Any

import click

from benchmarks.dreaming import measure, sharing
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


def _sharing_options(command: Callable[..., None]) -> Callable[..., None]:
    size = click.IntRange(10)
    for option in (
        click.option("--items", type=size, default=200, show_default=True, help="That share the lesson."),
        click.option("--times", type=click.IntRange(2), default=10, show_default=True, help="As many again."),
        click.option(
            "--rounds", type=click.IntRange(1), default=7, show_default=True, help="Timed, by turns."
        ),
        click.option(
            "--kind", "kinds", type=click.Choice(sharing.KINDS), multiple=True, help="Default: each."
        ),
        _as_json,
    ):
        command = option(command)
    return command


@main.command()
@_sharing_options
@click.option("--forget", is_flag=True, help="Also measure `forget`, on the same histories.")
def shared(forget: bool, **options: Any) -> None:
    """A dream and its graph update after one attempt, when ten times the items share the lesson."""
    _compare(("dream", "forget") if forget else ("dream",), **options)


@main.command()
@_sharing_options
def forget(**options: Any) -> None:
    """Forgetting one item, with the graph's update, when ten times the items share its lesson."""
    _compare(("forget",), **options)


def _compare(calls: Sequence[str], kinds: Sequence[str], as_json: bool, **sizes: int) -> None:
    found = {kind: sharing.compare(kind, calls, **sizes) for kind in kinds or sharing.KINDS}
    if as_json:
        print(json.dumps(found))
        return
    rows = [
        [call, kind, *(f"{few[e]:.0f} to {many[e]:.0f} (x{many[e] / few[e]:.2f})" for e in sharing.FIGURES)]
        for call in calls
        for kind, by_call in found.items()
        for few, many in [by_call[call]]
    ]
    print_table(("call", "lesson", *sharing.FIGURES), rows)


def _cells(figures: measure.Figures) -> list[object]:
    return [round(figures[key], 2) for key in _COLUMNS]


if __name__ == "__main__":
    main()
