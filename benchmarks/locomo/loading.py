"""Read LoCoMo (Maharana et al., arXiv 2402.17753; CC BY-NC 4.0), which is not part of this project."""

import json
import re
from collections.abc import Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.data import read_text

TUNED_ON = 3
"""The ranking's weights were chosen on this many conversations, from the start of the file."""
_ANSWERABLE = (1, 2, 3, 4)


@dataclass(frozen=True)
class Turn:
    id: str
    """Unique only inside its conversation."""
    session: str
    text: str
    """`speaker: text`, with no date."""


@dataclass(frozen=True)
class Question:
    text: str
    category: int
    evidence: frozenset[str]
    """The ids of the turns that answer it."""


@dataclass(frozen=True)
class Conversation:
    name: str
    turns: list[Turn]
    questions: list[Question]


def load(path: Path) -> list[Conversation]:
    """Categories 1 to 4, without the questions whose evidence names no turn."""
    if not path.is_file():
        raise SystemExit(f"{path} is not a file. Give the path of locomo10.json, gzipped or not.")
    try:
        samples = json.loads(read_text(path).removeprefix("\ufeff"))
        return [_conversation(f"conversation-{number}", each) for number, each in enumerate(samples, 1)]
    except (ValueError, KeyError, TypeError, AttributeError, OSError) as error:
        raise SystemExit(f"{path} is not LoCoMo's locomo10.json ({error!r}).") from None


def _conversation(name: str, sample: Any) -> Conversation:
    parts = sample["conversation"]
    sessions = sorted((key for key in parts if re.fullmatch(r"session_\d+", key)), key=lambda k: int(k[8:]))
    turns = [
        Turn(turn["dia_id"], session, f"{turn['speaker']}: {turn['text']}")
        for session in sessions
        for turn in parts[session]
    ]
    ids = {turn.id for turn in turns}
    questions = [_question(each, ids) for each in sample["qa"] if each["category"] in _ANSWERABLE]
    return Conversation(name, turns, [each for each in questions if each.evidence])


def _question(given: Any, ids: Set[str]) -> Question:
    # A few entries name several turns in one string, or pad a number with a zero.
    named = re.findall(r"D:?(\d+):(\d+)", " ".join(given["evidence"]))
    evidence = {f"D{int(session)}:{int(turn)}" for session, turn in named}
    return Question(given["question"], given["category"], frozenset(evidence & ids))
