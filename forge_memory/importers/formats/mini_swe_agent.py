"""mini-swe-agent trajectories, with their verdicts from SWE-bench reports nearby."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from dream.model import digest
from forge_memory.core.errors import InvalidInputError
from forge_memory.importers import spellings
from forge_memory.importers.attempts import TRANSCRIPT
from forge_memory.importers.formats import calls, common, earlier, swe_bench, tools
from forge_memory.importers.formats.messages import Message
from forge_memory.importers.formats.place import RecordPlace, mapping, mappings, required_list

NAME = "mini-swe-agent"
_FENCE = re.compile(r"```(?:bash|mswea_bash_command)\s*\n(.*?)\n```", re.DOTALL)
_RETURN_CODE = re.compile(r"<returncode>(-?\d+)</returncode>\s*")
_TAGS = re.compile(
    r"</?output(?:_head|_tail)?>\n?|<warning>(?:(?!<warning>).){0,5000}?</warning>\n?", re.DOTALL
)
_PULL_REQUEST = re.compile(
    r"<pr_description>\s*(?:Consider the following PR description:)?(.*?)</pr_description>", re.DOTALL
)
_ISSUE = re.compile(r"Please solve this issue:(.*?)(?:You can execute bash commands|\Z)", re.DOTALL)
_SUBMITS = re.compile(r"echo ['\"]?(COMPLETE_TASK_AND_SUBMIT|MINI_SWE_AGENT)_FINAL_OUTPUT")


def recognises(record: Mapping[str, Any]) -> bool:
    if str(record.get("trajectory_format")).startswith(NAME):
        return True
    # Its own test files are bare lists of messages.
    said = (common.text_of(each.get("content")) for each in mappings(record.get("messages")))
    return any(text.startswith("<returncode>") for text in said)


def attempts(record: Mapping[str, Any], place: RecordPlace) -> list[dict[str, Any]]:
    conversation, info = required_list(record, "messages"), mapping(record.get("info"))
    request = earlier.first_request(conversation)
    task = common.earliest(
        _PULL_REQUEST.search(common.closed_part(request, "</pr_description>")), _ISSUE.search(request)
    )
    own_folder = place.folders[0].name if place.folders else None
    id = record.get("instance_id") or (
        own_folder if place.path.name.startswith(f"{own_folder}.traj") else None
    )
    if id is None and not request.strip():
        raise InvalidInputError('The task is not known: there is no user message, and no "instance_id".')
    run_folder = swe_bench.run_folder(place, str(id))
    times = (mapping(each.get("extra")).get("timestamp") for each in conversation)
    ending = (common.text_of(info.get(name)) for name in ("exit_status", "exception_str"))
    return [
        {
            **common.task_of(request if task is None else task, id),
            "category": swe_bench.repository_of(id),
            "run": run_folder.name if run_folder else NAME,
            TRANSCRIPT: digest(conversation),
            "at": next(filter(None, times), None),
            "actions": _actions(conversation, place),
            "output": ": ".join(part for part in ending if part not in ("", "Submitted")),
            "passed": swe_bench.verdict_near(place, str(id), run_folder) if id else None,
        }
    ]


def _actions(conversation: Sequence[Message], place: RecordPlace) -> list[dict[str, Any]]:
    actions: list[dict[str, Any]] = []
    waiting: list[dict[str, Any]] = []
    for message in conversation:
        if commands := _commands(message, place):
            waiting = [{"command": command} for command in commands]
            actions += waiting
        elif message.get("role") == "assistant":
            waiting = []
        elif waiting and message.get("role") != "exit":
            waiting.pop(0).update(_result(message))
    for action in actions:
        if _SUBMITS.match(action["command"]):
            action["read_only"] = True
    return actions


def _commands(message: Message, place: RecordPlace) -> list[str]:
    extra = mapping(message.get("extra"))
    if "actions" in extra:
        return [common.text_of(each.get("command")) for each in mappings(extra["actions"])]
    found = (each for each in calls.found_in(message, place) if isinstance(each, calls.Call))
    steps = [tools.step_of(call.name, call.arguments) for call in found]
    place.unread["no shell command"] += sum("command" not in step for step in steps)
    if called := [step["command"] for step in steps if "command" in step]:
        return called
    said = common.text_of(message.get("content")) if message.get("role") == "assistant" else ""
    fenced = _FENCE.findall(common.closed_part(said, "\n```"))
    # The agent refuses a reply with several.
    return [fenced[0].strip()] if len(fenced) == 1 else []


def _result(message: Message) -> dict[str, Any]:
    extra, said = mapping(message.get("extra")), common.text_of(message.get("content", message.get("output")))
    stated = _RETURN_CODE.search(said[:2000])
    code = spellings.number(extra.get("returncode", stated[1] if stated else None), "returncode")
    output = extra.get("raw_output", _TAGS.sub("", _RETURN_CODE.sub("", said, 1)))
    output = "\n".join(filter(None, map(common.text_of, (output, extra.get("exception_info")))))
    timed_out = code is None and "timed out" in said[:2000] and said.startswith("The last command")
    return {"output": output, "ok": False if timed_out else None if code is None else code == 0}
