"""The calls and results in a message, as each model API and agent library spells them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from forge_memory.core.inputs import LONGEST_ID, storable
from forge_memory.importers import spellings
from forge_memory.importers.formats.common import text_of
from forge_memory.importers.formats.place import RecordPlace, mapping, mappings

Part = Mapping[str, Any]
NO_CALL, NO_NAME = "a result with no call", "no tool name"
_CALL = re.compile(r"(?:\w+_)?tool_use|\w+_call|tool-call|toolCall")
_RESULT = re.compile(
    r"\w+_call_output|tool_search_output|(?:\w+_)?tool_result|tool-(?:result|error)|tool_call_response"
)
_LIKE_A_CALL = re.compile(r"tool(?!s)|function(?!s)|call$|invo[ck]", re.IGNORECASE)
_NOT_A_CALL = re.compile(r"result|response|output|approval|reference|signature|(?:id|name)$", re.IGNORECASE)
_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "id")
_ARGUMENTS = ("arguments", "args", "input", "action", "operation", "queries", "code", "revised_prompt")
_NAMED_CALLS = ("function_call", "custom_tool_call", "tool_call", "mcp_call")
_RUN_BY_THE_API = (
    "mcp_call",
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
)
_RESULT_ROLES = ("tool", "function", "toolresult")


class Call(NamedTuple):
    id: object
    name: str
    arguments: object


class Result(NamedTuple):
    id: object
    output: str
    ok: bool | None = None


def is_call_or_result(item: Part) -> bool:
    kind = str(item.get("type"))[:100]
    return bool(_CALL.fullmatch(kind) or _RESULT.fullmatch(kind))


def found_in(message: Part, place: RecordPlace) -> list[Call | Result]:
    """In order. What looks like a call and is not understood is counted as unread."""
    found: list[Call | Result] = []
    listed = message.get("tool_calls", message.get("toolCalls")) or []
    for call in listed if isinstance(listed, list) else [listed]:
        found += _call(mapping(call), place)
    if legacy := mapping(message.get("function_call")):
        found += _call(legacy, place)
    lists = (message.get(name) for name in ("output", "content", "parts") if not is_call_or_result(message))
    ids = {str(each.id) for each in found}
    for part in (message, *(part for each in lists for part in mappings(each))):
        # LangChain lists a call, and keeps the provider's own block too.
        found += (
            each for each in _in_part(part, place) if not (isinstance(each, Call) and str(each.id) in ids)
        )
    if str(message.get("role")).lower() in _RESULT_ROLES and not found:
        found.append(_result(message))
    return found


def _in_part(part: Part, place: RecordPlace) -> Iterator[Call | Result]:
    kind = text_of(part.get("type"))[:100]
    if kind in ("text", "thinking", "message"):
        return
    if _RESULT.fullmatch(kind):
        yield _result(part)
    elif _CALL.fullmatch(kind):
        is_own_name = kind.endswith("_call") and kind not in _NAMED_CALLS
        yield from _call(part, place, kind.removesuffix("_call") if is_own_name else "")
        if kind in _RUN_BY_THE_API:
            yield _result({**part, "result": None})
    elif "role" in part:
        others = (key for key, value in part.items() if value and isinstance(value, list | dict))
        for key in others:
            if key not in ("tool_calls", "toolCalls", "function_call") and _looks_like_a_call(key):
                place.unread[f"the field {key[:40]!r}"] += (
                    len(part[key]) if isinstance(part[key], list) else 1
                )
    elif inner := mapping(_first(part, ("toolUse", "functionCall", "function_call"))):
        yield from _call(inner, place)
    elif inner := mapping(_first(part, ("toolResult", "functionResponse", "function_response"))):
        yield _result(inner)
    elif name := next(filter(_looks_like_a_call, [kind] if kind else part), None):
        place.unread[f"the type {name[:40]!r}"] += 1


def _looks_like_a_call(name: str) -> bool:
    return bool(_LIKE_A_CALL.search(name)) and not _NOT_A_CALL.search(name)


def _call(call: Part, place: RecordPlace, name: str = "") -> Iterator[Call]:
    inner = mapping(call.get("function")) or mapping(call.get("custom")) or call
    named = _first(inner, ("name", "toolName", "tool_name", "function"))
    if name := name or name_of(named):
        yield Call(_first(call, _IDS), name, _first(inner, _ARGUMENTS))
    else:
        place.unread[NO_NAME] += 1


def name_of(given: object) -> str:
    return storable(given).strip()[:LONGEST_ID] if isinstance(given, str) else ""


def _result(part: Part) -> Result:
    output = _first(part, ("content", "output", "result", "response"))
    kind, error = mapping(output).get("type"), part.get("error")
    if kind in ("text", "json", "content", "error-text", "error-json", "input_text"):
        output = _first(mapping(output), ("value", "text"))
    flag, status = _first(part, ("is_error", "isError")), part.get("status")
    failed = (
        spellings.is_true(flag)
        or status in ("error", "failed")
        or kind in ("error-text", "error-json", "execution-denied")
        or (bool(error) and str(error).lower() != "false")
        or ("response" in part and bool(mapping(output).get("error")))
    )
    why = mapping(error).get("message", error) if isinstance(error, str | Mapping) and failed else None
    text = "\n".join(dict.fromkeys(filter(None, map(text_of, (output, why)))))
    return Result(_first(part, _IDS), text, False if failed else None)


def _first(part: Part, names: tuple[str, ...]) -> Any:
    return next((part[name] for name in names if part.get(name) is not None), None)
