"""up, down, status, env and bundle."""

import shlex
from pathlib import Path

import click

from forge_memory.cli.options import json_option
from forge_memory.cli.output import notice, show, show_table
from forge_memory.core.settings import Settings


@click.command()
@click.option("--no-graph", is_flag=True, help="Leave Neo4j out. A run does not need it.")
@click.option(
    "--from",
    "source",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Install from this bundle, with no network.",
)
def up(no_graph: bool, source: Path | None) -> None:
    """Fetch and start the local Postgres and Neo4j."""
    from forge_memory.stack import local
    from forge_memory.stack.models.downloads import RERANKER, model_folder

    settings = Settings.from_environment()
    if source is not None:
        from forge_memory.stack.bundle import install_bundle

        no_graph = not install_bundle(source, settings.home, graph=not no_graph)
    if settings.rerank:
        RERANKER.fetch(settings.home)
    if settings.postgres_url is None:
        if settings.embedder is None:
            model_folder(settings)
        local.postgres_url(settings)
        if not no_graph:
            local.neo4j_url(settings)
    for service in local.status(settings):
        notice(f"{service.name}: {service.state} {service.address or ''}")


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
    rows = [(each.name, each.state, each.address, "local" if each.managed else "yours") for each in services]
    show_table(services, as_json, ("Server", "State", "Address", "Kind"), rows)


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


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--no-graph", is_flag=True, help="Leave out Java, Neo4j and its shell.")
@click.option(
    "--platform",
    type=click.Choice(("linux-64", "linux-aarch64", "osx-64", "osx-arm64")),
    help="That of the machine that will install it. By default, this machine's.",
)
@json_option
def bundle(file: Path | None, no_graph: bool, platform: str | None, as_json: bool) -> None:
    """Write the servers and the model into one file, for `up --from` on a machine with no network."""
    from forge_memory.stack.bundle import this_platform, write_bundle

    platform = platform or this_platform()
    file = file or Path(f"forge-memory-{platform}.bundle")
    settings = Settings.from_environment()
    written = write_bundle(file, settings.home, platform, graph=not no_graph, reranker=settings.rerank)
    # The line that `sha256sum --check` reads.
    show(written, as_json, f"{written.sha256}  {written.file}")
    notice(f"Wrote {written.size / 1e6:,.0f} MB. Install it with `forge-memory up --from FILE`.")
    if not no_graph:
        notice("It holds Neo4j Community, under the GPL-3.0. Read its NOTICE.txt before you pass it on.")
