"""OpenHands: an evaluation's `output.jsonl`, a conversation's events, or its folder with a file for each."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from dream.model import digest
from forge_memory.core.reading import files
from forge_memory.importers.attempts import GROWS, name_in
from forge_memory.importers.formats import calls, common, messages, swe_bench, tools
from forge_memory.importers.formats import openhands_events as events
from forge_memory.importers.formats.place import RecordPlace, mapping, mappings
from forge_memory.importers.formats.requests import Session

NAME = "openhands"
_EVENT_FILE = re.compile(r"(?:event-)?(\d{1,12})(?:-[\w-]+)?\.json")


def recognises(record: Mapping[str, Any]) -> bool:
    is_evaluation = {"instance_id", "history", "test_result"} <= record.keys()
    return is_evaluation or events.is_event(record) or any(map(events.is_event, _events_in(record)))


def _events_in(record: Mapping[str, Any]) -> list[events.Event]:
    """Early versions keep an action and its observation as a pair."""
    listed = next((record[name] for name in ("history", "items", "events") if record.get(name)), None)
    entries = listed if isinstance(listed, list) else []
    return [event for each in entries for event in mappings(each if isinstance(each, list) else [each])]


class Reader:
    def __init__(self, place: RecordPlace) -> None:
        self._place, self._session = place, Session(place, NAME)
        self._calls = events.Calls(place)

    def read(self, record: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        place = self._place
        if "instance_id" in record:
            yield _evaluated(record, place)
        elif not (_EVENT_FILE.fullmatch(place.path.name) and place.path.parent.name == "events"):
            for event in _events_in(record) or [record]:
                yield from self._follow(event)
        elif place.memo.setdefault((NAME, place.folders[0]), place.path) == place.path:
            for path in _event_files(place.folders[0]):
                with place.apart(path.name):
                    yield from self._follow(mapping(files.document(path)))

    def end(self) -> Iterator[dict[str, Any]]:
        return self._session.end()

    def _follow(self, event: events.Event) -> Iterator[dict[str, Any]]:
        session, thread = self._session, self._session.thread()
        thread.now = event.get("timestamp") or thread.now
        # No event names its conversation.
        session.id = session.id or digest(event.get("id"), thread.now, events.users_words(event))
        thread.ask(events.users_words(event))
        found = self._calls.found_in(event)
        if isinstance(found, calls.Call):
            thread.call(found.id, tools.step_of(found.name, found.arguments), thread.now)
        elif found and (step := thread.waiting(found.id)):
            thread.answer(found.id, tools.outcome_of(step, found.output, found.ok))
        return session.ready()


def _event_files(folder: Path) -> list[Path]:
    numbered = ((_EVENT_FILE.fullmatch(path.name), path) for path in folder.iterdir())
    return [path for _, path in sorted((int(found[1]), path) for found, path in numbered if found)]


def _evaluated(record: Mapping[str, Any], place: RecordPlace) -> dict[str, Any]:
    """One attempt, as later user messages are the harness telling the agent to go on."""
    history, id = _events_in(record), name_in(record, "instance_id")
    actions = messages.paired(([each] for each in map(events.Calls(place).found_in, history) if each), place)
    words = common.issue_in(common.text_of(record.get("instruction")))
    result = mapping(record.get("test_result"))
    stated = (mapping(each).get("resolved") for each in (record.get("report"), result.get("report"), result))
    passed = next((each for each in stated if each is not None), None)
    folder = next(iter(place.folders), None)
    if passed is None and id:
        reports = place.path.name.replace(".jsonl", ".report.json"), "report.json"
        passed = swe_bench.verdict_beside(
            place, id, folder, *(each for each in reports if each != place.path.name)
        )
    return {
        **common.task_of(words or next(filter(None, map(events.users_words, history)), ""), id),
        "id": f"A-{digest(id, history)}",
        "category": swe_bench.repository_of(id),
        "run": folder.name if folder else NAME,
        "at": next((each.get("timestamp") for each in history), None),
        "actions": actions,
        "output": common.text_of(record.get("error")) or common.last_output(actions),
        "passed": passed,
        GROWS: True,
    }
