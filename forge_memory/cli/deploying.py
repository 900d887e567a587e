"""deploy and worker: dreams on a Prefect server."""

import contextlib
import re
from collections.abc import Iterator, Mapping

import click

from forge_memory.cli.options import json_option
from forge_memory.cli.output import notice, show
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.observing import logs
from forge_memory.core.settings import Settings

_ADVICE = "Check PREFECT_API_URL and PREFECT_API_AUTH_STRING."


def _plain_name(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    if name is not None and (not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", name, re.ASCII)):
        raise click.BadParameter("Use up to 100 letters, digits, '.', '-' and '_'.")
    return name


_pool_option = click.option(
    "--pool",
    default="forge-memory",
    show_default=True,
    callback=_plain_name,
    help="The work pool. Each Postgres database needs its own.",
)


@click.command()
@click.option("--cron", default="0 3 * * *", show_default=True, help="When every skill dreams.")
@click.option("--timezone", default="UTC", show_default=True, help="That of --cron.")
@_pool_option
@json_option
def deploy(cron: str, timezone: str, pool: str, as_json: bool) -> None:
    """Create or update the dream's deployments on the Prefect server at PREFECT_API_URL."""
    with _prefect({"PREFECT_LOGGING_LEVEL": "ERROR"}):
        from prefect import get_client

        from forge_memory.workers import deployments

        with get_client(sync_client=True) as client:
            deployments.deploy(client, pool, deployments.cron_schedule(cron, timezone))
    names = deployments.names(pool)
    show({"pool": pool, "deployments": names, "cron": cron, "timezone": timezone}, as_json, "\n".join(names))
    notice(f"Start one or more workers with `forge-memory worker --pool {pool}`.")


@click.command()
@_pool_option
@click.option("--limit", type=click.IntRange(1), default=2, show_default=True, help="Dreams at a time.")
@click.option(
    "--poll",
    type=click.FloatRange(0.5, 3600),
    default=10,
    show_default=True,
    help="Seconds between looks for ended runs and lost dreams.",
)
@click.option("--name", callback=_plain_name, help="The name that Prefect shows.")
def worker(pool: str, limit: int, poll: float, name: str | None) -> None:
    """Run deployed dreams, and ask for one whenever a run ends."""
    from forge_memory.postgres.skills import list_skills
    from forge_memory.stack.models.downloads import model_folder

    settings = Settings.from_environment()
    if settings.postgres_url is None:
        # A local stack of its own would have none of the pool's skills.
        raise InvalidInputError(
            "A worker needs FORGE_MEMORY_POSTGRES_URL, with the bootstrap credential. "
            'For the local stack, run `eval "$(forge-memory env)"` first.'
        )
    list_skills(settings.postgres_url)
    if settings.embedder is None:
        model_folder(settings)
    # A slot that comes free is filled at the next query, which Prefect makes every ten seconds.
    with _prefect({"PREFECT_WORKER_QUERY_SECONDS": str(min(poll, 2))}):
        from prefect import get_client

        from forge_memory.workers.deployments import Deployments
        from forge_memory.workers.worker import work

        with get_client(sync_client=True) as client:
            Deployments.find(client, pool)
        logs.configure("info")
        work(settings.postgres_url, pool, name=name, limit=limit, poll=poll)


@contextlib.contextmanager
def _prefect(defaults: Mapping[str, str]) -> Iterator[None]:
    from forge_memory.workers import setup

    setup.configure(Settings.from_environment().home / "prefect", defaults)
    import httpx
    from prefect.settings import get_current_settings

    if not get_current_settings().api.url:
        raise InvalidInputError("Set PREFECT_API_URL to a Prefect server, such as http://127.0.0.1:4200/api.")
    setup.reach(_ADVICE)
    try:
        yield
    except httpx.HTTPError as error:
        raise setup.unavailable(error, _ADVICE) from error
