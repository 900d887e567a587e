"""A hook's input, masked and cut to size."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forge_memory.core import inputs, nested_inputs
from forge_memory.core.decoding import to_text
from forge_memory.core.errors import InvalidInputError

EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")


@dataclass(frozen=True, kw_only=True)
class Event:
    name: str
    session: str
    at_ns: int
    prompt: str = ""
    command: str | None = None
    edit: dict[str, Any] | None = None
    """As an action, with its path relative to the repository."""
    edited_path: str = ""
    output: str = ""
    unfinished: bool = False
    """Interrupted, or left running in the background."""

    @property
    def succeeded(self) -> bool:
        return self.name != "PostToolUseFailure"


def read_event(file: Path, repository: str) -> Event:
    try:
        return _event(json.loads(to_text(file.read_bytes())), file, repository)
    except InvalidInputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RuntimeError) as error:
        raise InvalidInputError(f"{file.name} is not an event as Claude Code sends them.") from error


def _event(given: Any, file: Path, repository: str) -> Event:
    tool, arguments = given.get("tool_name"), given.get("tool_input") or {}
    response = given.get("tool_response")
    response = response if isinstance(response, dict) else {"stdout": response}
    edit, path = None, ""
    if tool in EDIT_TOOLS:
        field = "notebook_path" if "notebook_path" in arguments else "file_path"
        edited = Path(given.get("cwd") or repository, arguments[field]).resolve()
        if edited.is_relative_to(repository):
            path = inputs.storable(edited.relative_to(repository).as_posix())
            edit = {"tool": tool, "args": nested_inputs.data({**arguments, field: path}, "tool_input")}
    said = (given.get("error"), response.get("stdout"), response.get("stderr"))
    return Event(
        name=inputs.identifier(given["hook_event_name"], "hook_event_name"),
        session=inputs.identifier(given["session_id"], "session_id"),
        at_ns=int(file.name.partition("-")[0]),
        prompt=inputs.text(given.get("prompt"), "prompt", inputs.LONGEST_TITLE),
        command=inputs.text(arguments["command"], "command", inputs.LONGEST_ACTION)
        if tool == "Bash"
        else None,
        edit=edit,
        edited_path=path,
        output=inputs.output("\n".join(each for each in said if each and isinstance(each, str))),
        unfinished=any(
            (given.get("is_interrupt"), response.get("interrupted"), arguments.get("run_in_background"))
        )
        or bool(response.get("backgroundTaskId")),
    )
