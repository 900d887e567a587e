"""SWE-agent trajectories, with their verdicts from SWE-bench reports nearby."""

import contextlib
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from dream.model import digest
from forge_memory.core.errors import InvalidInputError
from forge_memory.importers.attempts import GROWS
from forge_memory.importers.formats import common, messages, swe_bench
from forge_memory.importers.formats.place import RecordPlace, mapping, mappings, required_list

NAME = "swe-agent"
_OWN_COMMAND = re.compile(
    r"(?:open|goto|scroll_(?:up|down)|search_(?:dir|file)|find_file|filemap|submit|set_cursors)"
    r"(?:\s|$)"
)
_EDIT = re.compile(r"(edit|insert|append)(?: (\d{1,9}):(\d{1,9}))?\s(.*)", re.DOTALL)
_REFUSED = re.compile(
    r"\s*(?:Your proposed edit has introduced|Your edit was not applied|No replacement was performed"
    r"|(?:File|Directory) .{1,500} not found|Invalid `|The path .{1,500} (?:does not exist|is not an abs)"
    r"|File already exists|No file open|Usage: )"
)
_EDITORS_OPTIONS = ("--file_text", "--old_str", "--new_str", "--insert_line", "--view_range")
_NEVER_ENDED = re.compile(
    r"EXECUTION TIMED OUT|was cancelled because it took more than|COMMAND FAILED TO EXECUTE"
)


def recognises(record: Mapping[str, Any]) -> bool:
    steps = mappings(record.get("trajectory"))
    if any("action" in each and "observation" in each for each in steps):
        return True
    return any("role" in each and "agent" in each for each in mappings(record.get("history")))


def attempts(record: Mapping[str, Any], place: RecordPlace) -> list[dict[str, Any]]:
    said = required_list(record, "history") if "history" in record else []
    history = [each for each in said if not each.get("is_demo")]
    steps = required_list(record, "trajectory", "") if record.get("trajectory") else list(_steps_in(history))
    request = common.issue_in(messages.first_request(history))
    problem = mapping(mapping(common.parsed(record.get("replay_config"))).get("problem_statement"))
    name, is_named, _ = place.path.name.rpartition(".traj")
    id = common.text_of(problem.get("id")) or (name if is_named else None)
    if not (id or request.strip()):
        raise InvalidInputError(
            "The task is not known: there is no user message, and the file is no `.traj`."
        )
    run_folder = swe_bench.run_folder(place, str(id)) or next(iter(place.folders), None)
    ending = common.text_of(mapping(record.get("info")).get("exit_status"))
    if record.get("trajectory") and "info" in record and not ending:
        # It is saved after each step, and each version would get an id of its own.
        place.unread["no result yet"] += len(steps)
        return []
    return [
        {
            **common.task_of(request, id),
            "id": f"A-{digest(id, history, steps)}",
            "category": swe_bench.repository_of(id),
            "run": run_folder.name if run_folder else NAME,
            "actions": [_action(each) for each in steps if common.text_of(each.get("action")).strip()],
            "output": "" if ending == "submitted" else ending,
            "passed": swe_bench.verdict_beside(place, id, run_folder, "results.json") if id else None,
            GROWS: True,
        }
    ]


def _steps_in(history: Sequence[Mapping[str, Any]]) -> Iterator[Mapping[str, Any]]:
    """A demonstration has only its messages."""
    for message, answer in pairwise([*history, {}]):
        if message.get("role") == "assistant":
            yield {"action": message.get("action"), "observation": answer.get("content")}


def _action(step: Mapping[str, Any]) -> dict[str, Any]:
    text, output = common.text_of(step["action"]).strip(), common.text_of(step.get("observation"))
    action = _edit(text, mapping(common.parsed(step.get("state"))).get("open_file")) or {"command": text}
    if "command" in action and _OWN_COMMAND.match(text):
        action["read_only"] = True
    is_own = "tool" in action or "read_only" in action
    if (is_own and _REFUSED.match(output)) or _NEVER_ENDED.search(output[:1000] + output[-300:]):
        action["ok"] = False
    return action | {"output": output}


def _edit(text: str, open_file: object) -> dict[str, Any] | None:
    """Its editors are written like commands, and a shell would take each line of an edit for one."""
    if found := _EDIT.fullmatch(text):
        lines = {"line_start": int(found[2]), "line_end": int(found[3])} if found[2] else {}
        file = {"path": open_file} if open_file not in (None, "n/a") else {}
        written = {"command": found[1], "text": found[4].removesuffix("end_of_edit")}
        return {"tool": "edit", "args": file | lines | written}
    if text.startswith("str_replace_editor "):
        with contextlib.suppress(ValueError):
            tool, verb, path, *rest = shlex.split(text)
            options: dict[str, str] = {}
            name = ""
            for word in rest:
                if word in _EDITORS_OPTIONS:
                    name = word.removeprefix("--")
                else:
                    options[name] = f"{options[name]} {word}" if name in options else word
            return {"tool": tool, "args": {"command": verb, "path": path, **options}}
    return None
