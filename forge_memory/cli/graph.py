"""cypher."""

import json
import os
from typing import NoReturn

import click

from forge_memory.cli.options import json_option, open_skill, skill_names
from forge_memory.cli.output import notice, print_json, print_table
from forge_memory.core.errors import ForgeMemoryError, InvalidInputError, NotFoundError
from forge_memory.core.names import skill_name
from forge_memory.core.settings import Settings


@click.command()
@click.argument("query", required=False)
@click.option(
    "--skill",
    envvar="FORGE_MEMORY_SKILL",
    show_envvar=True,
    help="Bring only this skill up to date, and set $skill to its name. The query still sees every skill.",
)
@json_option
def cypher(query: str | None, skill: str | None, as_json: bool) -> None:
    """Run a read-only Cypher query on the graph. With no query, open Neo4j's own shell."""
    from forge_memory.graph.connection import graph_session
    from forge_memory.graph.query import read_rows

    if query is None and as_json:
        raise InvalidInputError("--json needs a query. Without one, `cypher` opens a shell.")
    if query is not None and not query.strip():
        raise InvalidInputError("The query is empty. Leave it out to open a shell.")
    settings = Settings.from_environment()
    name = None if skill is None else skill_name(skill)
    # Opened first, so that an unreachable Neo4j is one error and not a warning for each skill.
    with graph_session(settings, read_only=True) as session:
        _bring_up_to_date(settings, name)
        answer = None if query is None else read_rows(session, query, {"skill": name} if name else {})
    if answer is None:
        _open_shell(settings, name)
    columns, rows = answer
    if as_json:
        print_json(rows)
    elif columns:
        print_table(columns, [[_cell(row[column]) for column in columns] for row in rows])


def _bring_up_to_date(settings: Settings, only: str | None) -> None:
    from forge_memory.graph.sync import sync

    try:
        names = [only] if only else skill_names()
    except ForgeMemoryError as error:
        notice(f"Warning: The graph may be out of date. {error}")
        return
    for name in names:
        try:
            sync(open_skill(name).database, settings)
        except NotFoundError:
            if only:
                raise
        except ForgeMemoryError as error:
            notice(f"Warning: The graph of {name!r} may be out of date. {error}")


def _open_shell(settings: Settings, skill: str | None) -> NoReturn:
    from forge_memory.stack.local import neo4j_url
    from forge_memory.stack.shell import cypher_shell

    command, credentials = cypher_shell(settings, neo4j_url(settings))
    command += ["--access-mode", "read", *(["--param", f"{{skill: '{skill}'}}"] if skill else [])]
    # The shell takes this process's place, so that Ctrl-C and the exit status are its own.
    os.execvpe(command[0], command, os.environ | credentials)


def _cell(value: object) -> object:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list | dict) else value
