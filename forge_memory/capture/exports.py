"""Read one conversation of a ChatGPT or Claude export, or a list of OpenAI messages."""

import unicodedata
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from forge_memory.capture.lines import MOST_LINES, lines_of, too_many_lines
from forge_memory.capture.records import ASSISTANT, ROLES, UNHEARD, Conversation, Line
from forge_memory.capture.times import STARTS, Times
from forge_memory.core import inputs
from forge_memory.core.errors import InvalidInputError

Json = Mapping[str, Any]
_Message = tuple[str | None, str, datetime | None]

_TEXT_PARTS = ("text", "input_text", "output_text", "audio_transcription")


def is_message(value: object) -> bool:
    return isinstance(value, Mapping) and isinstance(value.get("role"), str)


def read_conversation(value: object, times: Times) -> tuple[str, Conversation]:
    """The format's name, and the conversation. The error leaves the file and the line to the caller."""
    if isinstance(value, list) and any(map(is_message, value)):
        value = {"messages": value}
    if isinstance(value, Mapping):
        title = value.get("title") or value.get("name")
        for format, field, read in (
            ("chatgpt", "mapping", _chatgpt),
            ("claude", "chat_messages", _claude),
            ("openai", "messages", _openai),
        ):
            if field in value:
                named = inputs.text(title, "title", 200) if isinstance(title, str) else ""
                return format, Conversation(title=" ".join(named.split()), lines=_lines(read(value, times)))
        if isinstance(value.get("data_files"), list):
            raise InvalidInputError(
                "it is the manifest of a Claude export, which holds only links. Download each "
                "conversations zip that it lists, and capture it, or the folder that holds them"
            )
    raise InvalidInputError(
        'it is not a conversation: it has no "mapping" (ChatGPT), "chat_messages" (Claude) or "messages"'
    )


def _lines(messages: Iterable[_Message]) -> list[Line]:
    said = list(messages)
    if sum(1 + max(text.count("\n"), text.count("\r")) for _, text, _ in said) > MOST_LINES:
        raise InvalidInputError(too_many_lines())
    return [
        line
        for number, (speaker, text, at) in enumerate(said, 1)
        if speaker
        for line in lines_of(text, speaker, message=number, at=at)
    ]


def _chatgpt(conversation: Json, times: Times) -> Iterable[_Message]:
    if not isinstance(conversation["mapping"], Mapping):
        raise InvalidInputError('its "mapping" is not an object')
    nodes = {id: _object(node) for id, node in conversation["mapping"].items()}
    started = times.of(conversation, STARTS)
    for node in _branch(nodes, "parent", conversation.get("current_node")):
        message = _object(node.get("message"))
        speaker = _speaker(_object(message.get("author")).get("role"))
        hidden = _object(message.get("metadata")).get("is_visually_hidden_from_conversation")
        text = _text(_object(message.get("content")).get("parts"))
        # Only what the chat showed is counted, so that a message's number can be found there.
        if speaker and text and not hidden and message.get("recipient") in (None, "all"):
            yield speaker, text, times.of(message) or started


def _claude(conversation: Json, times: Times) -> Iterable[_Message]:
    messages = _objects(conversation, "chat_messages")
    by_id = {str(message.get("uuid")): message for message in messages}
    if any(str(message.get("parent_message_uuid", "")) in by_id for message in messages):
        messages = _branch(by_id, "parent_message_uuid", conversation.get("current_leaf_message_uuid"))
    started = times.of(conversation, STARTS)
    for message in messages:
        text = _text(message.get("content") or message.get("text")) or (
            "" if _speaker(message.get("sender")) == ASSISTANT else _text(message.get("text"))
        )
        yield _speaker(message.get("sender")), text, times.of(message) or started


def _openai(conversation: Json, times: Times) -> Iterable[_Message]:
    messages = _objects(conversation, "messages")
    if messages and not any(map(is_message, messages)):
        raise InvalidInputError('its messages have no "role"')
    started = times.of(conversation, STARTS)
    for message in messages:
        yield _speaker(message.get("role")), _text(message.get("content")), times.of(message) or started


def _branch(nodes: Mapping[str, Json], parent_field: str, leaf: object) -> list[Json]:
    """From the root to the leaf that was open, or the last one. What was edited away is not on it."""
    if not isinstance(leaf, str) or leaf not in nodes:
        parents = {str(node.get(parent_field)) for node in nodes.values()}
        leaves = [id for id in reversed(list(nodes)) if id not in parents]
        leaf = max(leaves, key=lambda id: _seconds(nodes[id]), default=None)
    path: dict[str, Json] = {}
    while isinstance(leaf, str) and leaf in nodes and leaf not in path:
        path[leaf] = nodes[leaf]
        leaf = nodes[leaf].get(parent_field)
    return list(path.values())[::-1]


def _seconds(node: Json) -> float:
    message = _object(node.get("message")) or node
    if isinstance(seconds := message.get("create_time"), int | float):
        return seconds
    at = Times().of(message)
    return at.timestamp() if at else 0


def _speaker(role: object) -> str | None:
    """A role that no format has is taken as a person's name."""
    if not isinstance(role, str):
        return None
    name = inputs.storable(unicodedata.normalize("NFKC", role[:50])).strip(" \t\r\n.:")
    return None if name.lower() in UNHEARD else ROLES.get(name.lower(), name)


def _text(content: object) -> str:
    parts = content if isinstance(content, list) else [content]
    texts = (
        part.get("text")
        if isinstance(part, Mapping) and (part.get("type") or part.get("content_type")) in _TEXT_PARTS
        else part
        for part in parts
    )
    return "\n".join(text for text in texts if isinstance(text, str) and text)


def _object(value: object) -> Json:
    return value if isinstance(value, Mapping) else {}


def _objects(conversation: Json, field: str) -> list[Json]:
    if not isinstance(conversation[field], list):
        raise InvalidInputError(f'its "{field}" is not a list')
    return [_object(each) for each in conversation[field]]
