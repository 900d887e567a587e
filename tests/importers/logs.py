"""Write small logs as coding agents do, and read any file without a database."""

import itertools
import json
import uuid
from contextlib import closing
from types import SimpleNamespace

from forge_memory.core.reading import files
from forge_memory.importers import attempts
from forge_memory.importers.formats import FORMATS, attempts_in
from forge_memory.importers.formats.place import RecordPlace

_numbers = itertools.count()


def read(path):
    records = list(files.records(path))
    values = [each.value for each in records if isinstance(getattr(each, "value", None), dict)]
    format = next(each for value in values for each in FORMATS if each.recognises(value))
    told = []
    place = RecordPlace(path, told.append)
    with closing(attempts.Occurrences()) as seen:
        drafts = [
            attempts.draft_of(files.object_in(each), {}, seen, judged_apart=True)
            for each in attempts_in(format, records, place)
        ]
    rows = [each.attempt for each in drafts]
    return SimpleNamespace(
        format=format.NAME,
        attempts=rows,
        outcomes=[each.outcome for each in drafts],
        titles=[row.item.title for row in rows],
        steps=[[(each.command or each.tool, each.ok, each.output) for each in row.actions] for row in rows],
        unread=dict(+place.unread),
        told=told,
    )


def line(role, content, **more):
    """Of a saved Claude Code session."""
    return {
        "type": role,
        "sessionId": "s1",
        "uuid": str(uuid.UUID(int=next(_numbers))),
        "cwd": "/gone/shop",
        "gitBranch": "main",
        "timestamp": "2026-03-01T10:00:00Z",
        "message": {"role": role, "content": content},
        **more,
    }


def used(given, output="", *, tool="Bash", failed=False, details=None, **more):
    """The two lines of a call and its result."""
    id = f"toolu_{next(_numbers):024}"
    call = {
        "type": "tool_use",
        "id": id,
        "name": tool,
        "input": {"command": given} if tool == "Bash" else given,
    }
    result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}
    return [line("assistant", [call], **more), line("user", [result], toolUseResult=details, **more)]


def streamed(lines, session):
    start = {"type": "system", "subtype": "init", "cwd": f"/gone/{session}"}
    kept = ("type", "message", "uuid", "parent_tool_use_id", "isSynthetic")
    rest = ({key: each[key] for key in kept if key in each} for each in lines)
    return [{**each, "session_id": session} for each in (start, *rest)]


def rollout(*items, id="c1"):
    git = {"branch": "main", "repository_url": "git@example.com:team/shop.git"}
    start = {"type": "session_meta", "payload": {"id": id, "cwd": "/gone/copy", "git": git}}
    kinds = ("event_msg" if each["type"] == "item_completed" else "response_item" for each in items)
    return [start, *({"type": kind, "payload": each} for kind, each in zip(kinds, items, strict=True))]


def typed(*texts):
    return {"type": "message", "role": "user", "content": [{"type": "input_text", "text": t} for t in texts]}


def called(name, arguments, output):
    """The two items of the Responses API."""
    id = f"call_{next(_numbers):024}"
    is_custom = isinstance(arguments, str)
    kind = "custom_tool_call" if is_custom else "function_call"
    given = {"input": arguments} if is_custom else {"arguments": json.dumps(arguments)}
    return [
        {"type": kind, "call_id": id, "name": name, **given},
        {"type": f"{kind}_output", "call_id": id, "output": output},
    ]
