"""Inspect's logs. A `.json` is one record, and an `.eval` is its header and then a record for each sample."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from dream.model import digest
from forge_memory.core.errors import InvalidInputError
from forge_memory.importers import spellings
from forge_memory.importers.attempts import name_in
from forge_memory.importers.formats import calls, common, messages
from forge_memory.importers.formats.place import RecordPlace, mapping, mappings, required_list

NAME = "inspect"
_GRADES = {"c": 1, "p": 0.5, "i": 0, "n": 0, "yes": 1, "no": 0, "true": 1, "false": 0}
_ATTACHMENT = "attachment://"


def recognises(record: Mapping[str, Any]) -> bool:
    return "version" in record and "task" in mapping(record.get("eval"))


class Reader:
    def __init__(self, place: RecordPlace) -> None:
        self._place = place
        self._evaluation: Mapping[str, Any] = {}

    def read(self, record: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        if not recognises(record):
            yield self._attempt(record)
            return
        self._evaluation = record["eval"]
        for number, sample in enumerate(required_list(record, "samples") if record.get("samples") else [], 1):
            with self._place.apart(f"Sample {number}"):
                yield self._attempt(sample)

    def end(self) -> list[dict[str, Any]]:
        return []

    def _attempt(self, sample: Mapping[str, Any]) -> dict[str, Any]:
        if (id := name_in(sample, "id")) is None:
            raise InvalidInputError('The field "id" is missing.')
        attachments = mapping(sample.get("attachments"))
        task, epoch = common.text_of(self._evaluation.get("task")), sample.get("epoch") or 1
        # A retry of an evaluation keeps its `task_id`, and copies the samples that were done.
        run = self._evaluation.get("task_id") or self._evaluation.get("run_id") or NAME
        given = _resolved(sample.get("input"), attachments)
        asked = [each for each in mappings(given) if each.get("role") == "user"][-1:]
        actions = self._actions(sample, attachments)
        for action in actions:
            action |= {"read_only": True} if action.get("tool") == "submit" else {}
        answer = next(iter(mappings(mapping(sample.get("output")).get("choices"))), {})
        said = mapping(sample.get("error")).get("message") or mapping(answer.get("message")).get("content")
        return {
            **common.task_of(
                given if isinstance(given, str) else messages.first_request(asked), f"{task}/{id}"
            ),
            **_verdict(mapping(sample.get("scores")) or {"score": sample.get("score")}),
            "id": f"A-{digest(run, task, id, str(epoch), sample.get('uuid'), actions)}",
            "category": task,
            "run": f"{run}-epoch-{epoch}",
            "at": sample.get("started_at") or self._evaluation.get("created"),
            "actions": actions,
            "output": common.text_of(_resolved(said, attachments)) or common.last_output(actions),
        }

    def _actions(self, sample: Mapping[str, Any], attachments: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Only the events have the calls of subagents, and those that were compacted away."""
        said = _resolved(required_list(sample, "messages"), attachments)
        events = [each for each in mappings(sample.get("events")) if each.get("event") == "tool"]
        in_messages = {str(call.get("id")) for each in said for call in mappings(each.get("tool_calls"))}
        in_events = {str(each.get("id")) for each in events}
        if in_events <= in_messages:
            return messages.actions_in(said, self._place)
        self._place.unread["in the messages but not in the events"] += len(in_messages - in_events)
        kept = [
            {name: each.get(name) for name in ("function", "arguments", "result", "error")} for each in events
        ]
        turns = (
            calls.found_in(message, self._place)
            for each in _resolved(kept, attachments)
            for message in ({"role": "assistant", "tool_calls": [each]}, {"role": "tool", **each})
        )
        return messages.paired(turns, self._place)


def _resolved(value: Any, attachments: Mapping[str, Any]) -> Any:
    """Long texts are kept once, and referred to."""
    if not attachments:
        return value
    if isinstance(value, Mapping):
        return {name: _resolved(each, attachments) for name, each in value.items()}
    if isinstance(value, list):
        return [_resolved(each, attachments) for each in value]
    is_reference = isinstance(value, str) and value.startswith(_ATTACHMENT)
    return attachments.get(value.removeprefix(_ATTACHMENT), value) if is_reference else value


def _verdict(scores: Mapping[str, Any]) -> dict[str, Any]:
    """All must be full. A score on another scale than 0 to 1, or a label, says nothing of passing."""
    given = (mapping(each).get("value") for each in scores.values())
    verdicts = []
    for value in (part for each in given for part in mapping(each).values() or [each]):
        with contextlib.suppress(InvalidInputError):
            score = spellings.number(_GRADES.get(spellings.keyword(value), value), "score")
            verdicts += [common.reward_of(score)] if score is not None and 0 <= score <= 1 else []
    return common.together(verdicts)
