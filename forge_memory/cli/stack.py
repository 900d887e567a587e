"""up, down, status and env."""

import shlex

import click

from forge_memory._settings import Settings
from forge_memory.cli.options import json_option
from forge_memory.cli.output import notice, print_json, print_table, show


@click.command()
@click.option("--no-graph", is_flag=True, help="Leave Neo4j out. A run does not need it.")
def up(no_graph: bool) -> None:
    """Fetch and start the local Postgres and Neo4j."""
    from forge_memory.stack import local
    from forge_memory.stack.model import model_folder

    settings = Settings.from_environment()
    local.postgres_url(settings)
    if settings.postgres_url is None:
        if settings.embedder is None:
            model_folder(settings)
        if not no_graph:
            local.neo4j_url(settings)
    for service in local.status(settings):
        state = _state(service.running, service.installed, service.managed)
        notice(f"{service.name}: {state} {service.address or ''}")


@click.command()
def down() -> None:
    """Stop the local servers. Their data and ports stay."""
    from forge_memory.stack import local

    stopped = local.down(Settings.from_environment())
    notice(f"Stopped {' and '.join(stopped)}." if stopped else "No local server was running.")


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show which servers are running. Starts nothing."""
    from forge_memory.stack import local

    services = local.status(Settings.from_environment())
    if as_json:
        print_json(services)
        return
    rows = [
        (
            each.name,
            _state(each.running, each.installed, each.managed),
            each.address,
            "local" if each.managed else "yours",
        )
        for each in services
    ]
    print_table(("Server", "State", "Address", "Kind"), rows)


@click.command()
@click.option("--skill", help="Print only the credential of this skill's role: all that a harness needs.")
@json_option
def env(skill: str | None, as_json: bool) -> None:
    """Print the servers' URLs as settings, for `eval "$(forge-memory env)"`."""
    from forge_memory.postgres.skills import skill_url
    from forge_memory.stack import local

    settings = Settings.from_environment()
    postgres = local.postgres_url(settings)
    urls = {"FORGE_MEMORY_POSTGRES_URL": skill_url(postgres, skill) if skill else postgres}
    if not skill and (settings.neo4j_url or settings.postgres_url is None):
        urls["FORGE_MEMORY_NEO4J_URL"] = local.neo4j_url(settings)
    show(urls, as_json, "\n".join(f"export {name}={shlex.quote(url)}" for name, url in urls.items()))


def _state(running: bool, installed: bool, managed: bool) -> str:
    if running:
        return "running"
    return "unreachable" if not managed else "stopped" if installed else "not installed"


COMMANDS = (up, down, status, env)
