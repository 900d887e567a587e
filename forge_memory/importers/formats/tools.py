"""A call as the step that dreams read best, and the outcome that a tool's output states."""

import contextlib
import json
import re
from collections.abc import Mapping
from typing import Any

from dream.actions.reader import shell_text
from dream.model import Action
from forge_memory.core.reading.sessions import within_checkout
from forge_memory.importers.formats import common
from forge_memory.importers.formats.place import mapping, mappings

_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.MULTILINE)
_CODEX_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Exit code|Process (?:exited|running)|Original token count|Total output lines"
    r"|Script (?:completed|failed|running))\b.{0,200}\n){1,8}Output:\n?"
)
_CODE_IN_HEADER = re.compile(r"(?:Exit code:|exited with code) (-?\d{1,10})")
_CODE_IN_TEXT = re.compile(
    # Only a harness's own line, and the last of those. All that follows <returncode> is the command's.
    r"\A\s*<returncode>(-?\d{1,10})(?s:.*)"
    r"|(?:\A\s*(?:Exit code:?|Process exited with code)|^\[Command (?:-?\d{1,10} )?finished with exit code)"
    r" (-?\d{1,10})",
    re.MULTILINE,
)
_CODE_FIELDS = ("returncode", "exit_code", "exitCode")
_PRINTED = ("output", "output_head", "output_tail", "stdout", "stderr", "exception_info")
_NEVER_RAN = (
    "Error",
    "ERROR",
    "<tool_use_error>",
    "apply_patch verification failed",
    "unsupported call: ",
    "failed to parse function arguments",
    "failed in sandbox",
    "execution error: ",
    "exec_command failed",
    "write_stdin failed",
)


def step_of(name: str, arguments: object, root: str = "") -> dict[str, Any]:
    """A shell tool's call is its command, and a patch names its first file."""
    arguments = common.parsed(arguments)
    named = mapping(arguments)
    if name == "apply_patch" and isinstance(patch := named.get("input", named.get("patch", arguments)), str):
        path = (
            {"path": within_checkout(file[1].strip(), root)} if (file := _PATCHED_FILE.search(patch)) else {}
        )
        return {"tool": name, "args": {**path, "patch": patch}}
    command = shell_text(Action(tool=name, args=arguments))
    return {"tool": name, "args": arguments} if command is None else {"command": command.removesuffix("\n")}


def outcome_of(step: Mapping[str, Any], output: str, ok: bool | None = None) -> dict[str, Any]:
    """The `output`, without the lines that differ on every call, and `ok` where that is known."""
    code = None
    if header := _CODEX_HEADER.match(output):
        stated = _CODE_IN_HEADER.search(header[0])
        code, output = stated and stated[1], output[header.end() :]
        ok = False if header[0].startswith("Script failed") else ok
    elif "command" in step or step.get("tool") == "apply_patch":
        code, output = _in_json(output)
        if code is None and (lines := _CODE_IN_TEXT.findall(output)):
            code = "".join(lines[-1])
    if ok is None and code is not None:
        ok = str(code) == "0"
    if ok is None and output.startswith(_NEVER_RAN):
        ok = False
    return {"output": output} if ok is None else {"output": output, "ok": ok}


def _in_json(output: str) -> tuple[object, str]:
    """The exit code and the text, where a shell tool answers with an object for each command."""
    if output.startswith("{"):
        with contextlib.suppress(ValueError, RecursionError):
            results = mappings([json.loads(each) for each in _objects(output)])
            if (codes := list(map(_code_in, results))) and None not in codes:
                printed = (each.get(name) for each in results for name in _PRINTED)
                text = "\n".join(filter(None, map(common.text_of, printed)))
                return next((code for code in codes if str(code) != "0"), 0), text
    return None, output


def _objects(output: str) -> list[str]:
    return output.split("\n") if "}\n{" in output else [output]


def _code_in(result: Mapping[str, Any]) -> object:
    status = {**result, **mapping(result.get("metadata")), **mapping(result.get("outcome"))}
    if status.get("type") == "timeout":
        return "timeout"
    return next((status[name] for name in _CODE_FIELDS if name in status), None)
