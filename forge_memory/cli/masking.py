"""The command that masks what is already stored."""

import sys

import click

from forge_memory.cli.options import dry_run_option, json_option, open_skill, skill_option
from forge_memory.cli.output import notice, show

_GRAPH_BEHIND = 3


@click.command()
@skill_option
@dry_run_option
@json_option
def mask(skill: str | None, dry_run: bool, as_json: bool) -> None:
    """Mask the secrets in what a skill already holds, with today's rules and your own patterns.

    It cannot be undone. Writers wait meanwhile. If it is stopped, run it again. Exits with 3 if the graph
    could not be reached, and so still holds the old text.
    """
    from forge_memory.admin.masking import mask_stored

    report = mask_stored(open_skill(skill), dry_run=dry_run)
    counts = ", ".join(f"{table}: {count}" for table, count in report.rows.items() if count)
    done = (
        f"{'Would mask' if dry_run else 'Masked'} rows of {counts}." if counts else "Found nothing to mask."
    )
    show(report, as_json, f"{done}\nNot reached: {'; '.join(report.not_reached)}.")
    if report.graph == "behind":
        notice("The graph may still hold secrets. Run this again when Neo4j is back.")
        sys.exit(_GRAPH_BEHIND)
