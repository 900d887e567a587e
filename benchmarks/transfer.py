"""Transfer on real fixes: learn half of the STIG scripts, and ask for the other half. No script is run."""

import random
import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from benchmarks.bars import plot_bars
from benchmarks.data import parser_with_data, read_lines
from benchmarks.scratch import scratch_memory
from forge_memory import Item, Run

CONFIDENT = 0.7
_BUDGET = 100_000  # Some scripts are 26 kB, and the question here is not whether they fit.


@dataclass(frozen=True)
class Rule:
    id: str
    title: str
    description: str
    group: str
    script: str


def cleaned(script: str) -> str:
    """Without comments, blank lines, and the CCE numbers that make each script unique."""
    lines = (line.rstrip() for line in re.sub(r"CCE-\d+-\d", "", script).splitlines())
    return "\n".join(line for line in lines if line and not line.lstrip().startswith("#"))


def forge_memory(seen: Sequence[Rule], unseen: Sequence[Rule], *, described: bool) -> dict[str, float]:
    def item(run: Run, rule: Rule) -> Item:
        return run.item(
            rule.id, rule.title, description=rule.description if described else None, category=rule.group
        )

    with scratch_memory("transfer") as memory:
        with memory.run() as run:
            for rule in seen:
                item(run, rule).record([rule.script], passed=True)
        memory.dream(graph=False)
        with memory.run() as run:
            packets = [item(run, rule).recall(limit=3, max_tokens=_BUDGET) for rule in unseen]
    served = [
        [(lesson.confidence, lesson.procedure == [rule.script]) for lesson in packet.lessons]
        for rule, packet in zip(unseen, packets, strict=True)
    ]
    confident = [right for lessons in served for confidence, right in lessons if confidence >= CONFIDENT]
    return {
        "among three": statistics.mean(any(right for _, right in lessons) for lessons in served),
        "first": statistics.mean(bool(lessons) and lessons[0][1] for lessons in served),
        "given a confident lesson": statistics.mean(
            any(c >= CONFIDENT for c, _ in lessons) for lessons in served
        ),
        "confident and wrong": 1 - statistics.mean(confident or [True]),
    }


def baseline(
    seen: Sequence[Rule], unseen: Sequence[Rule], fit: Callable[[Rule, Rule], str]
) -> dict[str, float]:
    """The scripts of the three rules whose ids share the most words."""
    ranks = []
    for rule in unseen:
        words = set(rule.id.split("_"))
        nearest = sorted(
            seen, key=lambda r: -len(words & set(r.id.split("_"))) / len(words | set(r.id.split("_")))
        )
        ranks.append([fit(other, rule) == rule.script for other in nearest[:3]])
    return {"among three": statistics.mean(map(any, ranks)), "first": statistics.mean(r[0] for r in ranks)}


def swap_id_words(source: Rule, target: Rule) -> str:
    old, new = source.id.split("_"), target.id.split("_")
    while old and new and old[0] == new[0]:
        old, new = old[1:], new[1:]
    while old and new and old[-1] == new[-1]:
        old, new = old[:-1], new[:-1]
    return source.script.replace("_".join(old), "_".join(new)) if old and new else source.script


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--product", default="rhel9", help="which file of rules")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    rules = [
        Rule(row["id"], row["title"], row["description"], row["group"], cleaned(row["bash"]))
        for row in read_lines(options.data / "stig" / f"{options.product}.jsonl.gz")
        if row["bash"] and cleaned(row["bash"])
    ]
    results: dict[str, list[dict[str, float]]] = {}
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        shuffled = random.Random(seed).sample(rules, len(rules))
        seen, unseen = shuffled[: len(rules) // 2], shuffled[len(rules) // 2 :]
        for name, figures in {
            "Verbatim replay": baseline(seen, unseen, lambda source, _: source.script),
            "Swapping id words": baseline(seen, unseen, swap_id_words),
            "Forge Memory, ids and titles": forge_memory(seen, unseen, described=False),
            "Forge Memory, with descriptions": forge_memory(seen, unseen, described=True),
        }.items():
            results.setdefault(name, []).append(figures)
    print(f"{len(rules)} scripts; mean % (least to most) over {options.seeds} random halves")
    for name, seeds in results.items():
        spread = {measure: [100 * seed[measure] for seed in seeds] for measure in seeds[0]}
        print(
            f"{name}:",
            "; ".join(
                f"{m} {statistics.mean(v):.1f} ({min(v):.0f} to {max(v):.0f})" for m, v in spread.items()
            ),
        )
    if options.plot:
        bars = {
            name: 100 * statistics.mean(s["among three"] for s in seeds) for name, seeds in results.items()
        }
        plot_bars(options.plot, {"Unseen rules whose exact script is among three lessons": bars}, "%.1f%%")


if __name__ == "__main__":
    main()
