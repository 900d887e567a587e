"""Read questions with known answers, and check an answer against one. `held_out.toml` has the format."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmarks.analyst.history import NOW
from forge_memory import Answer, Memory
from forge_memory.core.listings.answers import Call
from forge_memory.core.listings.runs import RunSummary

Question = Mapping[str, Any]

_FIELDS = {"text", "call", "nights", "subject", "kind", "state", "shows", "hides"}


def questions_in(path: Path, memory: Memory) -> list[Question]:
    def filled(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(filled, value))
        if not isinstance(value, str):
            return value
        return re.sub(r"\{(lesson|error|packet):([^}]+)\}", lambda m: _id_of(memory, m[1], m[2]), value)

    questions = tomllib.loads(path.read_text("utf-8")).get("question", [])
    for each in questions:
        if each.keys() - _FIELDS or not (each["call"] == "none" or each.get("shows")):
            raise ValueError(f"This question has an unknown field, or no `shows`: {each['text']}")
    return [{name: filled(value) for name, value in each.items()} for each in questions]


def _id_of(memory: Memory, kind: str, words: str) -> str:
    if kind == "lesson":
        return memory.lessons(query=words).lessons[0].id
    if kind == "error":
        return next(each.id for each in memory.failures().failures if words.lower() in each.error.lower())
    return str(memory.why(words).attempts[0].packet)


def faults(question: Question, answer: Answer, runs: list[RunSummary]) -> list[str]:
    """Empty if the answer is right. Of several calls, one must be the right one."""
    if not answer.calls:
        is_declined = "none" in _any_of(question["call"]) and "you can ask" in answer.text
        return [] if is_declined else [f"no call: {answer.text[:60]}"]
    found = min((list(_call_faults(question, call, runs)) for call in answer.calls), key=len)
    found += [f"lacks {each!r}" for each in question.get("shows", ()) if not _holds(answer.text, each)]
    return found + [f"holds {each!r}" for each in question.get("hides", ()) if _holds(answer.text, each)]


def _call_faults(question: Question, call: Call, runs: list[RunSummary]) -> Iterator[str]:
    given = call.arguments
    if call.name not in _any_of(question["call"]):
        yield f"call {call.name}"
    named = [given[key] for key in ("run", "before", "after", "id") if given.get(key) in {r.id for r in runs}]
    since, until = (given.get(key) and datetime.fromisoformat(given[key]) for key in ("since", "until"))
    during = [r.id for r in runs if (since or r.started_at) <= r.started_at < (until or NOW)]
    nights = sorted(int(id.removeprefix("night-")) for id in named or during)
    wanted = question.get("nights", list(range(1, len(runs) + 1)))
    if nights not in map(sorted, wanted if wanted and isinstance(wanted[0], list) else [wanted]):
        yield f"nights {nights}"
    found = {**given, "subject": given.get("item") or ("" if named else given.get("id", ""))}
    for field in ("subject", "kind", "state"):
        if found.get(field, "") not in _any_of(question.get(field, "")):
            yield f"{field} {found.get(field, '')!r}"


def _any_of(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _holds(text: str, words: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text, re.IGNORECASE) is not None
