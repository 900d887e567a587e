"""Calls as earlier releases read them. Never improve this: it gives the ids of what those releases stored."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dream.model import digest
from forge_memory.core.inputs import LONGEST_ID, MOST_ACTIONS, storable
from forge_memory.importers.attempts import FIELDS, TRANSCRIPT
from forge_memory.importers.formats import common
from forge_memory.importers.formats.place import mapping, mappings

Message = Mapping[str, Any]
_SHELL_TOOL = re.compile(
    r"(run_|exec(ute)?_)?(bash|shell|sh|terminal|command)(_command)?|exec", re.IGNORECASE
)
_EXIT_CODE = re.compile(r"(?:finished with exit code|Process exited with code) (-?\d+)")


def chat(record: Mapping[str, Any], messages: Sequence[Message]) -> dict[str, Any]:
    actions = actions_in(messages)
    given = {name: value for name, value in record.items() if name in FIELDS and value is not None}
    task = common.task_of(first_request(messages), given.get("item", record.get("task_id")))
    found = {"actions": actions, "output": common.last_output(actions), TRANSCRIPT: digest(messages)}
    return task | found | common.reward_of(record.get("reward")) | given


def first_request(messages: Sequence[Message]) -> str:
    return next((common.text_of(each.get("content")) for each in messages if each.get("role") == "user"), "")


def actions_in(messages: Sequence[Message]) -> list[dict[str, Any]]:
    actions: list[dict[str, Any]] = []
    waiting: list[tuple[object, dict[str, Any]]] = []
    for message in messages:
        if message.get("role") == "assistant":
            waiting = []
        for id, name, arguments in _calls_in(message):
            actions.append(step_of(name, arguments))
            waiting.append((id, actions[-1]))
        if len(actions) > MOST_ACTIONS:
            break
        for id, output in _results_in(message):
            if waiting:
                position = next((i for i, (called, _) in enumerate(waiting) if called == id), 0)
                waiting.pop(position)[1].update(_outcome_of(output))
    return actions


def step_of(name: object, arguments: object) -> dict[str, Any]:
    arguments = common.parsed(arguments)
    tool = storable(common.text_of(name)).strip()[:LONGEST_ID] or "unknown"
    texts = map(mapping(arguments).get, ("command", "cmd", "script", "keystrokes"))
    command = next((text for text in texts if isinstance(text, str) and _SHELL_TOOL.fullmatch(tool)), None)
    return {"tool": tool, "args": arguments} if command is None else {"command": command.removesuffix("\n")}


def atif_outcome(step: Mapping[str, Any], output: str, ok: bool | None) -> dict[str, Any]:
    code = _EXIT_CODE.search(output)
    return _outcome_of(output) | ({"ok": code[1] == "0"} if code else {})


def _outcome_of(output: str) -> dict[str, Any]:
    return {"output": output} | ({"ok": False} if output.startswith(("Error", "ERROR")) else {})


def _calls_in(message: Message) -> Iterator[tuple[object, object, object]]:
    for call in mappings(message.get("tool_calls")):
        function = mapping(call.get("function")) or call
        yield call.get("id"), function.get("name"), function.get("arguments", function.get("args"))
    if legacy := mapping(message.get("function_call")):
        yield None, legacy.get("name"), legacy.get("arguments")
    for part in (message, *mappings(message.get("output")), *mappings(message.get("content"))):
        if part.get("type") in ("function_call", "tool_use"):
            id = part.get("call_id", part.get("id"))
            yield id, part.get("name"), part.get("arguments", part.get("input"))


def _results_in(message: Message) -> Iterator[tuple[object, str]]:
    if message.get("role") in ("tool", "function"):
        yield message.get("tool_call_id"), common.text_of(message.get("content"))
    elif message.get("type") == "function_call_output":
        yield message.get("call_id"), common.text_of(message.get("output"))
    for part in mappings(message.get("content")):
        if part.get("type") == "tool_result":
            yield part.get("tool_use_id"), common.text_of(part.get("content"))
