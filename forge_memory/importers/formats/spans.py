"""OpenTelemetry spans, as OTLP, Tempo, Jaeger and the SDK's console exporter write them in JSON."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from forge_memory.importers import spellings
from forge_memory.importers.formats import common
from forge_memory.importers.formats.place import mapping, mappings

_NUMBERED = re.compile(r"gen_ai\.(prompt|completion)\.(\d{1,6})\.(?:tool_calls\.(\d{1,6})\.)?(\w+)")


@dataclass(frozen=True, kw_only=True)
class Span:
    trace: str
    id: str
    start: datetime | None
    attributes: Mapping[str, Any]
    events: list[tuple[object, Mapping[str, Any]]]
    error: str | None
    """None unless its status is an error."""

    def event(self, name: str) -> Mapping[str, Any]:
        return next((attributes for each, attributes in self.events if each == name), {})

    def messages(self, side: str) -> list[Mapping[str, Any]]:
        """What the model was given ("input") or gave ("output"), by any of the conventions."""
        if current := mappings(common.parsed(self.attributes.get(f"gen_ai.{side}.messages"))):
            return current
        if numbered := self._numbered("prompt" if side == "input" else "completion"):
            return numbered
        if side == "output":
            answer = mapping(common.parsed(self.attributes.get("gcp.vertex.agent.llm_response")))
            said = {"content": common.parsed(self.event("gen_ai.choice").get("message"))}
            return [mapping(answer.get("content")) or said]
        request = mapping(common.parsed(self.attributes.get("gcp.vertex.agent.llm_request")))
        return mappings(request.get("contents")) or [
            {"role": "user", "content": common.parsed(attributes.get("content"))}
            for name, attributes in self.events
            if name == "gen_ai.user.message"
        ]

    def _numbered(self, side: str) -> list[Mapping[str, Any]]:
        said: dict[int, dict[str, Any]] = defaultdict(dict)
        called: dict[int, dict[int, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
        for key, value in self.attributes.items():
            if (found := _NUMBERED.fullmatch(key)) and found[1] == side:
                message = said[int(found[2])]
                (called[int(found[2])][int(found[3])] if found[3] else message)[found[4]] = value
        return [said[at] | {"tool_calls": [c for _, c in sorted(called[at].items())]} for at in sorted(said)]


def written_in(record: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """Each span as it is written."""
    for batch in mappings(record.get("resourceSpans") or record.get("batches")):
        for scope in mappings(batch.get("scopeSpans") or batch.get("instrumentationLibrarySpans")):
            yield from mappings(scope.get("spans"))
    for trace in mappings(record.get("data")) or [record]:
        yield from mappings(trace.get("spans")) if "traceID" in trace else ()
    if "span_id" in mapping(record.get("context")) or "spanId" in record:
        yield record


def span_of(written: Mapping[str, Any]) -> Span:
    context, status = mapping(written.get("context")), mapping(written.get("status"))
    attributes = _attributes(written.get("attributes", written.get("tags")))
    code = status.get("code", status.get("status_code", attributes.get("otel.status_code")))
    failed = (
        spellings.keyword(code) in ("2", "2.0", "error", "status_code_error")
        or attributes.get("error") is True
    )
    why = status.get("message") or status.get("description") or attributes.get("otel.status_description")
    events = [
        (each.get("name"), _attributes(each.get("attributes"))) for each in mappings(written.get("events"))
    ]
    logged = (_attributes(each.get("fields")) for each in mappings(written.get("logs")))
    return Span(
        trace=str(written.get("traceId") or written.get("traceID") or context.get("trace_id")),
        id=str(written.get("spanId") or written.get("spanID") or context.get("span_id")),
        start=spellings.moment(_start(written), "A span's start"),
        attributes=attributes,
        events=events + [(each.get("event"), each) for each in logged],
        error=common.text_of(why) if failed or attributes.get("error.type") else None,
    )


def _start(written: Mapping[str, Any]) -> object:
    for name, per_second in (("startTimeUnixNano", 1e9), ("startTime", 1e6)):
        if name in written and (number := spellings.number(written[name], name)):
            return number / per_second
    return written.get("start_time")


def _attributes(given: object) -> Mapping[str, Any]:
    return mapping(given) or {str(each.get("key")): _value(each.get("value")) for each in mappings(given)}


def _value(given: object) -> Any:
    """OTLP wraps each value in the name of its type."""
    if not isinstance(given, Mapping):
        return given
    kind, value = next(iter(given.items()), ("", None))
    if kind == "arrayValue":
        return list(map(_value, mappings(mapping(value).get("values"))))
    if kind == "kvlistValue":
        return _attributes(mapping(value).get("values"))
    return common.parsed(value) if kind == "intValue" else value
