"""python -m benchmarks.facts.updates: print the table of later values in docs/evidence/facts.md."""

import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from statistics import median

import click

from benchmarks.facts.updates.workload import KINDS, SETS, Workload, generate
from benchmarks.scratch import scratch_memory
from forge_memory import Facts

_WAYS = ("in one batch", "one by one", "over a year")


@click.command()
@click.option("--relations", type=click.Choice(SETS), default=SETS[-1], show_default=True)
@click.option("--misses", is_flag=True, help="List the questions whose answer does not come first.")
def main(relations: str, misses: bool) -> None:
    right: dict[str, list[bool]] = defaultdict(list)
    seconds = []
    with scratch_memory("updates") as memory:
        for seed, way in enumerate(_WAYS):
            facts, workload = memory.facts(way), generate(relations, seed)
            _store(facts, workload, way)
            current = {fact.text for fact in facts.list("current")}
            right["one of several, stays current"] += [text in current for text in workload.together]
            for question in workload.questions:
                started = time.perf_counter()
                found = [fact.text for fact in facts.search(question.text)]
                seconds.append(time.perf_counter() - started)
                right[question.kind].append(found[:1] == [question.answer])
                if question.earlier:
                    own = [text for text in found if text in (question.answer, *question.earlier)]
                    right["replaced value, ahead of the older ones"].append(own[:1] == [question.answer])
                if question.answer in workload.together:
                    right["one of several, in the first three"].append(question.answer in found[:3])
                if misses and not right[question.kind][-1]:
                    click.echo(f"{question.kind}: {question.text} [{question.answer}] {found[:3]}")
    click.echo("| Question | Asked | Right |\n|---|---|---|")
    for kind in dict.fromkeys((*KINDS, *right)):
        click.echo(
            f"| {kind.capitalize()} | {len(right[kind])} | {sum(right[kind]) / len(right[kind]):.1%} |"
        )
    click.echo(f"\nMedian search: {median(seconds) * 1000:.1f} ms")


def _store(facts: Facts, workload: Workload, way: str) -> None:
    texts = workload.statements
    if way == "one by one":
        for text in texts:
            facts.remember(text)
    elif way == "in one batch":
        facts.remember_many({"text": text} for text in texts)
    else:
        start, step = datetime.now(UTC) - timedelta(365), timedelta(365) / len(texts)
        facts.remember_many({"text": text, "at": start + at * step} for at, text in enumerate(texts))


if __name__ == "__main__":
    main()
