"""Read the steps of an ATIF trajectory, with its continuations and subagents."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from forge_memory.core.errors import InvalidInputError
from forge_memory.core.reading import files
from forge_memory.importers import spellings
from forge_memory.importers.attempts import AS_BEFORE
from forge_memory.importers.formats import calls, common, earlier, tools
from forge_memory.importers.formats.place import RecordPlace, mapping, mappings, required_list

Step = Mapping[str, Any]
_CLAIMS = ("finish", "mark_task_complete")
_DESCRIBED_TASK = re.compile(
    r"^Task Description:\n(.*?)(?:(?:(?<!\n)|(?<=:\n))\n++Current terminal state:|\Z)",
    re.DOTALL | re.MULTILINE,
)
_NEW_TASK = re.compile(r"- NEW TASK DESCRIPTION -+\n(.*?)(?:\n-+ END OF NEW|(\Z))", re.DOTALL)
_NOT_THE_TASK = ("# AGENTS.md", "<environment_context>", "<user_instructions>", "<INSTRUCTIONS>")
_MARKUP_CALL = re.compile(r"<function=([\w.-]+)>(.*?)(?:</function>|\Z)", re.DOTALL)
_MARKUP_ARGUMENT = re.compile(r"<parameter=([\w.-]+)>(.*?)</parameter>", re.DOTALL)
_KEYSTROKES = re.compile(r"<keystrokes[^>]{0,200}>(.*?)</keystrokes>", re.DOTALL)


@dataclass
class Trajectory:
    place: RecordPlace
    request: str = ""
    at: object = None
    actions: list[dict[str, Any]] = field(default_factory=list)
    _actions_before: list[dict[str, Any]] = field(default_factory=list)
    _read: set[object] = field(default_factory=set)

    def added_to(self, attempt: dict[str, Any], output: str = "") -> dict[str, Any]:
        now, before = (
            attempt | {"actions": actions, "output": output or common.last_output(actions)}
            for actions in (self.actions, self._actions_before)
        )
        return now | {AS_BEFORE: before}

    def read_file(self, path: Path) -> None:
        if path not in self._read:
            self._read.add(path)
            self.read(mapping(files.document(path)), path.parent)

    def read(self, trajectory: Mapping[str, Any], folder: Path | None) -> None:
        embedded = {str(e.get("trajectory_id")): e for e in mappings(trajectory.get("subagent_trajectories"))}
        for step in required_list(trajectory, "steps", "source"):
            if step.get("source") not in ("system", "user", "agent"):
                raise InvalidInputError(
                    f"A step's source must be system, user or agent, not {step.get('source')!r}."
                )
            self.at = self.at or step.get("timestamp")
            if step.get("source") == "user" and not self.request:
                self.request = _request(common.text_of(step.get("message")))
            if spellings.is_true(step.get("is_copied_context")):
                continue
            if step.get("source") == "agent":
                self._read_calls(step)
            for reference in _subagents(step):
                if child := embedded.pop(str(reference.get("trajectory_id")), None):
                    self.read(child, folder)
                elif path := _beside(folder, reference.get("trajectory_path")):
                    self.read_file(path)
        following = trajectory.get("continued_trajectory_ref")
        if path := _beside(folder, following):
            self.read_file(path)
        elif following:
            self.place.tell(
                f"{files.name_of(self.place.path)} goes on in {following}, which is not beside it."
            )

    def _read_calls(self, step: Step) -> None:
        found = _calls(step)
        named = [each._replace(name=name) for each in found if (name := calls.name_of(each.name))]
        self.place.unread[calls.NO_NAME] += len(found) - len(named)
        self.place.unread[calls.NO_CALL] += (
            0 if found else sum(bool(each.get("source_call_id")) for each in _results(step))
        )
        self.actions += _actions(step, named, tools.step_of, tools.outcome_of)
        self._actions_before += _actions(step, found, earlier.step_of, earlier.atif_outcome)


def parts_named(trajectory: Mapping[str, Any], folder: Path) -> set[Path]:
    """The files that are read as part of this trajectory."""
    names = [
        ref.get("trajectory_path") for step in mappings(trajectory.get("steps")) for ref in _subagents(step)
    ]
    found = (_beside(folder, name) for name in (*names, trajectory.get("continued_trajectory_ref")))
    return {path for path in found if path}


def _beside(folder: Path | None, name: object) -> Path | None:
    """A reference is data, so it cannot lead out of the trajectory's folder."""
    if folder is None or not isinstance(name, str) or len(name) > 250:
        return None
    try:
        path = (folder / name).resolve()
        return path if path.is_relative_to(folder.resolve()) and path.is_file() else None
    except (OSError, ValueError):  # No file can have that name.
        return None


