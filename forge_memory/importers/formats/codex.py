"""Codex rollouts, as saved under `~/.codex/sessions`."""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from forge_memory.core.reading.sessions import within_checkout
from forge_memory.importers.formats import calls, common, tools
from forge_memory.importers.formats.checkouts import checkout_at
from forge_memory.importers.formats.place import RecordPlace, mapping, mappings
from forge_memory.importers.formats.requests import Session, Step

NAME = "codex"
_RUNNING = re.compile(r"^Process running with session ID (\d+)", re.MULTILINE)
_CALL_IN_SCRIPT = re.compile(r"\btools\.\w+\(")
_STOPPED = re.compile(r"(?:Wall time.{0,30}\n)?aborted\b|.{0,40}rejected by user")
_CHANGES_NOTHING = ("update_plan", "view_image", "web_search", "tool_search", "request_user_input", "wait")
_LONGEST_POLLED = 100_000


def recognises(record: Mapping[str, Any]) -> bool:
    return record.get("type") in ("session_meta", "response_item") and bool(mapping(record.get("payload")))


class Reader:
    def __init__(self, place: RecordPlace) -> None:
        self._place, self._session = place, Session(place, NAME)
        self._folder = ""
        self._running: dict[str, Step] = {}
        """Commands that outlasted their call, by the id that the agent polls them with."""
        self._held: dict[str, object] = {}
        """The calls of those that are no step yet. A step never changes, as it may have been stored."""
        self._polls: dict[str, str] = {}
        """By the id of a call, the command that it polls."""
        self._steps_in_script = 0

    def read(self, record: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        payload, session = mapping(record.get("payload")), self._session
        # A fork repeats its parent's opening after its own.
        if record.get("type") == "session_meta" and not session.id:
            session.id, self._folder = common.text_of(payload.get("id")), common.text_of(payload.get("cwd"))
            url = common.text_of(mapping(payload.get("git")).get("repository_url"))
            session.checkout = self._place.once(checkout_at, self._folder, bool(payload.get("git")), url)
        session.thread().now = record.get("timestamp") or session.thread().now
        if record.get("type") == "response_item":
            self._item(payload)
        elif payload.get("type") == "item_completed":
            self._run_by_script(mapping(payload.get("item")))
        return session.ready()

    def end(self) -> Iterator[dict[str, Any]]:
        return self._session.end()

    def _item(self, item: Mapping[str, Any]) -> None:
        thread = self._session.thread()
        if item.get("role") == "user":
            thread.ask(common.users_words(_typed(item)))
        elif item.get("role") == "assistant":
            thread.say(common.text_of(item.get("content")))
        for each in calls.found_in(item, self._place):
            if isinstance(each, calls.Call):
                self._call(each)
            elif str(each.id) in self._polls:
                self._polled(self._polls.pop(str(each.id)), each)
            else:
                self._answer(each)

    def _call(self, call: calls.Call) -> None:
        thread, step = self._session.thread(), self._step(call)
        arguments = mapping(step.get("args"))
        process = str(arguments.get("session_id"))
        if call.name == "write_stdin" and process in self._running and not arguments.get("chars"):
            self._polls[str(call.id)] = process
            return
        for process, id in self._held.items():  # The agent goes on beside them, as beside a server.
            thread.answer(id, self._running[process])
        self._held.clear()
        thread.call(call.id, step, self._place.line)
        self._steps_in_script = 0

    def _polled(self, process: str, result: calls.Result) -> None:
        if (step := self._running.get(process)) is None:
            return  # A poll beside this one brought its end.
        thread, outcome = self._session.thread(), _outcome(step, result)
        step.update(outcome, output=(step["output"] + outcome["output"])[-_LONGEST_POLLED:])
        if not _RUNNING.search(result.output[:300]):
            if process not in self._held:
                thread.call(result.id, {}, self._place.line)
            thread.answer(self._held.pop(process, result.id), self._running.pop(process))

    def _step(self, call: calls.Call) -> Step:
        arguments = common.parsed(call.arguments)
        step = tools.step_of(call.name, arguments, self._session.checkout.root)
        folder = mapping(arguments).get("workdir")
        if (
            "command" in step
            and isinstance(folder, str)
            and folder.rstrip("/") not in (self._folder, ".", "")
        ):
            step["command"] = (
                f"cd {shlex.quote(str(within_checkout(folder, self._folder)))} && {step['command']}"
            )
        return step | ({"read_only": True} if call.name in _CHANGES_NOTHING else {})

    def _answer(self, result: calls.Result) -> None:
        thread = self._session.thread()
        step = thread.waiting(result.id) or {}
        outcome = _outcome(step, result)
        if "command" in step and (running := _RUNNING.search(result.output[:300])):
            self._running[running[1]], self._held[running[1]] = step | outcome, result.id
        elif step.get("tool") == "exec" and self._steps_in_script:
            thread.drop(result.id)
        else:
            if step.get("tool") == "exec":
                self._place.unread["made by a script"] += len(_CALL_IN_SCRIPT.findall(str(step["args"])))
            thread.answer(result.id, outcome)

    def _run_by_script(self, item: Mapping[str, Any]) -> None:
        """In code mode the model writes a script, and only these events say what that ran."""
        thread, kind, id = self._session.thread(), item.get("type"), item.get("id")
        if thread.has_called(id) or item.get("source") == "user_shell":
            return
        root = self._session.checkout.root
        if kind == "CommandExecution":
            step = tools.step_of("shell", {"command": item.get("command")})
        elif kind == "FileChange":
            changes = {
                within_checkout(path, root): each for path, each in mapping(item.get("changes")).items()
            }
            step = {"tool": "apply_patch", "args": {"path": next(iter(changes), ""), "changes": changes}}
        elif kind == "McpToolCall":
            step = tools.step_of(f"mcp__{item.get('server')}__{item.get('tool')}", item.get("arguments"))
        else:
            return
        printed = [item.get("aggregated_output") or item.get("stdout"), item.get("stderr")]
        printed += [mapping(item.get("result")).get("content"), mapping(item.get("error")).get("message")]
        output = "\n".join(filter(None, map(common.text_of, printed)))
        thread.call(id, step, self._place.line)
        thread.answer(id, {"ok": item.get("status") == "completed", "output": output})
        self._steps_in_script += 1


def _outcome(step: Step, result: calls.Result) -> Step:
    if _STOPPED.match(result.output):
        return {"ok": False, "output": ""}  # No error of the step, so it must not become a pitfall.
    return tools.outcome_of(step, result.output, result.ok)


def _typed(message: Mapping[str, Any]) -> object:
    """Newer versions say of each part whether the user wrote it."""
    parts = mappings(message.get("content"))
    kinds = mapping(message.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds")
    if not isinstance(kinds, list) or len(kinds) != len(parts):
        return message.get("content")
    return [
        part for part, kind in zip(parts, kinds, strict=True) if str(kind).startswith(("user.", "unknown"))
    ]
