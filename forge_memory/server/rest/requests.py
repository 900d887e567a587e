"""A route for each request, with its documentation, made from the request's own class."""

import inspect
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, get_args, get_origin

import fastapi
from pydantic import BaseModel, ConfigDict, Field, SkipValidation, TypeAdapter, create_model
from pydantic.alias_generators import to_snake

from forge_memory.client.backends.base import call
from forge_memory.core import inputs
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.values import Value
from forge_memory.engine.requests.base import (
    REQUESTS,
    RUN_STARTED_HEADER,
    WRITTEN_AT_HEADER,
    Created,
    Request,
)
from forge_memory.engine.requests.facts import FactsHandle, OnFacts
from forge_memory.engine.requests.runs import OnItem, Started
from forge_memory.server.access import Opener
from forge_memory.server.rest.routing import DOCUMENTED, SKILL

_models: dict[type[Value], type[BaseModel]] = {}


def add_routes(app: fastapi.FastAPI) -> None:
    # Each request is matched against the routes in order, and against those of an included router twice.
    for kind in sorted(REQUESTS, key=lambda kind: kind.__module__ != OnItem.__module__):
        (method, path), answer = kind.route, kind.answer_type()
        answer = Created if answer is Started else answer
        for_whom = "" if kind.needs.role == "proposer" else f" For {kind.needs.role}s."
        app.add_api_route(
            SKILL + path,
            _endpoint(kind, answer),
            methods=[method],
            name=to_snake(kind.__name__),
            description=f"{kind.__doc__}{for_whom}",
            tags=[kind.__module__.rpartition(".")[2]],
            response_model=answer,
            status_code=204 if answer is None else 200,
            **DOCUMENTED,
        )


def _endpoint(kind: type[Request[Any]], answer: Any) -> Any:
    is_on_facts, as_json = issubclass(kind, OnFacts), TypeAdapter(answer).dump_json

    def endpoint(opener: Opener, http: fastapi.Request, body: BaseModel | None = None, **query: Any) -> Any:
        memory = opener()
        context: dict[str, object] = {"written_at": _written_at(http)}
        if is_on_facts:
            context["handle"] = FactsHandle.of({name: query.pop(name) for name in FactsHandle.arguments})
        if issubclass(kind, OnItem):
            context["is_in_started_run"] = http.headers.get(RUN_STARTED_HEADER) == "true"
        found = call(memory.backend, kind, query if body is None else dict(body), **context)
        # FastAPI would hand the answer to yet another thread, to check it against its own type.
        if answer is None:
            return fastapi.Response(status_code=204)
        return fastapi.Response(as_json(found), media_type="application/json")

    parameters = [_parameter("opener", Opener), _parameter("http", fastapi.Request)]
    parameters += _in_the_query(FactsHandle) if is_on_facts else []
    parameters += _in_the_query(kind) if kind.route[0] == "GET" else [_parameter("body", _model(kind))]
    vars(endpoint)["__signature__"] = inspect.Signature(parameters)
    return endpoint


def _parameter(name: str, annotation: Any, default: object = inspect.Parameter.empty) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def _in_the_query(value: type[Value]) -> list[inspect.Parameter]:
    return [
        _parameter(name, kind.schema, fastapi.Query(default, description=about, **kind.limits))
        for name, (kind, default, about, _) in value.arguments.items()
    ]


def _model(value: type[Value]) -> type[BaseModel]:
    """It documents the fields. The request checks them, so that every way in gives the same error."""
    if value in _models:
        return _models[value]
    fields: dict[str, Any] = {}
    for name, (kind, default, about, _) in value.arguments.items():
        documented = Annotated[_with_models(kind.schema), Field(**kind.limits), SkipValidation]  # type: ignore[valid-type]
        fields[name] = documented, Field(default, description=about)
    name, config = f"{value.__name__}Body", ConfigDict(extra="forbid")
    return _models.setdefault(value, create_model(name, __config__=config, **fields))


def _with_models(schema: Any) -> Any:
    if get_origin(schema) is list:
        return list[_with_models(get_args(schema)[0])]  # type: ignore[misc]
    return _model(schema) if inspect.isclass(schema) and issubclass(schema, Value) else schema


def _written_at(http: fastapi.Request) -> datetime | None:
    """When a replayed write was made. A time that cannot be read, or is in the future, counts as now."""
    with suppress(InvalidInputError):
        if at := inputs.moment(http.headers.get(WRITTEN_AT_HEADER), WRITTEN_AT_HEADER):
            return min(at, datetime.now(UTC))
    return None
