"""Write the generated reference pages. Run it after changing a docstring, flag, route or tool."""

import ast
import asyncio
import dataclasses
import importlib
import inspect
import itertools
import json
import re
import textwrap
import typing
from pathlib import Path
from unittest import mock

import click

from forge_memory import ForgeMemoryError
from forge_memory.cli.main import cli
from forge_memory.server.app import create_app
from forge_memory.server.mcp.tools import mcp_server

FOLDER = Path(__file__).with_name("reference")
MODULES = ("", ".gemma_forge", ".integrations.langgraph", ".integrations.pydantic_ai")
FIRST = ("Memory", "Run", "Item", "Attempt", "Facts", "AsyncMemory")
SECTIONS = {"Args": "Arguments", "Returns": "Returns", "Yields": "Yields", "Raises": "Raises"}


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([" ".join(str(cell).split()).replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells) if len(lines) > 2 else ""


# Python


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("forge_memory")


def exported():
    """Each public class or function, with the module to import it from."""
    for module in (importlib.import_module(f"forge_memory{each}") for each in MODULES):
        names = sorted(module.__all__, key=lambda name: FIRST.index(name) if name in FIRST else len(FIRST))
        yield from ((getattr(module, name), module.__name__) for name in names)


def is_error(thing):
    return inspect.isclass(thing) and issubclass(thing, ForgeMemoryError)


def methods(kind):
    """Those of a record are for the product's own use, and those of AsyncMemory are Memory's."""
    if not inspect.isclass(kind) or dataclasses.is_dataclass(kind) or kind.__name__ == "AsyncMemory":
        return []
    members = (each for owner in filter(is_ours, kind.__mro__) for each in vars(owner).items())
    return [value for name, value in members if inspect.isfunction(value) and not name.startswith("_")]


def is_constructed(kind):
    """Whether programs call the class. They get the others from a method."""
    return inspect.isclass(kind) and "Args" in sections(kind)[1]


def sections(thing):
    """A Google-style docstring, as its prose and its sections."""
    prose, *rest = re.split(rf"^({'|'.join(SECTIONS)}):$", inspect.getdoc(thing) or "", flags=re.MULTILINE)
    return prose.strip(), {
        name: textwrap.dedent(text).strip() for name, text in zip(rest[::2], rest[1::2], strict=True)
    }


def entries(section):
    return re.findall(r"^(\S[^:]*): (.*(?:\n .*)*)", section, re.MULTILINE)


def source_of(thing):
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def summary(thing):
    """From the source, as Python makes up a docstring for a dataclass and inherits one for a method."""
    return ast.get_docstring(source_of(thing))


def signature(name, function):
    """As it is written in the source, which reads the same in every version of Python."""
    node = source_of(function)
    arguments = re.sub(r"^self(, )?", "", ast.unparse(node.args)).replace("=", " = ")
    result = f" -> {ast.unparse(node.returns)}" if node.returns and node.name != "__init__" else ""
    return f"`{name}({arguments}){result}`".replace("'", '"').replace("builtins.", "")


def documentation(thing):
    prose, parts = sections(thing)
    yield prose
    for name, text in parts.items():
        if name in ("Args", "Raises"):
            listed = (f"- `{term}`: {' '.join(said.split())}" for term, said in entries(text))
            yield "\n".join([f"{SECTIONS[name]}:\n", *listed])
        else:
            yield f"{SECTIONS[name]}: {' '.join(text.split())}"


def fields(record):
    for node, after in itertools.pairwise([*source_of(record).body, None]):
        if isinstance(node, ast.AnnAssign) and not node.target.id.startswith("_"):
            said = after.value.value if isinstance(after, ast.Expr) else ""
            yield f"`{node.target.id}`", f"`{ast.unparse(node.annotation)}`".replace("'", ""), said


def records_in(annotation):
    if dataclasses.is_dataclass(annotation) and is_ours(annotation):
        yield annotation
    for each in typing.get_args(annotation):
        yield from records_in(each)


def python():
    yield "# Python"
    yield "See also [Errors](errors.md) and [Limits](limits.md). A time with no zone is UTC."
    public = {thing: module for thing, module in exported() if not is_error(thing)}
    waiting = sorted(public, key=dataclasses.is_dataclass)
    for thing in waiting:
        name = thing.__name__
        yield f"## {name}"
        if thing in public:
            yield f"`from {public[thing]} import {name}`"
        is_record = dataclasses.is_dataclass(thing)
        if inspect.isfunction(thing) or (is_constructed(thing) and not is_record):
            yield signature(name, thing if inspect.isfunction(thing) else thing.__init__)
        if summary(thing):
            yield from documentation(thing)
        if is_record:
            yield table(["Field", "Type", "Meaning"], fields(thing))
        for method in methods(thing):
            yield f"### {name}.{method.__name__}"
            yield signature(method.__name__, method)
            yield from documentation(method) if summary(method) else ()
        reached = [each.type for each in dataclasses.fields(thing)] if is_record else []
        reached += [method.__annotations__.get("return") for method in methods(thing)]
        found = dict.fromkeys(record for each in reached for record in records_in(each))
        waiting += [record for record in found if record not in waiting]


def errors():
    yield "# Errors"
    yield "Import them from `forge_memory`. Each message names the cause, and says what to do next."
    kinds = sorted((each for each, _ in exported() if is_error(each)), key=lambda each: len(each.__mro__))
    rows = [
        (
            f"`{kind.__name__}`",
            ", ".join(f"`{base.__name__}`" for base in kind.__bases__),
            inspect.getdoc(kind),
        )
        for kind in kinds
    ]
    yield table(["Error", "Is a", "Meaning"], rows)
    yield "A command prints the message and exits with 1. [REST](rest.md#errors) has its own form."


# Commands


def commands():
    yield "# Commands"
    yield (
        "Flags follow the command. `--skill` may be left out where there is only one skill. Data goes to "
        "stdout and notices to stderr. The exit code is 1 for an error and 2 for wrong usage; "
        "[`verify` and `repair`](../operate/health.md#verify) also use 3."
    )
    summaries = (
        (f"[`{name}`](#{name})", each.get_short_help_str(200)) for name, each in cli.commands.items()
    )
    yield table(["Command", "Does"], summaries)
    for name, each in cli.commands.items():
        yield from command([name], each)


def command(words, found):
    context = click.Context(found)
    yield f"{'#' * (len(words) + 1)} {' '.join(words)}"
    if not isinstance(found, click.Group):
        yield f"`forge-memory {' '.join([*words, *found.collect_usage_pieces(context)])}`"
    yield inspect.cleandoc(found.help).replace("\b\n", "")
    flags = (each.get_help_record(context) for each in found.params if isinstance(each, click.Option))
    yield table(["Flag", "Meaning"], ((f"`{flag}`", said) for flag, said in filter(None, flags)))
    for word, below in getattr(found, "commands", {}).items():
        yield from command([*words, word], below)


# REST and MCP


def type_of(schema, linked=True):
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return f"[{name}](#{name.lower()})" if linked else "object"
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(dict.fromkeys(type_of(each, linked) for each in options))
    if "enum" in schema:
        return " or ".join(f"`{each}`" for each in schema["enum"])
    if "items" in schema:
        inner = type_of(schema["items"], linked)
        return f"list of ({inner})" if " or " in inner else f"list of {inner}"
    return schema.get("format") or schema.get("type", "any")


def properties(schema, linked=True):
    def note(name, each):
        if name in schema.get("required", ()):
            return "Required."
        return "" if each.get("default") in (None, "", []) else f"Default `{json.dumps(each['default'])}`."

    rows = [
        (f"`{name}`", type_of(each, linked), f"{each.get('description', '')} {note(name, each)}")
        for name, each in schema.get("properties", {}).items()
    ]
    return table(["Field", "Type", "Notes"], rows)


REST = """\
[The server](../operate/server.md) also gives this description as `/openapi.json`. Send JSON, with
`Authorization: Bearer TOKEN`. Fields mean what they do [in Python](python.md). Ids may hold any text, so
they go in the body or the query. Create a skill with `PUT /v1/skills/{skill}` before using it.

```sh
curl http://127.0.0.1:8765/v1/skills/stig/attempts -H "Authorization: Bearer $TOKEN" --json '{
  "run": "nightly", "item": {"id": "disk", "title": "Free disk space"},
  "actions": ["docker system prune -f"], "passed": true}'
```

Routes outside `/v1`, other than `/mcp`, `/metrics` and `/openapi.json`, are the web page's and may change.

## Errors

An error is `{"error": KIND, "message": TEXT}`.

| Kind | Status | Raised in Python as |
|---|---|---|
| `invalid_input` | 400, 405, 413, 422 | `InvalidInputError` |
| `access` | 401, 403 | `AccessError` |
| `not_found` | 404 | `NotFoundError` |
| `conflict`, `version` | 409 | `ConflictError`, `VersionError` |
| `unavailable` | 429, 503 | `UnavailableError` |
| `internal` | 500 | `ForgeMemoryError` |"""


def rest():
    # The real service would start Postgres, and the description does not depend on it.
    with mock.patch("forge_memory.server.app.Service", lambda config: mock.Mock(config=config)):
        document = create_app().openapi()
    yield from ("# REST", REST, "## Routes")
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            yield f"### {method.upper()} {path}"
            yield operation.get("description") or f"{operation['summary'].capitalize()}."
            yield "\n".join(route(operation))
    yield "## Objects"
    for name, schema in document["components"]["schemas"].items():
        yield from (f"### {name}", schema.get("description", ""), properties(schema))


def route(operation):
    query = [each for each in operation.get("parameters", ()) if each["in"] == "query"]
    if query:
        yield "- Query: " + ", ".join(f"`{each['name']}`{' (required)' * each['required']}" for each in query)
    for media, content in operation.get("requestBody", {}).get("content", {}).items():
        yield f"- Body: {type_of(content['schema']) if media == 'application/json' else f'`{media}`'}"
    for status, response in operation["responses"].items():
        if status.startswith("2"):
            answers = [type_of(content["schema"]) for content in response.get("content", {}).values()]
            yield f"- Answer: {', '.join([status, *answers])}"


def mcp():
    yield "# MCP tools"
    yield "These are the descriptions that a model sees. See also [the set-up](../how-to/mcp.md)."
    for tool in asyncio.run(mcp_server(lambda _: None, gate=True).list_tools()):
        yield from (
            f"## {tool.name}",
            inspect.cleandoc(tool.description),
            properties(tool.input_schema, False),
        )


WRITERS = (python, commands, rest, mcp, errors)


def page(writer):
    parts = ["<!-- Written by docs/generate.py. Do not edit. -->", *filter(None, writer())]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    for each in WRITERS:
        (FOLDER / f"{each.__name__}.md").write_text(page(each), encoding="utf-8")
