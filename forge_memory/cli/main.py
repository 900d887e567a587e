"""The `forge-memory` command. Its modules import nothing heavy until a command runs."""

import atexit
import gc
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
    fact_upkeep,
    graph,
    health,
    hooks,
    importing,
    learn,
    lessons,
    listings,
    masking,
    migrating,
    playbook,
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


# In the order of the manual's reference.
for command in (
    learn.learn,
    demo.demo,
    stack.up,
    stack.down,
    stack.status,
    stack.env,
    stack.bundle,
    skills.skill,
    playbook.playbook,
    lessons.recall,
    lessons.search,
    lessons.why,
    lessons.teach,
    lessons.retire,
    lessons.forget,
    masking.mask,
    lessons.report,
    listings.lessons,
    listings.runs,
    listings.failures,
    listings.compare,
    listings.ask,
    dreams.dream,
    dreams.dreams,
    importing.import_,
    importing.verdicts,
    importing.export,
    migrating.migrate,
    fact_upkeep.facts,
    capture.capture,
    hooks.hooks,
    sharing.publish,
    sharing.withdraw,
    sharing.published,
    graph.cypher,
    server.serve,
    server.mcp,
    tokens.token,
    health.metrics,
    health.verify,
    health.repair,
    health.doctor,
    backups.backup,
    backups.restore,
    upgrading.upgrade,
    upgrading.reembed,
    spool.spool,
    deploying.deploy,
    deploying.worker,
):
    cli.add_command(command)


def main() -> None:
    # Most of a short command's objects are those of its imports, and none of them is garbage.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    warnings.showwarning = lambda message, *_, **__: notice(f"Warning: {message}")
    # A failure to connect is reported once, as an error, and not again by the pool's log.
    logging.getLogger("psycopg.pool").setLevel(logging.ERROR)
    try:
        logs.configure()
        cli(prog_name="forge-memory")
    except ForgeMemoryError as error:
        notice(f"Error: {error}")
        sys.exit(1)
