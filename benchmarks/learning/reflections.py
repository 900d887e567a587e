"""The agent's words: what it writes after an attempt, and what it makes of such words."""

import re
from collections.abc import Collection, Iterator
from random import Random

from benchmarks.learning.world import Task, Verdict

PRAISE = (
    "For {topic}, {approach} worked.",
    "Use {approach} when it comes to {topic}.",
    "{title}: {approach} passed the check.",
)
BLAME = (
    "For {topic}, {approach} did not work.",
    "Avoid {approach} when it comes to {topic}.",
    "{title}: {approach} did not pass the check.",
)
WARNING = re.compile(r"\b(did not|do not|avoid|failed)\b")


def reflection(task: Task, approach: str | None, verdict: Verdict, wrong_rate: float, random: Random) -> str:
    """It names an approach, and never the steps around it."""
    wrong = random.random() < wrong_rate
    wording = random.randrange(len(PRAISE))
    other = random.choice([words for words in task.family.approaches if words != approach])
    text = (PRAISE if verdict.passed else BLAME)[wording].format(
        topic=task.family.topic,
        title=task.title,
        approach=other if wrong and verdict.passed else approach or "a borrowed script",
    )
    if verdict.fault:
        return f"{text} {verdict.fault.moral}"
    return f"{text} Use {other} instead." if wrong and not verdict.passed else text


def mentions(text: str, approaches: Collection[str]) -> Iterator[tuple[str, bool]]:
    """Each approach that the text names, and whether its sentence warns against it."""
    for sentence in re.split(r"[.;]\s|\n", text.lower()):
        for words in approaches:
            if words.lower() in sentence:
                yield words, bool(WARNING.search(sentence))
