"""Score any memory by the turns that it returns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from benchmarks.locomo.loading import TUNED_ON, Conversation, Question

LIMIT = 10

Search = Callable[[str], Sequence[str]]
"""From a question to the ids of turns, best first."""


@dataclass(frozen=True)
class Answer:
    question: Question
    found: Sequence[str]


@dataclass(frozen=True)
class Score:
    questions: int
    hit: float
    """The share of questions with a turn of their evidence in the first ten."""
    recall: float
    """The mean share of a question's evidence that is in the first ten."""


def ask(conversation: Conversation, search: Search) -> list[Answer]:
    return [Answer(question, search(question.text)[:LIMIT]) for question in conversation.questions]


def score(answers: Iterable[Answer]) -> Score:
    shares = [len(each.question.evidence & {*each.found}) / len(each.question.evidence) for each in answers]
    return Score(len(shares), fmean(share > 0 for share in shares), fmean(shares))


def by_split(conversations: Sequence[Sequence[Answer]]) -> dict[str, Score]:
    """`tuning`, `held out` and `all`, from each conversation's answers in the file's order."""
    splits = {"tuning": conversations[:TUNED_ON], "held out": conversations[TUNED_ON:], "all": conversations}
    return {name: score(a for each in part for a in each) for name, part in splits.items() if any(part)}
