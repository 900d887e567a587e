"""Read tool calls and plain text."""

import json
import re
from collections.abc import Iterator
from typing import Any

from dream.actions.effects import tool_only_reads
from dream.actions.operation import Operation, StepToken, Value
from dream.actions.sql import is_sql, literals, read_sql
from dream.model import PLACEHOLDER
from dream.patterns import regex

_CALL = regex(r"([^\s()]{1,200})\((.*)\)", re.DOTALL)
_JSON_SCALAR = regex(r'"((?:[^"\\]|\\.)*+)"(\s*:)?|-?\d[\d.eE+-]*')
_QUERY_ARGUMENT = regex(r"query|sql|statement|command", re.IGNORECASE)
_BRACKETED = regex(r"(\w+)\[(.*)\]", re.DOTALL)
_FILE_ARGUMENTS = ("file_path", "path", "file", "filename")
_EDITING_TOOL = regex(r"edit|write|replace|patch", re.IGNORECASE)


def call_text(tool: str, arguments: Any) -> str:
    return f"{tool}({json.dumps(arguments, sort_keys=True, ensure_ascii=False) if arguments else ''})"


def compact(step: str) -> str:
    """A call as `find(name="Ann")`, which takes fewer tokens than its JSON. Any other step stays as it is."""
    found = _CALL.fullmatch(step)
    try:
        arguments = json.loads(found[2]) if found else None
    except (ValueError, RecursionError):
        return step
    if not (found and isinstance(arguments, dict) and all(map(str.isidentifier, arguments))):
        return step
    only = next(iter(arguments.values())) if len(arguments) == 1 else None
    if isinstance(only, str) and is_sql(only) and only.isprintable():
        return f"{found[1]}: {only}"  # With no escapes, so that the query can be copied as it stands.
    pairs = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items())
    return f"{found[1]}({', '.join(pairs)})"


def read_call(text: str) -> tuple[Operation, ...] | None:
    """A call as `call_text` writes it."""
    if not (found := _CALL.fullmatch(text)):
        return None
    try:
        return (call_operation(found[1], json.loads(found[2] or "null"), text),)
    except (ValueError, RecursionError):
        return None


def call_operation(tool: str, arguments: Any, text: str) -> Operation:
    named = arguments if isinstance(arguments, dict) else {}
    # A file's content or a mail's subject may read like a query, and is not run.
    run = (value for key, value in named.items() if len(named) == 1 or _QUERY_ARGUMENT.search(key))
    queries = [each[0] for value in run if isinstance(value, str) and (each := read_sql(value))]
    # Some tools are several in one, and take the verb as an argument.
    verb = next((v for key in ("command", "action") if isinstance(v := named.get(key), str)), "")
    verb = verb if verb.isidentifier() else ""
    looks = tool_only_reads(tool) or tool_only_reads(verb)
    read_only = all(each.read_only for each in queries) if queries else looks
    edits = not read_only and _EDITING_TOOL.search(tool)
    return Operation(
        text=text,
        tokens=(StepToken(tool), *_tokens(arguments, verb)),
        program=tool,
        subcommand=queries[0].program if queries else verb,
        options=frozenset(named),
        outline=call_text(tool, dict.fromkeys(named, PLACEHOLDER)),
        values=tuple(each for each in _fields(text, len(tool)) if text[each.start : each.end] != verb),
        writes=tuple(str(named[key]) for key in _FILE_ARGUMENTS if edits and key in named),
        read_only=read_only,
        browses=read_only and bool(named.keys() & _FILE_ARGUMENTS),
        is_call=True,
    )


def read_plain(text: str) -> tuple[Operation, ...]:
    """Prose, another language, a cut script: one piece that is its own key, and is taken to act."""
    if found := _BRACKETED.fullmatch(text):
        tokens = (StepToken(found[1]), StepToken(found[2], True))
        return (
            Operation(text=text, tokens=tokens, program=found[1], values=(Value(*found.span(2), "field"),)),
        )
    words = text.split()
    return (Operation(text=text, tokens=(StepToken(" ".join(words)),), program="".join(words[:1])),)


def read_bracketed(text: str) -> tuple[Operation, ...] | None:
    """`Search[Oslo]`, as ReAct agents write. A shell would read it as a pattern for file names."""
    return read_plain(text) if _BRACKETED.fullmatch(text) else None


def _tokens(arguments: Any, verb: str) -> Iterator[StepToken]:
    stack = [arguments] if arguments else []
    while stack:
        each = stack.pop()
        if isinstance(each, StepToken):
            yield each
        elif isinstance(each, dict):
            stack += [
                StepToken("}"),
                *(x for key in sorted(each, reverse=True) for x in (each[key], StepToken(key))),
            ]
        elif isinstance(each, list):
            stack += [StepToken("]"), *reversed(each), StepToken("[")]
        elif isinstance(each, str) and (query := read_sql(each)):
            yield from query[0].tokens
        elif isinstance(each, str):
            yield StepToken(each, each != verb)
        elif each is None or isinstance(each, bool):
            yield StepToken(f"constant {each}")
        else:
            yield from (StepToken("number"), StepToken(str(each), True))


def _fields(text: str, start: int) -> Iterator[Value]:
    name = ""
    for found in _JSON_SCALAR.finditer(text, start):
        if found[2]:
            name = found[1]
        elif found[1] is None:
            yield Value(*found.span(), "number", name)
        elif is_sql(found[1].replace("\\n", " ")):
            yield from literals(text, *found.span(1))
        else:
            yield Value(*found.span(1), "field", name)
