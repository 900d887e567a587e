"""migrate, which moves gemma-forge's history into a skill."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from forge_memory.cli.options import (
    dry_run_option,
    environment_option,
    json_option,
    open_skill,
    skill_option,
)
from forge_memory.cli.output import listed, notice, outcomes, show
from forge_memory.core.plurals import counted


@click.command()
@click.argument(
    "databases", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path), metavar="DB..."
)
@click.option(
    "--logs",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="The folder with the run-*.jsonl logs, or one log. May be repeated.",
)
@skill_option
@environment_option
@click.option("--source-skill", help="Which of the database's skills to take, where it holds several.")
@dry_run_option
@click.option("--rollback", is_flag=True, help="Remove what the migration of these files added.")
@click.option("--id", help="With --rollback: the migration's id, in place of its files.")
@json_option
def migrate(
    databases: tuple[Path, ...],
    logs: tuple[Path, ...],
    skill: str | None,
    environment: dict[str, str],
    source_skill: str | None,
    dry_run: bool,
    rollback: bool,
    id: str | None,
    as_json: bool,
) -> None:
    """Move gemma-forge's SQLite files and logs into a skill. Safe to repeat, also after a kill."""
    from forge_memory.core import inputs
    from forge_memory.importers.gemma import migration, source
    from forge_memory.importers.gemma.rollback import roll_back
    from forge_memory.importers.problems import Problems

    log_files = source.logs_in(logs)
    if rollback:
        report = roll_back(open_skill(skill), id, source.checksums(databases, log_files), dry_run=dry_run)
        did = "Would roll back" if dry_run else "Rolled back"
        show(report, as_json, f"{did} {report['id']}: {listed(report['removed'])}.")
        return
    if id or not (databases or logs):
        raise click.UsageError("--id goes with --rollback." if id else "Name a database, --logs or both.")
    if not logs:
        notice("Without --logs no script is migrated: what won is only in the logs.")
    request = migration.MigrationRequest(
        databases=databases,
        logs=log_files,
        environment=inputs.key_values(environment),
        skill=skill,
        source_skill=source_skill,
    )
    opener = None if dry_run else lambda: open_skill(skill, create=True)
    report = migration.migrate(request, opener, Problems(notice))
    show(report, as_json, _told(report))
    sys.exit(0 if dry_run or report["verified"] else 1)


def _told(report: Mapping[str, Any]) -> str:
    if report["dry_run"]:
        ending = "A dry run: nothing was stored."
    elif report["verified"]:
        ending = f"Verified as {report['id']}. `forge-memory dream` turns it into lessons."
    else:
        ending = f"NOT verified: some rows do not read back as the source has them. Roll {report['id']} back."
    return "\n".join(
        [
            f"Rows: {listed(report['source'])}. Logs: {listed(report['logs'])}.",
            f"Joined into {counted(len(report['runs']), 'runs')} with {outcomes(report)}. "
            f"Unverified verdicts: {report['unverified']}.",
            f"Duplicates merged: {report['duplicates_merged']}. Conflicts kept: {report['conflicts_kept']}. "
            f"Set aside: {report['set_aside']}.",
            *([] if report["dry_run"] else [f"Added: {listed(report['added'])}."]),
            ending,
        ]
    )
