"""The public interface, as lines. Run this file to write them to interface.txt, at a release.

A line `SUBJECT: ...` is a promise to callers, and may never go. A line `SUBJECT! ...` is a demand on them,
and a subject that is already there may never gain one.
"""

import asyncio
import dataclasses
import importlib
import inspect
import os
import re
import types
import typing
from pathlib import Path
from unittest import mock

import click

SNAPSHOT = Path(__file__).with_name("interface.txt")
MODULES = ("", ".gemma_forge", ".integrations.langgraph", ".integrations.pydantic_ai")
_SPECIAL = ("__enter__", "__exit__", "__aenter__", "__aexit__", "__aiter__", "__iter__", "__await__")
# Programs get the other classes from these.
_CONSTRUCTED = ("Memory", "AsyncMemory", "ForgeMemoryStore", "FactStore", "MemoryToolset")


def describe():
    return {*python(), *commands(), *routes(), *tools(), *settings()}


def breaks(old, new):
    """What a program written against the old lines would trip over in the new."""
    subjects = {_parts(line)[0] for line in old}
    gone = [f"gone: {line}" for line in old - new if _parts(line)[1] == ":"]
    added = [f"added: {line}" for line in new - old if _parts(line)[1] == "!" and _parts(line)[0] in subjects]
    return sorted(gone + added)


def _parts(line):
    return re.match(r"(.*?)([:!]) ", line).groups()


def python():
    from forge_memory.client import aio

    waiting, seen = [aio.AsyncRun, aio.AsyncItem, aio.AsyncAttempt, aio.AsyncFacts], set()
    for module in (importlib.import_module(f"forge_memory{each}") for each in MODULES):
        for name in module.__all__:
            yield f"module {module.__name__}: exports {name}"
            waiting.append(getattr(module, name))
    # The classes that these return are public too, wherever they are defined.
    while waiting:
        if (each := waiting.pop()) not in seen:
            seen.add(each)
            name = f"python {each.__name__}"
            if each.__module__.endswith("gemma_forge"):
                name = f"python gemma_forge.{each.__name__}"
            yield from (of_class if inspect.isclass(each) else of_function)(name, each, waiting)


def _is_ours(thing):
    return getattr(thing, "__module__", "").startswith("forge_memory")


def of_class(name, kind, reached):
    for base in kind.__mro__[1:]:
        if not base.__name__.startswith("_") and base.__name__ not in (
            "object",
            "Generic",
            "ABC",
            "Handle",
            "BaseMemory",
        ):
            yield f"{name}: is a {base.__name__}"
    if dataclasses.is_dataclass(kind):
        for field in dataclasses.fields(kind):
            yield f"{name}: has {field.name}"
            yield from _gives(f"{name}.{field.name}", field.type, reached)
            if field.default is field.default_factory is dataclasses.MISSING:
                yield f"{name}! needs {field.name}"
    elif kind.__name__ in _CONSTRUCTED:
        yield from of_function(f"{name}.__init__", kind.__init__, reached)
    for owner in filter(_is_ours, kind.__mro__):
        for attribute in re.findall(r"\bself\.([a-z]\w*)(?=[^=\n(]* = )", inspect.getsource(owner)):
            yield f"{name}: has {attribute}"
        for member, value in vars(owner).items():
            if not member.startswith("_"):
                yield f"{name}: has {member}"
            if inspect.isfunction(value) and (member in _SPECIAL or not member.startswith("_")):
                yield from of_function(f"{name}.{member}", getattr(kind, member), reached)


def of_function(name, function, reached):
    signature = inspect.signature(function)
    yield f"{name}: is {'awaited' if inspect.iscoroutinefunction(function) else 'called'}"
    yield from _gives(name, signature.return_annotation, reached)
    parameters = [each for each in signature.parameters.values() if each.name != "self"]
    for position, each in enumerate(parameters):
        if typing.get_origin(each.annotation) is typing.Unpack:
            for key in typing.get_args(each.annotation)[0].__annotations__:
                yield f"{name}: takes {key}="
        elif each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{name}: takes any {each.kind.description} argument"
        elif not name.endswith("exit__"):
            yield from _of_parameter(name, position, each)


def _of_parameter(name, position, parameter):
    if parameter.kind is not parameter.POSITIONAL_ONLY:
        yield f"{name}: takes {parameter.name}="
    if parameter.kind is not parameter.KEYWORD_ONLY:
        yield f"{name}: takes {parameter.name} at position {position}"
    if parameter.default is parameter.empty:
        yield f"{name}! needs {parameter.name}"
    elif isinstance(parameter.default, str | int | float | tuple | None):
        yield f"{name}: {parameter.name} defaults to {parameter.default!r}"
    for option in _options(parameter.annotation, []):
        yield f"{name}: {parameter.name} may be {option}"


def _gives(name, annotation, reached):
    yield f"{name}: gives a value"
    for option in _options(annotation, reached):
        yield f"{name}! may give {option}"


