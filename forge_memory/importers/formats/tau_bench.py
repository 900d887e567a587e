"""tau-bench results. `info.task` is never read: it holds the answer key and the user's script."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from forge_memory.core.errors import InvalidInputError
from forge_memory.importers.attempts import AS_BEFORE, name_in
from forge_memory.importers.formats import common, earlier, messages
from forge_memory.importers.formats.messages import Message
from forge_memory.importers.formats.place import RecordPlace, mapping, required_list

NAME = "tau-bench"
_POLICY = re.compile(r"#\s*(\w{1,40}) agent policy", re.IGNORECASE)
_KNOWN_DOMAIN = re.compile(r"airline|retail")
_API_OUTPUT = "API output: "


def recognises(record: Mapping[str, Any]) -> bool:
    return "traj" in record and "task_id" in record


def attempts(record: Mapping[str, Any], place: RecordPlace) -> list[dict[str, Any]]:
    if (id := name_in(record, "task_id")) is None:
        raise InvalidInputError('The field "task_id" is missing.')
    conversation = required_list(record, "traj")
    error = common.text_of(mapping(record.get("info")).get("error"))
    words = earlier.first_request(conversation)

    def attempt(item: str, actions: list[dict[str, Any]], verdict: dict[str, Any]) -> dict[str, Any]:
        steps = {"actions": actions, "output": error or common.last_output(actions)}
        return common.task_of(words, item) | verdict | steps | {"run": f"trial-{record.get('trial') or 0}"}

    reward, domain = common.reward_of(record.get("reward")), _domain(conversation, place)
    actions = messages.actions_in(list(_as_tool_calls(conversation)), place)
    # The harness gives a task that crashed it a reward of 0.
    now = attempt(
        f"{domain}/{id}" if domain else id, actions, {"void": True} if error and not conversation else reward
    )
    return [now | {AS_BEFORE: attempt(id, earlier.actions_in(conversation), reward)}]


def domain_of(policy: object) -> str:
    found = _POLICY.search(common.text_of(policy)[:500])
    return found[1].lower() if found else ""


def _domain(conversation: Sequence[Message], place: RecordPlace) -> str:
    """Each domain numbers its tasks from 0. A crashed task has no policy, but its file has one domain."""
    if domain := domain_of(next((each.get("content") for each in conversation[:1]), None)):
        place.memo[NAME, place.path] = domain
    named = _KNOWN_DOMAIN.search(place.path.name)
    return str(place.memo.get((NAME, place.path), named[0] if named else ""))


def _as_tool_calls(conversation: Sequence[Message]) -> Iterator[Message]:
    """The `react` and `act` agents write a call as text, and get its result as the user's words."""
    said = ""
    for message in conversation:
        text = common.text_of(message.get("content"))
        if message.get("role") == "user" and text.startswith(_API_OUTPUT):
            yield {"role": "assistant", "tool_calls": [common.parsed(said.rpartition("Action:")[2])]}
            yield {"role": "tool", "content": text.removeprefix(_API_OUTPUT)}
        else:
            yield message
        said = text
