"""Claude Code sessions, as saved under `~/.claude/projects` or printed by `--output-format stream-json`."""

from collections.abc import Iterator, Mapping
from typing import Any

from forge_memory.core.reading import claude_code
from forge_memory.importers.formats import calls, common
from forge_memory.importers.formats.checkouts import checkout_at
from forge_memory.importers.formats.place import RecordPlace, mapping, mappings
from forge_memory.importers.formats.requests import Session, Thread

NAME = "claude-code"
_BOOKKEEPING = {"summary": "leafUuid", "file-history-snapshot": "snapshot"} | dict.fromkeys(
    ("queue-operation", "permission-mode", "last-prompt", "ai-title", "custom-title"), "sessionId"
)
_NOT_TYPED = ("isMeta", "isSynthetic", "isCompactSummary", "isVisibleInTranscriptOnly")
_FROM_A_PERSON = (None, "human", "cli")


def recognises(record: Mapping[str, Any]) -> bool:
    kind = str(record.get("type"))
    if kind in ("user", "assistant"):
        has_session = not record.keys().isdisjoint({"sessionId", "session_id", "parentUuid"})
        return has_session and "content" in mapping(record.get("message"))
    is_start = kind == "system" and record.get("subtype") == "init" and "session_id" in record
    return is_start or _BOOKKEEPING.get(kind) in record


class Reader:
    def __init__(self, place: RecordPlace) -> None:
        self._place, self._session = place, Session(place, NAME)
        self._folder = ""
        self._sidechains: dict[str, str] = {}

    def read(self, record: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        session = self._session
        id = common.text_of(record.get("sessionId") or record.get("session_id"))
        # Runs may be appended to one stream. A saved session changes its id where it is resumed.
        if id != session.id and record.get("subtype") == "init":
            yield from session.end()
            session.id = self._folder = ""
        session.id = session.id or id
        if not self._folder and isinstance(folder := record.get("cwd"), str):
            self._folder = folder
            is_in_git = record.get("gitBranch") not in (None, "", "HEAD")
            session.checkout = self._place.once(checkout_at, folder, is_in_git)
        data = mapping(record.get("data"))
        if record.get("type") == "progress" and "message" in mapping(data.get("message")):
            name = data.get("agentId") or record.get("parentToolUseID")
            self._entry(data["message"], session.thread(str(name)))
        elif "message" in record:
            self._entry(record, session.thread(self._thread_of(record)))
        elif queued := _queued_prompt(record):
            self._entry(queued, session.thread(self._thread_of(record)))
        yield from session.ready()

    def end(self) -> Iterator[dict[str, Any]]:
        return self._session.end()

    def _thread_of(self, record: Mapping[str, Any]) -> str:
        if not record.get("isSidechain"):
            return common.text_of(record.get("parent_tool_use_id"))
        if record.get("agentId"):
            return str(record["agentId"])
        # Early versions name no agent, and mix the lines of several.
        name = self._sidechains.get(str(record.get("parentUuid")), str(record.get("uuid")))
        return self._sidechains.setdefault(str(record.get("uuid")), name)

    def _entry(self, entry: Mapping[str, Any], thread: Thread) -> None:
        message = mapping(entry.get("message"))
        content = message.get("content")
        parts = [{"type": "text", "text": content}] if isinstance(content, str) else mappings(content)
        thread.now = entry.get("timestamp") or thread.now
        found = calls.found_in(message, self._place)
        for each in found:
            if isinstance(each, calls.Call):
                self._call(each, entry, thread)
            else:
                details = entry.get("toolUseResult", entry.get("tool_use_result"))
                outcome = claude_code.outcome_of(each.output, failed=each.ok is False, details=details)
                thread.answer(each.id, outcome)
        said = [common.text_of(part.get("text", part.get("thinking"))) for part in parts]
        if entry.get("type") == "assistant":
            thread.say("\n".join(said))
        elif entry.get("type") == "user" and not found and _is_typed(entry):
            if said and said[0].startswith("<local-command-std") and (thread.asked or "").startswith("/"):
                thread.asked = None  # Such as /model, which asks nothing of the agent.
            thread.ask("\n".join(filter(None, map(claude_code.users_words, said))))

    def _call(self, call: calls.Call, entry: Mapping[str, Any], thread: Thread) -> None:
        step = claude_code.step_of(call.name, call.arguments, self._session.checkout.root)
        thread.call(call.id, step, entry.get("uuid") or self._place.line)
        # A stream may leave out the message that gives a subagent its task.
        if call.name in ("Task", "Agent") and "session_id" in entry:
            subagent = self._session.thread(str(call.id))
            subagent.ask(common.text_of(mapping(call.arguments).get("prompt")))


def _queued_prompt(record: Mapping[str, Any]) -> dict[str, Any] | None:
    """What the user typed while the agent worked, as the entry of any other prompt."""
    queued = mapping(record.get("attachment"))
    if queued.get("type") != "queued_command" or queued.get("commandMode", "prompt") != "prompt":
        return None
    return {**record, **queued, "type": "user", "message": {"role": "user", "content": queued.get("prompt")}}


def _is_typed(entry: Mapping[str, Any]) -> bool:
    origin = mapping(entry.get("origin")).get("kind")
    return not any(map(entry.get, _NOT_TYPED)) and (
        origin in _FROM_A_PERSON or bool(entry.get("isSidechain"))
    )
