"""OpenAI-style messages: chat completions, or the items of the Responses API."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dream.model import digest
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.inputs import MOST_ACTIONS
from forge_memory.importers.attempts import FIELDS, TRANSCRIPT
from forge_memory.importers.formats import common
from forge_memory.importers.formats.place import RecordPlace, mapping, mappings, required_list

NAME = "openai-messages"
Message = Mapping[str, Any]


def recognises(record: Mapping[str, Any]) -> bool:
    return "actions" not in record and any(map(is_message, mappings(record.get("messages"))))


def is_message(value: object) -> bool:
    message = mapping(value)
    if "role" in message:
        return not message.keys().isdisjoint({"content", "tool_calls", "function_call"})
    return message.get("type") in ("function_call", "function_call_output", "reasoning")


def attempts(record: Mapping[str, Any], place: RecordPlace) -> list[dict[str, Any]]:
    messages = required_list(record, "messages")
    actions, words = actions_in(messages), first_request(messages)
    given = {name: value for name, value in record.items() if name in FIELDS and value is not None}
    id = given.get("item", record.get("task_id"))
    if id is None and not words.strip():
        raise InvalidInputError('The task is not known: there is no user message, and no "item".')
    found = {"actions": actions, "output": common.last_output(actions), TRANSCRIPT: digest(messages)}
    return [common.task_of(words, id) | found | common.reward_of(record.get("reward")) | given]


def first_request(messages: Sequence[Message]) -> str:
    return next((common.text_of(each.get("content")) for each in messages if each.get("role") == "user"), "")


def actions_in(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """Ids repeat, so a result answers only an open call: the first with its id, else the first."""
    actions: list[dict[str, Any]] = []
    waiting: list[tuple[object, dict[str, Any]]] = []
    for message in messages:
        if message.get("role") == "assistant":
            waiting = []
        for id, name, arguments in calls_in(message):
            actions.append(common.call_of(name, arguments))
            waiting.append((id, actions[-1]))
        if len(actions) > MOST_ACTIONS:
            break  # It is refused later, and pairing results with so many calls is slow.
        for id, output in results_in(message):
            if waiting:
                position = next((i for i, (called, _) in enumerate(waiting) if called == id), 0)
                common.answer(waiting.pop(position)[1], output)
    return actions


def calls_in(message: Message) -> Iterator[tuple[object, object, object]]:
    for call in mappings(message.get("tool_calls")):
        function = mapping(call.get("function")) or call
        yield call.get("id"), function.get("name"), function.get("arguments", function.get("args"))
    if legacy := mapping(message.get("function_call")):
        yield None, legacy.get("name"), legacy.get("arguments")
    for part in (message, *mappings(message.get("output")), *mappings(message.get("content"))):
        if part.get("type") in ("function_call", "tool_use"):
            id = part.get("call_id", part.get("id"))
            yield id, part.get("name"), part.get("arguments", part.get("input"))


def results_in(message: Message) -> Iterator[tuple[object, str]]:
    if message.get("role") in ("tool", "function"):
        yield message.get("tool_call_id"), common.text_of(message.get("content"))
    elif message.get("type") == "function_call_output":
        yield message.get("call_id"), common.text_of(message.get("output"))
    for part in mappings(message.get("content")):
        if part.get("type") == "tool_result":
            yield part.get("tool_use_id"), common.text_of(part.get("content"))