def _options(annotation, reached):
    """The members of a union, spelled alike in every version of Python."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation is inspect.Signature.empty:
        return []
    if origin in (typing.Union, types.UnionType):
        return sorted(option for each in arguments for option in _options(each, reached))
    if origin is typing.Literal:
        return sorted(map(repr, arguments))
    if origin is not None:
        inner = ", ".join(" | ".join(_options(each, reached)) for each in arguments)
        return [f"{origin.__name__}[{inner}]"]
    if isinstance(annotation, list):
        return [str([_options(each, reached) for each in annotation])]
    if inspect.isclass(annotation) and _is_ours(annotation):
        reached.append(annotation)
    name = getattr(annotation, "__forward_arg__", None) or getattr(annotation, "__name__", str(annotation))
    return name.replace("NoneType", "None").split(" | ")


def commands(command=None, name="command forge-memory"):
    from forge_memory.cli.main import cli

    command = command or cli
    yield f"{name}: exists"
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for each in command.params:
        about = each.to_info_dict()
        for flag in (
            [f"argument {arguments.index(each)}"] if each in arguments else each.opts + each.secondary_opts
        ):
            yield f"{name}: takes {flag}{' alone' if about.get('is_flag') else ''}"
            if each.multiple or each.nargs == -1:
                yield f"{name}: {flag} may be repeated"
            if each.required:
                yield f"{name}! needs {flag}"
            if isinstance(about["default"], str | int | float) and about["default"] is not False:
                yield f"{name}: {flag} defaults to {about['default']!r}"
            if each.envvar:
                yield f"{name}: {flag} may come from {each.envvar}"
            for choice in about["type"].get("choices", ()):
                yield f"{name}: {flag} may be {choice}"
    for word, below in getattr(command, "commands", {}).items():
        yield from commands(below, f"{name} {word}")


def routes():
    from forge_memory.server.app import create_app

    document = create_app().openapi()
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            name = f"route {method.upper()} {path}"
            yield f"{name}: exists"
            for each in operation.get("parameters", ()):
                yield from of_schema(
                    f"{name} {each['in']} {each['name']}", each["schema"], document, sent=True
                )
                if each.get("required"):
                    yield f"{name}! needs {each['name']}"
            body = operation.get("requestBody", {})
            if body.get("required"):
                yield f"{name}! needs a body"
            for media, content in body.get("content", {}).items():
                yield f"{name}: takes {media}"
                yield from of_schema(f"{name} body", content.get("schema", {}), document, sent=True)
            for status, response in operation["responses"].items():
                if status.startswith("2"):
                    yield f"{name}: answers {status}"
                    for content in response.get("content", {}).values():
                        yield from of_schema(f"{name} answer", content["schema"], document, sent=False)


def tools():
    from forge_memory.server.mcp.tools import mcp_server

    for tool in asyncio.run(mcp_server(lambda _: None, gate=True).list_tools()):
        yield from of_schema(f"tool {tool.name} input", tool.input_schema, tool.input_schema, sent=True)
        yield from of_schema(f"tool {tool.name} output", tool.output_schema, tool.output_schema, sent=False)


def of_schema(name, schema, document, *, sent, within=()):
    """A JSON schema, of what callers send or get. An answer's records go by their names."""
    if reference := schema.get("$ref"):
        part = document
        for step in reference.split("/")[1:]:
            part = part[step]
        if reference in within:
            return
        if sent:
            yield from of_schema(name, part, document, sent=sent, within=(*within, reference))
        else:
            title = re.sub(r"-Output$", "", step)
            yield f"{name}: is a {title}"
            yield from of_schema(
                f"{name.split()[0]} {title}", part, document, sent=sent, within=(*within, reference)
            )
        return
    below = [(name, each) for each in (*schema.get("anyOf", ()), *schema.get("oneOf", ()))]
    below += [(f"{name}.{key}", each) for key, each in schema.get("properties", {}).items()]
    below += [(f"{name}[]", schema.get(key)) for key in ("items", "additionalProperties")]
    yield f"{name}: exists"
    if "type" in schema:
        yield f"{name}{':' if sent else '!'} may be {schema['type']}"
    for key in schema.get("required", ()):
        yield f"{name}! needs {key}" if sent else f"{name}: always has {key}"
    if sent:
        yield from (f"{name}: may be {each!r}" for each in schema.get("enum", ()))
        if schema.get("default") is not None:
            yield f"{name}: defaults to {schema['default']!r}"
    for subject, each in below:
        if isinstance(each, dict):
            yield from of_schema(subject, each, document, sent=sent, within=within)


def settings():
    """The variables that are looked up when every URL is set."""
    from forge_memory.core import settings as _settings

    asked = set()

    class Environment(dict):
        def get(self, name, default=None):
            asked.add(name)
            return "http://127.0.0.1" if name.endswith("_URL") else default

    with mock.patch.object(os, "environ", Environment()):
        _settings.Settings.from_environment()
        _settings.llm_timeout()
    return [f"setting {name}: is read" for name in asked if name.startswith("FORGE_MEMORY_")]


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(describe())))
