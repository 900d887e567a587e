"""tau-bench results. `info.task` is never read: it holds the answer key and the user's script."""

from collections.abc import Mapping
from typing import Any

from forge_memory.core.errors import InvalidInputError
from forge_memory.importers.formats import common, messages
from forge_memory.importers.formats.place import RecordPlace, mapping, required_list

NAME = "tau-bench"


def recognises(record: Mapping[str, Any]) -> bool:
    return "traj" in record and "task_id" in record


def attempts(record: Mapping[str, Any], place: RecordPlace) -> list[dict[str, Any]]:
    if record.get("task_id") is None:
        raise InvalidInputError('The field "task_id" is missing.')
    conversation = required_list(record, "traj")
    actions = messages.actions_in(conversation)
    return [
        {
            **common.task_of(messages.first_request(conversation), record["task_id"]),
            **common.reward_of(record.get("reward")),
            "run": f"trial-{record.get('trial') or 0}",
            "actions": actions,
            "output": common.text_of(mapping(record.get("info")).get("error")) or common.last_output(actions),
        }
    ]
