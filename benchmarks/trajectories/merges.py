"""Which written lessons are merged, and how many of those merges a model judged wrong."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.data import read_lines
from benchmarks.scratch import scratch_memory
from dream.model import digest

# Model-labelled: for the digest of a pair of texts, whether they give the same advice.
_LABELS = Path(__file__).with_name("merge_labels.json")


def measure(data: Path) -> dict[str, dict[str, float]]:
    labels = json.loads(_LABELS.read_text())
    print("| Texts | Distinct | Lessons | Merged pairs | Labelled | Wrong | Links labelled | Same advice |")
    print("|---|---|---|---|---|---|---|---|")
    for name, texts in sources(data).items():
        lessons, merged, linked = pairs(texts)
        judged, near = (
            [labels[key] for pair in found if (key := digest(pair)) in labels] for found in (merged, linked)
        )
        print(
            f"| {name} | {len(set(texts))} | {lessons} | {len(merged)} | {len(judged)} "
            f"| {judged.count(False)} | {len(near)} of {len(linked)} | {sum(near)} |"
        )
    return {}


def sources(data: Path) -> dict[str, list[str]]:
    alfworld = read_lines(data / "reflexion" / "alfworld.jsonl.gz")
    return {
        "ReMe lessons": [row["text"] for row in read_lines(data / "lessons" / "reme.jsonl")],
        "ALFWorld reflections": [row["reflection"] for row in alfworld if row["reflection"]],
    }


def pairs(texts: Sequence[str]) -> tuple[int, list[list[str]], list[list[str]]]:
    """How many lessons the texts make, the pairs that were merged, and those only linked as similar."""
    with scratch_memory("merges") as memory, memory.run() as run:
        for number, text in enumerate(dict.fromkeys(texts)):
            run.item("reflections" + str(number)).record([], passed=False).reflect(text)
        lessons = [memory.why(change.lesson) for change in memory.dream(graph=False).changes]
    written = {lesson.id: [each.reflections[0] for each in lesson.attempts] for lesson in lessons}

    def linked() -> Iterator[list[str]]:
        for lesson in lessons:
            yield from (
                sorted([written[lesson.id][0], written[id][0]]) for id in lesson.similar_to if id > lesson.id
            )

    merged = [sorted([first, other]) for first, *others in written.values() for other in others]
    return len(lessons), merged, list(linked())
