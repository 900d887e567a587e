"""Chats as model APIs and agent libraries keep them: OpenAI's messages, and those like them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from forge_memory.core.errors import InvalidInputError
from forge_memory.core.inputs import MOST_ACTIONS
from forge_memory.importers.attempts import AS_BEFORE, FIELDS
from forge_memory.importers.formats import calls, common, earlier, tools
from forge_memory.importers.formats.place import RecordPlace, mapping, mappings, required_list

NAME = "openai-messages"
Message = Mapping[str, Any]
Turn = Iterable[calls.Call | calls.Result]
_MOST_OPEN_TURNS = 100


def recognises(record: Mapping[str, Any]) -> bool:
    return "actions" not in record and any(map(is_message, mappings(record.get("messages"))))


def is_message(value: object) -> bool:
    message = mapping(value)
    if "role" in message:
        return not message.keys().isdisjoint({"content", "parts", "tool_calls", "function_call"})
    is_item = calls.is_call_or_result(message) and not message.keys().isdisjoint({"call_id", "status"})
    return is_item or message.get("type") in ("function_call", "function_call_output", "reasoning")


def attempts(record: Mapping[str, Any], place: RecordPlace) -> list[dict[str, Any]]:
    messages = required_list(record, "messages")
    actions, words = actions_in(messages, place), first_request(messages)
    given = {name: value for name, value in record.items() if name in FIELDS and value is not None}
    id = given.get("item", record.get("task_id"))
    if id is None and not words.strip():
        raise InvalidInputError('The task is not known: there is no user message, and no "item".')
    before = earlier.chat(record, messages)
    found = {"actions": actions, "output": common.last_output(actions), AS_BEFORE: before}
    return [before | common.task_of(words, id) | found | given]


def first_request(messages: Sequence[Message]) -> str:
    return next(filter(str.strip, map(words_in, messages)), "")


def words_in(message: Message) -> str:
    """What the user wrote, if this is the user's message."""
    content = message.get("content", message.get("parts")) if message.get("role") == "user" else None
    return common.users_words(content)


def actions_in(messages: Sequence[Message], place: RecordPlace) -> list[dict[str, Any]]:
    """Calls that the user made are left out, with their results."""
    unread = place.unread.total()
    turns = [calls.found_in(message, place) for message in messages]
    by_user = {at for at, message in enumerate(messages) if message.get("role") == "user"}
    return paired(turns, place, by_user, place.unread.total() - unread)


def paired(
    turns: Iterable[Turn], place: RecordPlace, by_user: Collection[int] = (), unread: int = 0
) -> list[dict[str, Any]]:
    """Ids repeat or are missing, so a result answers the first open call that fits in the latest turn.

    Results that answer nothing are counted as calls that were not read, beyond the `unread` known already.
    """
    actions: list[dict[str, Any]] = []
    open_turns: list[list[tuple[object, dict[str, Any]]]] = []
    for at, turn in enumerate(turns):
        waiting: list[tuple[object, dict[str, Any]]] = []
        for each in turn:
            if isinstance(each, calls.Call):
                open_turns += [] if waiting else [waiting]
                waiting.append((each.id, tools.step_of(each.name, each.arguments)))
                actions += [] if at in by_user else [waiting[-1][1]]
                if len(actions) > MOST_ACTIONS:
                    return actions  # It is refused later, and pairing results with so many calls is slow.
            elif step := _answered(open_turns[-_MOST_OPEN_TURNS:], each.id):
                step.update(tools.outcome_of(step, each.output, each.ok))
            else:
                unread -= 1
    place.unread[calls.NO_CALL] += max(0, -unread)
    return actions


def _answered(open_turns: Sequence[list[tuple[object, dict[str, Any]]]], id: object) -> dict[str, Any] | None:
    for waiting in open_turns[::-1]:
        for position, (called, step) in enumerate(waiting):
            if called == id or None in (called, id):
                del waiting[position]
                return step
    return None
