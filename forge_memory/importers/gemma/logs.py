"""Split a log into runs, and piece each run's attempts together from its events."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from dream.model import digest
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.inputs import MOST_ACTIONS
from forge_memory.core.reading import files
from forge_memory.core.reading.lines import Record, Unreadable
from forge_memory.importers import spellings
from forge_memory.importers.gemma import evidence
from forge_memory.importers.gemma.evidence import Try, words

_REFLECTION_FIELD = 500
_RESPONSE_FIELD = 1000
_ENDS_A_RULE = frozenset({"rule_selected", "rule_complete", "iteration_start", "run_complete"})
_ABOUT_THE_RUN = frozenset({"graph_state", "run_complete", "iteration_start", "cross_run_hydration"})
_NAMES_THE_LAST_TRY = frozenset(
    {"remediated", "revert", "post_mortem", "reflection", "escalated", "tool_error"}
)


@dataclass(frozen=True, slots=True)
class LogEvent:
    kind: str
    at: datetime
    agent: str
    data: Mapping[str, Any]


@dataclass(kw_only=True)
class RunHeading:
    """What is kept in memory of every logged run, to pair it."""

    key: str
    """The same for a copy of the log, and empty for lines that belong to no run."""
    name: str
    started_at: datetime | None
    ended_at: datetime | None = None
    database_run: str | None = None
    records: int = 0


@dataclass(kw_only=True)
class LoggedRun:
    heading: RunHeading
    tries: list[Try] = field(default_factory=list)
    owners: list[Try | str | None] = field(default_factory=list)
    """For each record, the attempt or else the rule that it is about."""
    rules: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Title and category."""
    tips: dict[str, str] = field(default_factory=dict)


def is_event(value: object) -> bool:
    return isinstance(value, Mapping) and "event_type" in value and "timestamp" in value


def event_of(record: Record | Unreadable) -> LogEvent:
    if isinstance(record, Unreadable):
        raise InvalidInputError(record.cause)
    if not is_event(record.value) or not evidence.rule_id(record.value["event_type"]):
        raise InvalidInputError('it is not an event: it needs an "event_type" and a "timestamp"')
    at, data = spellings.moment(record.value["timestamp"], "timestamp"), record.value.get("data")
    if at is None:
        raise InvalidInputError("its timestamp is empty")
    data = data if isinstance(data, Mapping) else {}
    event = LogEvent(words(record.value["event_type"]), at, words(record.value.get("agent")), data)
    if event.kind in ("evaluation", "post_deferred_evaluation"):
        spellings.boolean(data.get("passed"), "passed")
    return event


def read_runs(path: Path) -> Iterator[LoggedRun]:
    """Every record of the file belongs to exactly one of these, in order."""
    starts: Counter[str] = Counter()
    reader = _RunReader(RunHeading(key="", name="", started_at=None))
    for record in files.records(path):
        try:
            event = event_of(record)
        except InvalidInputError:
            reader.run.owners.append(None)
            continue
        if event.kind == "run_start" or not reader.run.heading.key:
            if reader.run.owners:
                yield reader.finished()
            name = evidence.rule_id(event.data.get("run_id")) or f"{event.at:%Y%m%d-%H%M%S}"
            start = digest(name, event.at.isoformat())
            starts[start] += 1
            reader = _RunReader(RunHeading(key=digest(start, starts[start]), name=name, started_at=event.at))
        reader.take(event)
    if reader.run.owners:
        yield reader.finished()


