"""Traces that follow OpenTelemetry's conventions for generative AI. A trace is one request."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from forge_memory.importers.formats import calls, common, messages, spans, tools
from forge_memory.importers.formats.place import RecordPlace, mapping
from forge_memory.importers.formats.requests import Session, is_random
from forge_memory.importers.formats.spans import Span

NAME = "opentelemetry"
MOST_OPEN_TRACES = 500
"""Exporters mix the spans of traces, and none marks its end. Past this many, the oldest counts as whole."""
_TOOL = "gen_ai.tool.name"
_ARGUMENTS = ("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "tool_arguments")
_RESULTS = ("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "tool_response")


def recognises(record: Mapping[str, Any]) -> bool:
    return any(spans.written_in(record))


@dataclass
class _Trace:
    conversation: str = ""
    request: tuple[float, str] = (math.inf, "")
    asked_for: dict[str, tuple[float, calls.Call]] = field(default_factory=dict)
    """By id, the calls in the model's messages."""
    results: dict[str, calls.Result] = field(default_factory=dict)
    executed: dict[str, tuple[float, calls.Call, calls.Result]] = field(default_factory=dict)
    """By the span's id."""


class Reader:
    def __init__(self, place: RecordPlace) -> None:
        self._place = place
        self._traces: dict[str, _Trace] = {}

    def read(self, record: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        for written in spans.written_in(record):
            with self._place.apart("A span"):
                self._note(spans.span_of(written))
            if len(self._traces) > MOST_OPEN_TRACES:
                yield from self._attempts(next(iter(self._traces)))

    def end(self) -> Iterator[dict[str, Any]]:
        for id in list(self._traces):
            yield from self._attempts(id)

    def _note(self, span: Span) -> None:
        named = span.attributes
        is_tool = named.get("gen_ai.operation.name") in (None, "execute_tool") and calls.name_of(
            named.get(_TOOL)
        )
        if not is_tool:
            kinds = (named.get(name) for name in ("openinference.span.kind", "traceloop.span.kind"))
            is_other = "tool" in map(str.lower, map(str, kinds)) or "ai.toolCall.name" in named
            is_nameless = named.get("gen_ai.operation.name") == "execute_tool"
            self._place.unread[f"a tool's span with no {_TOOL}"] += is_other or is_nameless
        if not any(name.startswith("gen_ai.") for name in named):
            return
        trace = self._traces.setdefault(span.trace, _Trace())
        trace.conversation = trace.conversation or common.text_of(named.get("gen_ai.conversation.id"))
        at = span.start.timestamp() if span.start else 0.0
        if is_tool:
            trace.executed[span.id] = at, *_execution(span)
        else:
            self._note_messages(span, trace, at)

    def _note_messages(self, span: Span, trace: _Trace, at: float) -> None:
        given = span.messages("input")
        # What came before the user's last words belongs to earlier traces.
        last = max((n for n, message in enumerate(given) if messages.words_in(message).strip()), default=None)
        if last is not None:
            trace.request = min(trace.request, (at, messages.words_in(given[last])))
        for message in (*given[last or 0 :], *span.messages("output")):
            for each in calls.found_in(message, self._place):
                key = str(each.id) if each.id else repr(each[1:])
                if isinstance(each, calls.Result):
                    trace.results[key] = each
                elif at < trace.asked_for.get(key, (math.inf,))[0]:
                    trace.asked_for[key] = at, each

    def _attempts(self, id: str) -> Iterator[dict[str, Any]]:
        trace = self._traces.pop(id)
        session = Session(self._place, NAME, trace.conversation or id)
        thread = session.thread(id)
        thread.ask(trace.request[1])
        seen: Counter[str] = Counter()
        for at, where, call, result in sorted(_merged(trace), key=lambda each: each[0]):
            # Not by its position: a trace may come in parts, and each begins at the first.
            name = str(call.id) if is_random(call.id) else where
            seen[name] += 1
            step, key = tools.step_of(call.name, call.arguments), f"{id} {name} {seen[name]}"
            thread.now = at or None
            thread.call(key, step, "")
            thread.answer(key, tools.outcome_of(step, result.output, result.ok) if result else {})
        return session.end()


def _execution(span: Span) -> tuple[calls.Call, calls.Result]:
    named = span.attributes
    id = named.get("gen_ai.tool.call.id")
    arguments = next(
        filter(None, map(named.get, _ARGUMENTS)), span.event("gen_ai.tool.message").get("content")
    )
    output = next(filter(None, map(named.get, _RESULTS)), span.event("gen_ai.choice").get("message"))
    answer = mapping(common.parsed(output))
    # An MCP tool's answer is wrapped.
    text = common.text_of(answer["content"] if isinstance(answer.get("content"), list) else output)
    why = span.error or common.text_of(span.event("exception").get("exception.message"))
    failed = (
        span.error is not None or answer.get("isError") is True or named.get("gen_ai.tool.status") == "error"
    )
    result = (
        calls.Result(id, "\n".join(dict.fromkeys(filter(None, (text, why)))), False)
        if failed
        else calls.Result(id, text)
    )
    return calls.Call(id, calls.name_of(named[_TOOL]), arguments), result


def _merged(trace: _Trace) -> Iterator[tuple[float, str, calls.Call, calls.Result | None]]:
    """A tool's span may lack the arguments and the result, which the model's messages then supply."""
    asked_for = dict(sorted(trace.asked_for.items(), key=lambda each: each[1][0]))
    for span, (at, call, result) in sorted(trace.executed.items(), key=lambda each: each[1][0]):
        alike = (
            key
            for key, (_, each) in asked_for.items()
            if each.name == call.name and not (each.id and call.id)
        )
        key = str(call.id) if str(call.id) in asked_for else next(alike, "")
        arguments = asked_for.pop(key)[1].arguments if key in asked_for else None
        told = trace.results.get(key, result)
        yield (
            at,
            span,
            call._replace(arguments=call.arguments or arguments),
            result._replace(
                output=result.output or told.output, ok=told.ok if result.ok is None else result.ok
            ),
        )
    for key, (at, call) in asked_for.items():
        yield at, key, call, trace.results.get(key)
