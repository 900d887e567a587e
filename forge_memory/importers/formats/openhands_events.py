"""What one event of OpenHands says, in the form of its SDK or in the form before that."""

from collections.abc import Mapping
from typing import Any

from forge_memory.importers import spellings
from forge_memory.importers.formats import calls, common
from forge_memory.importers.formats.place import RecordPlace, mapping, mappings

Event = Mapping[str, Any]
_NO_CALLS = ("message", "system", "recall", "null", "change_agent_state", "condensation", "finish", "reject")
_NOT_ARGUMENTS: tuple[str, ...] = (
    "thought",
    "kind",
    "security_risk",
    "summary",
    "confirmation_state",
    "hidden",
    "impl_source",
)
_TOOLS = {"run": "execute_bash", "run_ipython": "execute_ipython_cell"}
_STILL_RUNNING = -1


def is_event(value: Mapping[str, Any]) -> bool:
    if "kind" in value:
        return "id" in value and str(value["kind"]).endswith(("Event", "Observation", "Condensation"))
    has_body = {"action", "args"} <= value.keys() or {"observation", "extras"} <= value.keys()
    return has_body and "source" in value


def _is_users(event: Event) -> bool:
    return spellings.keyword(event.get("source")) == "user"


def users_words(event: Event) -> str:
    if not _is_users(event) or not (event.get("action") == "message" or "llm_message" in event):
        return ""
    return common.issue_in(
        common.text_of(mapping(event.get("llm_message") or event.get("args")).get("content"))
    )


class Calls:
    """Reads the calls and results of one conversation."""

    def __init__(self, place: RecordPlace) -> None:
        self._place = place
        self._made: dict[str, object] = {}
        """A result names its call by the event's id or by the model's. None for one that is left out."""

    def found_in(self, event: Event) -> calls.Call | calls.Result | None:
        if (action := _action_in(event)) is not None:
            name = calls.name_of(action[0])
            self._place.unread[calls.NO_NAME] += not name
            is_kept = name not in ("", *_NO_CALLS) and not _is_users(event)
            id = str(event.get("id")) if is_kept else None
            self._made |= {str(event[key]): id for key in ("id", "tool_call_id") if key in event}
            return calls.Call(id, name, action[1]) if is_kept else None
        result = _result_in(event)
        if result is None or result.id is None:
            return None
        self._place.unread[calls.NO_CALL] += str(result.id) not in self._made
        return result._replace(id=made) if (made := self._made.get(str(result.id))) else None


def _action_in(event: Event) -> tuple[object, object] | None:
    name, left_out = event.get("action"), _NOT_ARGUMENTS
    if event.get("kind") == "ActionEvent":
        given = mapping(event.get("tool_call"))
        arguments = common.parsed((mapping(given.get("function")) or given).get("arguments") or name)
        if mapping(name).get("kind") == "MCPToolAction":
            arguments, left_out = mapping(name).get("data"), ()
        name = event.get("tool_name") or given.get("name")
    elif isinstance(name, str):
        written = None if name in _NO_CALLS else _as_written(event)
        name, arguments = written or (_TOOLS.get(name, name), event.get("args"))
    else:
        return None
    if isinstance(arguments, Mapping):
        arguments = {key: each for key, each in arguments.items() if key not in left_out and each is not None}
    return name, arguments


def _as_written(event: Event) -> tuple[object, object] | None:
    """The model's own call. The action that was made of an edit may lack its text."""
    about = mapping(event.get("tool_call_metadata"))
    for choice in mappings(mapping(about.get("model_response")).get("choices")):
        for call in mappings(mapping(choice.get("message")).get("tool_calls")):
            function = mapping(call.get("function"))
            if call.get("id") == about.get("tool_call_id") and function.get("name"):
                return function["name"], common.parsed(function.get("arguments"))
    return None


def _result_in(event: Event) -> calls.Result | None:
    kind, seen = event.get("kind"), event.get("observation")
    id = event.get("action_id") or event.get("tool_call_id") or event.get("cause")
    if kind == "UserRejectObservation" or seen == "user_rejected":
        return calls.Result(id, "", False)  # No error of the step, so it must not become a pitfall.
    if kind == "AgentErrorEvent" or seen == "error":
        return calls.Result(id, common.text_of(event.get("error", event.get("content"))), False)
    if not seen or seen == "null":
        return None
    about = (
        seen
        if isinstance(seen, Mapping)
        else {**mapping(event.get("extras")), "content": event.get("content")}
    )
    given = about.get("exit_code", mapping(about.get("metadata")).get("exit_code"))
    code = spellings.number(given, "exit_code")
    failed = spellings.is_true(about.get("is_error")) or bool(about.get("error"))
    ok = False if failed else None if code in (None, _STILL_RUNNING) else code == 0
    return calls.Result(
        id, common.text_of(about.get("content") or about.get("output") or about.get("error") or ""), ok
    )
