"""A hook's input, masked and cut to size."""

import contextlib
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forge_memory.core import inputs, nested_inputs
from forge_memory.core.decoding import to_text
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.reading.claude_code import users_words
from forge_memory.core.reading.sessions import only_assents, request_id
from forge_memory.hooks.checkouts import checkout_of

EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_AGENT_TASKS = ("subagent", "teammate", "workflow")
_OUTPUT_END_BYTES = 64_000
_TRUNCATED = re.compile(r"\d (?:characters|lines) truncated\] \.\.\.")


@dataclass(frozen=True, kw_only=True)
class Event:
    name: str
    session: str
    at_ns: int
    agent: str = ""
    """A subagent's id."""
    cwd: Path
    root: Path | None
    """The checkout that it happened in. None outside the repository."""
    transcript: Path | None = None
    prompt: str = ""
    """Empty also if it only says to go on."""
    request: str = ""
    """The item that the prompt asks for."""
    compacted: bool = False
    pauses: bool = False
    """The session's agents have all stopped, for now."""
    command: str | None = None
    edit: dict[str, Any] | None = None
    """As an action, with its path relative to the checkout."""
    edited_path: str = ""
    output: str = ""
    output_is_whole: bool = True
    """False where its end, which holds a test runner's summary, may be missing."""
    excused: bool = False
    """It exited with 1, which Claude Code calls a success if the last program is one like grep or diff."""
    unfinished: bool = False
    """Interrupted, or left running in the background."""

    @property
    def succeeded(self) -> bool:
        return self.name != "PostToolUseFailure"

    def folder_after(self, moves: Sequence[str]) -> Path:
        """Where the command's `cd`s led. After a success, the main agent's `cwd` is there already."""
        way = Path(*(os.path.expanduser(each) for each in moves))  # noqa: PTH111 - Path's raises for a stranger.
        reached = (self.cwd / way).resolve()
        could_be_there = set(way.parts) == {".."} or self.cwd.parts[-len(way.parts) :] == way.parts
        has_followed = could_be_there and self.succeeded and not self.agent
        return reached if os.path.isdir(reached) and not has_followed else self.cwd  # noqa: PTH112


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
    cwd = Path(repository, given.get("cwd") or "").resolve()
    root, edit, path = checkout_of(cwd, Path(repository)), None, ""
    if tool in EDIT_TOOLS:
        field = "notebook_path" if "notebook_path" in arguments else "file_path"
        edited = (cwd / arguments[field]).resolve()
        if root := checkout_of(edited, Path(repository)):
            path = inputs.storable(edited.relative_to(root).as_posix())
            edit = {"tool": tool, "args": nested_inputs.data({**arguments, field: path}, "tool_input")}
    printed, is_whole = _printed(response)
    error, agent = given.get("error"), inputs.optional_identifier(given.get("agent_id") or None, "agent_id")
    said = (error, printed, response.get("stderr"))
    words, transcript = users_words(given.get("prompt") or ""), given.get("transcript_path")
    at_work = (each.get("type") in _AGENT_TASKS for each in given.get("background_tasks") or ())
    return Event(
        name=inputs.identifier(given["hook_event_name"], "hook_event_name"),
        session=inputs.identifier(given["session_id"], "session_id"),
        at_ns=int(file.name.partition("-")[0]),
        agent=agent or "",
        cwd=cwd,
        root=root,
        transcript=Path(os.path.expanduser(transcript)) if transcript else None,  # noqa: PTH111
        prompt="" if only_assents(words) else inputs.text(words, "prompt", inputs.LONGEST_TITLE),
        request=request_id(given["session_id"], words),
        compacted=given.get("source") == "compact",
        pauses=given["hook_event_name"] == "SessionEnd"
        or (given["hook_event_name"] == "Stop" and not any(at_work)),
        command=inputs.text(arguments["command"], "command", inputs.LONGEST_ACTION)
        if tool == "Bash"
        else None,
        edit=edit,
        edited_path=path,
        output=inputs.output("\n".join(each for each in said if each and isinstance(each, str))),
        output_is_whole=is_whole and not (isinstance(error, str) and _TRUNCATED.search(error)),
        excused=bool(response.get("returnCodeInterpretation")),
        unfinished=any(
            (given.get("is_interrupt"), response.get("interrupted"), arguments.get("run_in_background"))
        )
        or bool(response.get("backgroundTaskId")),
    )


def _printed(response: dict[str, Any]) -> tuple[Any, bool]:
    """The output, and whether it has its end. Of a long one the event holds the start, and names a file."""
    start, kept = response.get("stdout"), response.get("persistedOutputPath")
    if not kept:
        return start, True
    with contextlib.suppress(OSError):
        if Path(kept).is_file():
            with Path(kept).open("rb") as file:
                skipped = file.seek(max(0, file.seek(0, os.SEEK_END) - _OUTPUT_END_BYTES))
                end = to_text(file.read(_OUTPUT_END_BYTES))
            # Half a line could be half a secret, which no pattern knows.
            return "\n".join((start or "", end.partition("\n")[2])) if skipped else end, True
    return start, False