def _results(step: Step) -> list[Mapping[str, Any]]:
    return mappings(mapping(step.get("observation")).get("results"))


def _subagents(step: Step) -> Iterator[Mapping[str, Any]]:
    return (ref for result in _results(step) for ref in mappings(result.get("subagent_trajectory_ref")))


def _request(message: str) -> str:
    new = _NEW_TASK.search(message)
    wrapped = common.earliest(_DESCRIBED_TASK.search(message), new if new and new[2] is None else None)
    if wrapped is not None:
        return wrapped
    return "" if message.lstrip().startswith(_NOT_THE_TASK) else message


def _calls(step: Step) -> list[calls.Call]:
    given = [
        calls.Call(each.get("tool_call_id"), common.text_of(each.get("function_name")), each.get("arguments"))
        for each in mappings(step.get("tool_calls"))
    ]
    said = (common.text_of(each.get("content")) for each in _results(step))
    if given or any(text.startswith("Previous response had parsing errors") for text in said):
        return given
    return _calls_in_text(common.text_of(step.get("message")))


def _actions(
    step: Step,
    called: list[calls.Call],
    step_of: Callable[[str, object], dict[str, Any]],
    outcome_of: Callable[[Mapping[str, Any], str, bool | None], dict[str, Any]],
) -> list[dict[str, Any]]:
    actions = [step_of(each.name, each.arguments) for each in called]
    # A terminal shows one screen for several commands, so results with no id answer the last calls.
    unnamed = [each for each in _results(step) if each.get("source_call_id") is None]
    by_call: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
    for each in _results(step):
        by_call[repr(each.get("source_call_id"))].append(each)
    for call, action in reversed(list(zip(called, actions, strict=True))):
        named = [] if call.id is None else by_call[repr(call.id)]
        if results := named or ([unnamed.pop()] if unnamed else []):
            failed = any(map(_is_marked_as_error, [*results, step] if len(called) == 1 else results))
            output = "\n".join(common.text_of(each.get("content")) for each in results)
            action.update(outcome_of(action, output, False if failed else None))
    return [action for action in actions if action.get("tool") not in _CLAIMS and action.get("command") != ""]


def _is_marked_as_error(part: Mapping[str, Any]) -> bool:
    extra = mapping(part.get("extra"))
    return any(spellings.is_true(extra.get(name)) for name in ("tool_result_is_error", "is_error"))


def _calls_in_text(message: str) -> list[calls.Call]:
    """Agents without function calling write their commands as markup or as JSON."""
    if marked_up := _MARKUP_CALL.findall(message):
        return [
            calls.Call(None, name, dict(_MARKUP_ARGUMENT.findall(common.closed_part(body, "</parameter>"))))
            for name, body in marked_up
        ]
    typed = _KEYSTROKES.findall(common.closed_part(message, "</keystrokes>"))
    if not typed and "{" in message:
        try:
            reply = json.JSONDecoder(strict=False).raw_decode(message, message.index("{"))[0]
        except (ValueError, RecursionError):
            return []
        typed = [each["keystrokes"] for each in mappings(reply.get("commands")) if "keystrokes" in each]
    return [calls.Call(None, "bash_command", {"keystrokes": keys}) for keys in typed]
