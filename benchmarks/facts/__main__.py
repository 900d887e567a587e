"""python -m benchmarks.facts: print the tables of docs/evidence/facts.md."""

import contextlib
import multiprocessing
import tempfile
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from statistics import fmean

import click

from benchmarks.facts.scoring import Answer
from benchmarks.facts.topics import SETS
from benchmarks.facts.trial import STORES, Trial, ask_again, play
from benchmarks.scratch import scratch_memory

Figures = Mapping[str, float | None]

_COUNTS = ("facts retained", "duplicates", "prompt tokens")


@click.command()
@click.option("--wordings", type=click.Choice(SETS), multiple=True, default=SETS[-1:], show_default=True)
@click.option("--misses", is_flag=True, help="Run only Forge Memory, and list the cases that it gets wrong.")
def main(wordings: tuple[str, ...], misses: bool) -> None:
    now = datetime.now(UTC)
    for name in wordings:
        for keys in (True, False):
            title = name.replace("_", " ").capitalize()
            click.echo(f"\n### {title} wordings, {'with' if keys else 'without'} keys\n")
            runs = {store: _run(store, name, keys, now) for store in (STORES[-1:] if misses else STORES)}
            click.echo(_table({store: figures for store, (figures, _) in runs.items()}))
            for answer in runs[STORES[-1]][1] if misses else ():
                if not answer.is_right:
                    click.echo(_miss(answer))


def _run(store: str, wordings: str, keys: bool, now: datetime) -> tuple[Figures, list[Answer]]:
    with contextlib.ExitStack() as stack:
        if store == STORES[-1]:
            place = stack.enter_context(scratch_memory("facts")).skill
        else:
            place = f"{stack.enter_context(tempfile.TemporaryDirectory())}/facts.db"
        trial = Trial(store, wordings, keys, now, place)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
            figures, answers = fresh.submit(play, trial).result()
            again = fresh.submit(ask_again, trial).result()
    same = fmean(set(answer.now) == set(hits) for answer, hits in zip(answers, again, strict=True))
    return {**figures, "same answers after a restart": same}, answers


def _table(by_store: Mapping[str, Figures]) -> str:
    *baselines, ours = by_store.values()
    header = ["Measure", *by_store, *(f"Change from {name.split(',')[0]}" for name in list(by_store)[:-1])]
    rows = [
        [
            name[0].upper() + name[1:],
            *(_cell(name, figures[name]) for figures in by_store.values()),
            *(_change(figures[name], ours[name]) for figures in baselines),
        ]
        for name in ours
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _cell(name: str, value: float | None) -> str:
    if value is None:
        return "no cache"
    if name in _COUNTS or name.endswith(("days", "kB", "MB")):
        return f"{value:,.0f}"
    return (
        f"{value:.2f}"
        if name.endswith((", ms", ", s", ")")) or name.startswith("queries")
        else f"{value:.1%}"
    )


def _change(before: float | None, after: float | None) -> str:
    return f"{after / before - 1:+,.0%}" if before and after is not None else "n/a"


def _miss(answer: Answer) -> str:
    states = {said.text: hit.state for said, hit in answer.on_topic(answer.now)}
    texts = dict.fromkeys(each.text for each in answer.case.statements)
    return f"{answer.case.scenario}: " + " / ".join(f"{text} [{states.get(text, '-')}]" for text in texts)


if __name__ == "__main__":
    main()
