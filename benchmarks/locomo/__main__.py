"""Score `facts.search` on LoCoMo: python -m benchmarks.locomo PATH"""

import argparse
from collections import Counter
from pathlib import Path

from benchmarks.locomo.loading import TUNED_ON, load
from benchmarks.locomo.product import stored
from benchmarks.locomo.scoring import ask, by_split, score
from benchmarks.scratch import scratch_memory


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="locomo10.json, gzipped or not")
    parser.add_argument("--tuning", action="store_true", help=f"only the first {TUNED_ON} conversations")
    parser.add_argument("--no-sessions", action="store_true", help="store the turns without their session")
    options = parser.parse_args(arguments)
    conversations = load(options.path)[: TUNED_ON if options.tuning else None]
    with scratch_memory("locomo") as memory:
        answers = [
            ask(each, stored(memory, each, sessions=not options.no_sessions)) for each in conversations
        ]
        states = Counter(fact.state for each in conversations for fact in memory.facts(each.name).list())
    scores = by_split(answers)
    every = [answer for each in answers for answer in each]
    for category in sorted({each.question.category for each in every}):
        scores[f"category {category}"] = score(each for each in every if each.question.category == category)
    print("| | questions | hit@10 | recall@10 | hit@1 | hit@3 | p50, ms |\n|---|---|---|---|---|---|---|")
    for name, each in scores.items():
        shares = " | ".join(f"{share:.3f}" for share in (each.hit, each.recall, each.hit_at_1, each.hit_at_3))
        print(f"| {name} | {each.questions:,} | {shares} | {each.median_ms:.1f} |")
    turns = sum(len(each.turns) for each in conversations)
    print(f"\n{turns:,} turns became {states.total():,} facts: {dict(states.most_common())}")


if __name__ == "__main__":
    main()
