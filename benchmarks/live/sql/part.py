"""Ask the model each scored question once, and run its query."""

import re
from collections.abc import Sequence

from benchmarks.live.arms import NONE, PRODUCT, Replay, Written, forge_memory, no_memory
from benchmarks.live.cache import Answer
from benchmarks.live.interface import Arm, Experience, Outcome, paragraphs, spread
from benchmarks.live.model import Model, code_in
from benchmarks.live.sql.log import question_and_query, trajectory
from benchmarks.live.sql.questions import Question, Split
from benchmarks.live.sql.schema import schema

SYSTEM = "Answer the last question with one SQLite SELECT query, on one line. Write nothing else."
MAX_TOKENS = 128
STOP = (";", "```\n\n")
_START = re.compile(r"\bSELECT\b|\bWITH\s+(?:RECURSIVE\s+)?\w+(?:\s*\(|\s+AS\b)")


class SqlPart:
    def __init__(self, model: Model, split: Split, limit: int | None = None) -> None:
        self._model = model
        self._split = split
        self._questions = spread(split.scored, limit)
        self.tasks = [question.task for question in self._questions]
        self.arms: dict[str, Arm] = {
            NONE: no_memory,
            "replay": Replay("Similar questions, answered correctly:", question_and_query),
            "schema": schema,
            "written": Written(model, trajectory),
            PRODUCT: forge_memory,
        }

    def past(self) -> Sequence[Experience]:
        return self._split.past

    def attempt(self, packets: Sequence[str], label: str) -> list[Outcome]:
        briefed = list(zip(self._questions, packets, strict=True))
        # Sorted, so that each prompt shares as much as it can with the last, which the server has cached.
        prompts = sorted(_prompt(*each) for each in briefed)
        answers = dict(zip(prompts, self._model.each(self._ask, prompts, label), strict=True))
        return [self._judged(*each, answers[_prompt(*each)]) for each in briefed]

    def _ask(self, prompt: str) -> Answer:
        return self._model.ask(SYSTEM, [prompt], max_tokens=MAX_TOKENS, stop=STOP)

    def _judged(self, question: Question, packet: str, answer: Answer) -> Outcome:
        fault = self._split.databases[question.database].fault(query_in(answer.text), question.gold)
        return Outcome(
            task=question.task,
            group=question.database,
            packet=packet,
            transcript=answer.text,
            gold=question.gold,
            passed=fault is None,
            message=fault or "",
            steps=1,
            answers=[answer],
        )


def query_in(reply: str) -> str:
    """Without a fence, words before the query, or a paragraph after it."""
    code = code_in(reply)
    start = None if code.lower().startswith(("select", "with")) else _START.search(code)
    return code[start.start() if start else 0 :].split("\n\n")[0].strip()


def _prompt(question: Question, packet: str) -> str:
    return paragraphs(f"Database: {question.database}", packet, f"Question: {question.task.title}")
