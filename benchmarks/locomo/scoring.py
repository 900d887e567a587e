"""Score any memory by the turns that it returns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from time import perf_counter

from benchmarks.locomo.loading import TUNED_ON, Conversation, Question

LIMIT = 10

Search = Callable[[str], Sequence[str]]
"""From a question to the ids of turns, best first."""


@dataclass(frozen=True)
class Answer:
    question: Question
    found: Sequence[str]
    seconds: float = 0.0


@dataclass(frozen=True)
class Score:
    questions: int
    hit: float
    """The share of questions with a turn of their evidence in the first ten."""
    recall: float
    """The mean share of a question's evidence that is in the first ten."""
    hit_at_1: float
    hit_at_3: float
    median_ms: float


def ask(conversation: Conversation, search: Search) -> list[Answer]:
    answers = []
    for question in conversation.questions:
        start, found = perf_counter(), search(question.text)[:LIMIT]
        answers.append(Answer(question, found, perf_counter() - start))
    return answers


def score(answers: Iterable[Answer]) -> Score:
    every = list(answers)

    def shares(first: int) -> list[float]:
        return [len(a.question.evidence & {*a.found[:first]}) / len(a.question.evidence) for a in every]

    def hit(first: int) -> float:
        return fmean(share > 0 for share in shares(first))

    return Score(
        len(every), hit(LIMIT), fmean(shares(LIMIT)), hit(1), hit(3), 1000 * median(a.seconds for a in every)
    )


def by_split(conversations: Sequence[Sequence[Answer]]) -> dict[str, Score]:
    """`tuning`, `held out` and `all`, from each conversation's answers in the file's order."""
    splits = {"tuning": conversations[:TUNED_ON], "held out": conversations[TUNED_ON:], "all": conversations}
    return {name: score(a for each in part for a in each) for name, part in splits.items() if any(part)}
