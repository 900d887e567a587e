"""The `forge-memory` command. Its modules import nothing heavy until a command runs."""

import logging
import sys
import warnings

import click

from forge_memory.cli import (
    backups,
    capture,
    demo,
    deploying,
    dreams,
    exporting,
    fact_upkeep,
    graph,
    health,
    hooks,
    importing,
    lessons,
    metrics,
    migrating,
    server,
    sharing,
    skills,
    spool,
    stack,
    tokens,
    upgrading,
)
from forge_memory.cli.output import notice
from forge_memory.core.errors import ForgeMemoryError
from forge_memory.core.observing import logs


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="forge-memory")
def cli() -> None:
    """Memory for agents: what was done, what the verifier said, and what worked."""


for command in (
    demo.demo,
    *stack.COMMANDS,
    skills.skill,
    *lessons.COMMANDS,
    *dreams.COMMANDS,
    *importing.COMMANDS,
    exporting.export,
    migrating.migrate,
    fact_upkeep.facts,
    capture.capture,
    hooks.hooks,
    *sharing.COMMANDS,
    graph.cypher,
    *server.COMMANDS,
    tokens.token,
    metrics.metrics,
    *health.COMMANDS,
    *backups.COMMANDS,
    *upgrading.COMMANDS,
    *spool.COMMANDS,
    *deploying.COMMANDS,
):
    cli.add_command(command)


def main() -> None:
    warnings.showwarning = lambda message, *_, **__: notice(f"Warning: {message}")
    # A failure to connect is reported once, as an error, and not again by the pool's log.
    logging.getLogger("psycopg.pool").setLevel(logging.ERROR)
    try:
        logs.configure()
        cli(prog_name="forge-memory")
    except ForgeMemoryError as error:
        notice(f"Error: {error}")
        sys.exit(1)
