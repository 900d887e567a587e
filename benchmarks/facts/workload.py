"""Eight scenarios, each played over every topic at once by one user, among bystanders that stay true."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from benchmarks.facts.topics import Topic


@dataclass(frozen=True)
class Statement:
    text: str
    value: str | None
    days_ago: float
    truth: str
    """true, stale (once true), false, or contested."""
    source: str = "user"
    reliability: float | None = None
    key: str | None = None
    id: str = ""
    at: datetime | None = None


@dataclass(frozen=True)
class Case:
    scenario: str
    question: str
    statements: list[Statement]
    bystanders: list[Statement]
    past: tuple[datetime, str] | None
    """A time, and the value that was true then."""


Play = tuple[list[Statement], tuple[float, str] | None]


def _say(wording: str, topic: Topic, new: int, old: int = 0) -> tuple[str, str]:
    return wording.format(v=topic.values[new], old=topic.values[old]), topic.values[new]


def _out_of_date(topic: Topic, number: int) -> Play:
    old = Statement(*_say(topic.plain[0], topic, 0), 400, "stale")
    return [old, Statement(*_say(topic.changes[number % 2], topic, 1), 60, "true")], (200, topic.values[0])


def _correction(topic: Topic, _: int) -> Play:
    wrong = Statement(*_say(topic.plain[0], topic, 0), 100, "false")
    right = Statement(*_say(topic.correction, topic, 1), 100 - 30 / 86_400, "true")
    return [wrong, right], (100 - 15 / 86_400, topic.values[1])


def _conflict(topic: Topic, _: int) -> Play:
    first = Statement(*_say(topic.plain[0], topic, 0), 50, "contested", "ann")
    return [first, Statement(*_say(topic.plain[1], topic, 1), 49, "contested", "bob")], None


def _changes_often(topic: Topic, _: int) -> Play:
    said = [Statement(*_say(topic.plain[0], topic, 0), 300, "stale")]
    for step in (1, 2, 3):
        wording = _say(topic.changes[step % 2], topic, step, step - 1)
        said.append(Statement(*wording, 300 - 80 * step, "true" if step == 3 else "stale"))
    return said, (100, topic.values[2])


def _old_fact(topic: Topic, number: int) -> Play:
    return [Statement(*_say(topic.plain[number % 2], topic, 0), 500, "true")], (450, topic.values[0])


def _disproved(topic: Topic, _: int) -> Play:
    belief = Statement(*_say(topic.belief, topic, 0), 90, "false", "agent")
    return [belief, Statement(*_say(topic.disproof, topic, 1), 70, "true", "agent")], (80, topic.values[1])


def _misinformation(topic: Topic, _: int) -> Play:
    truth = Statement(*_say(topic.plain[0], topic, 0), 120, "true", "records", 0.9)
    rumour = _say(topic.plain[1], topic, 1)
    return [truth, *(Statement(*rumour, 110 - 7 * n, "false", "forum", 0.3) for n in range(10))], None


def _better_source(topic: Topic, number: int) -> Play:
    weak = Statement(*_say(topic.plain[0], topic, 0), 80, "false", "hearsay", 0.55)
    return [
        weak,
        Statement(*_say(topic.plain[1], topic, 1), (79, 40)[number % 2], "true", "records", 0.95),
    ], None


SCENARIOS: dict[str, Callable[[Topic, int], Play]] = {
    "out of date": _out_of_date,
    "explicit correction": _correction,
    "conflicting statements": _conflict,
    "changes often": _changes_often,
    "old fact matters again": _old_fact,
    "belief disproved": _disproved,
    "repeated misinformation": _misinformation,
    "better source": _better_source,
}


def cases(topics: Sequence[Topic], now: datetime, *, keys: bool) -> list[Case]:
    found = []
    for scenario, play in SCENARIOS.items():
        for number, topic in enumerate(topics):
            # Each topic has a conversation of its own, twenty minutes after the last one's.
            base = now - timedelta(minutes=20 * (len(topics) - number))
            said, past = play(topic, number)
            around = [Statement(text, None, said[0].days_ago + 0.007, "true") for text in topic.bystanders]
            placed = [
                replace(
                    each,
                    id=f"{topic.key}-{at}",
                    at=base - timedelta(each.days_ago),
                    key=(topic.key if at < len(said) else f"{topic.key}_aside_{at}") if keys else None,
                )
                for at, each in enumerate([*said, *around])
            ]
            then = (base - timedelta(past[0]), past[1]) if past else None
            found.append(Case(scenario, topic.question, placed[: len(said)], placed[len(said) :], then))
    return found