class _RunReader:
    def __init__(self, heading: RunHeading) -> None:
        self.run = LoggedRun(heading=heading)
        self._current: Try | None = None
        self._latest: dict[str, Try] = {}
        self._unanswered: list[tuple[str, dict[str, Any]]] = []
        self._response = ""

    def finished(self) -> LoggedRun:
        self.run.heading.records = len(self.run.owners)
        self.run.tries = [each for each in self.run.tries if each.rule]
        for each in self.run.tries:
            if each.awaits_verdict:  # The run ended before its reboot.
                each.judgements.clear()
        return self.run

    def take(self, event: LogEvent) -> None:
        rule = evidence.rule_id(event.data.get("rule_id"))
        if rule:
            title, category = self.run.rules.get(rule, ("", ""))
            self.run.rules[rule] = (
                words(event.data.get("title")) or title,
                words(event.data.get("category")) or category,
            )
        if event.kind in _ENDS_A_RULE:
            self._current = None
        elif event.kind == "attempt_start":
            self._begin(event, rule)
        elif self._begins_unannounced(event):
            self._begin(event, None)
        self._name_current(event, rule)
        about = self._latest.get(rule) if rule else self._current
        if event.kind in _ABOUT_THE_RUN or event.kind in ("rule_selected", "rule_complete", "skip"):
            about = None
        if about is not None:
            self._apply(event, about)
        self._note_on_run(event)
        self.run.owners.append(about or rule)

    def _begin(self, event: LogEvent, rule: str | None) -> None:
        number = words(event.data.get("attempt"))
        self._current = Try(rule=None, number=int(number) if number.isdecimal() else 0, at=event.at)
        self._unanswered, self._response = [], ""
        self.run.tries.append(self._current)
        self._name_current(event, rule)

    def _begins_unannounced(self, event: LogEvent) -> bool:
        """The oldest logs have no `attempt_start`, and in any log that line may be the unreadable one."""
        is_work = event.kind == "evaluation" or (event.kind == "tool_call" and event.agent == "worker")
        return is_work and (self._current is None or bool(self._current.judgements))

    def _name_current(self, event: LogEvent, rule: str | None) -> None:
        current = self._current
        if current is None or current.rule is not None:
            return
        if event.kind == "evaluation":
            checked = re.match(r"RULE_CHECK: (\S+) =", words(event.data.get("rule_check")))
            rule = evidence.rule_id(checked[1]) if checked else None
        elif event.kind != "attempt_start" and event.kind not in _NAMES_THE_LAST_TRY:
            return
        if rule:
            earlier = self._latest.get(rule)
            current.rule, current.number = rule, current.number or (earlier.number + 1 if earlier else 1)
            if current.passed and "pass" in rule.lower():
                current.judgements[-1] = evidence.LoggedVerdict(True, verified=False)
            self._latest[rule] = current
            self.run.rules.setdefault(rule, ("", ""))

    def _apply(self, event: LogEvent, about: Try) -> None:
        data, by_worker = event.data, event.agent in ("worker", "")
        match event.kind:
            case "tool_call" if by_worker and len(about.actions) < MOST_ACTIONS:
                about.actions.append(evidence.action_of(words(data.get("tool")), data.get("args")))
                self._unanswered.append((words(data.get("tool")), about.actions[-1]))
            case "tool_result" if by_worker:
                self._answer(words(data.get("tool")), words(data.get("result")))
            case "evaluation" | "post_deferred_evaluation":
                self._judge(event, about, spellings.boolean(data.get("passed"), "passed"))
            case "remediated" | "revert" if not about.judgements:
                self._judge(event, about, event.kind == "remediated")
            case "agent_response" if event.agent == "reflector":
                self._response = words(data.get("text"))
            case "reflection":
                written = words(data.get("text"))
                about.lesson = (
                    evidence.lesson_in(self._response, _RESPONSE_FIELD)
                    or evidence.lesson_in(written, _REFLECTION_FIELD)
                    or evidence.marked_if_cut(written, _REFLECTION_FIELD)
                )
            case "ban_added" if ban := evidence.ban_of(words(data.get("pattern"))):
                about.bans.append((ban, event.at))
            case "tip_added" if tip := evidence.tidy(words(data.get("text"))):
                about.remarks.append(tip)
                self.run.tips[words(data.get("tip_id"))] = tip
            case "prompt_assembled" if isinstance(loaded := data.get("v2_tips_loaded"), list):
                about.tips_shown += [
                    words(each.get("tip_id")) for each in loaded if isinstance(each, Mapping)
                ]

    def _answer(self, tool: str, result: str) -> None:
        for position, (called, action) in enumerate(self._unanswered):
            if called == tool:
                action["ok"], action["output"] = evidence.result_of(result)
                del self._unanswered[position]
                return

    def _judge(self, event: LogEvent, about: Try, passed: bool | None) -> None:
        if passed is None:
            return
        evaluation = event.data if event.kind == "evaluation" else {}
        applied = next((each.get("ok") for each in reversed(about.actions) if "command" in each), None)
        if about.actions and not any("command" in each for each in about.actions):
            applied = about.actions[-1].get("ok")
        about.judgements.append(evidence.judge(about.rule or "", passed, evaluation, applied))
        about.output = about.output or evidence.output_of(passed, evaluation)
        about.judged_at, about.awaits_verdict = event.at, evidence.is_deferred(evaluation)

    def _note_on_run(self, event: LogEvent) -> None:
        heading = self.run.heading
        if event.kind == "run_complete":
            heading.ended_at = event.at
        elif event.kind == "consolidation_complete":
            heading.database_run = evidence.rule_id(event.data.get("run_id"))
        elif event.kind == "tip_added":
            heading.database_run = heading.database_run or evidence.rule_id(event.data.get("source_run_id"))
