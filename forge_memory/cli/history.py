"""import, verdicts, export and migrate."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from forge_memory.cli.options import (
    dry_run_option,
    environment_option,
    json_option,
    open_memory,
    skill_option,
)
from forge_memory.cli.output import contents, notice, show
from forge_memory.core.plurals import counted

_INPUT = click.Path(exists=True, allow_dash=True, path_type=Path)


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=_INPUT, metavar="PATH...")
@skill_option
@environment_option
@json_option
def import_(paths: tuple[Path, ...], skill: str | None, environment: dict[str, str], as_json: bool) -> None:
    """Import attempts from files, folders or stdin (-). Importing twice adds nothing.

    Detects attempts JSONL, gemma-forge logs, Harbor and ATIF, mini-swe-agent, tau-bench, OpenAI messages and
    exports. Exits with 1 if a record was rejected; all others are stored.
    """
    from forge_memory.core import inputs
    from forge_memory.importers.importing import Import

    job = Import(lambda: open_memory(skill, create=True)._skill, inputs.key_values(environment), notice)
    report = job.run(paths)
    show(report, as_json, f"Read {_outcomes(report)}. New: {report['added']['attempts']}.{_rejected(report)}")
    sys.exit(1 if report["rejected"] else 0)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=_INPUT, metavar="FILE...")
@skill_option
@click.option("--run", help="The run, for verdicts that name only an item.")
@json_option
def verdicts(paths: tuple[Path, ...], skill: str | None, run: str | None, as_json: bool) -> None:
    """Give stored attempts their verdicts, from JSON lines, CSV, SWE-bench reports or Harbor results."""
    from forge_memory.importers.verdicts import apply

    report = apply(open_memory(skill)._skill, paths, run, notice)
    counts = _listed({key: report[key] for key in ("added", "unchanged", "without_verdict", "not_imported")})
    show(report, as_json, f"Verdicts: {counts}.{_rejected(report)}")
    sys.exit(1 if report["rejected"] else 0)


@click.command()
@click.argument("path", required=False, type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="The same as PATH.")
@skill_option
@json_option
def export(path: Path | None, output: Path | None, skill: str | None, as_json: bool) -> None:
    """Write a whole skill to PATH (gzipped if it ends in .gz) or to stdout. `import` restores it."""
    from forge_memory.core.reading import files
    from forge_memory.engine import exports

    if path and output:
        raise click.UsageError("Give PATH or --output, not both.")
    path = path or output or files.STDIN
    rows = exports.export(open_memory(skill)._skill, path)
    if path != files.STDIN:
        show({"path": str(path), "rows": rows}, as_json, f"Wrote {contents(rows)} to {path}.")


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
        report = roll_back(
            open_memory(skill)._skill, id, source.checksums(databases, log_files), dry_run=dry_run
        )
        did = "Would roll back" if dry_run else "Rolled back"
        show(report, as_json, f"{did} {report['id']}: {_listed(report['removed'])}.")
        return
    if id or not (databases or logs):
        raise click.UsageError("--id goes with --rollback." if id else "Name a database, --logs or both.")
    if not logs:
        notice("Without --logs no script is migrated: what won is only in the logs.")
    request = migration.Request(
        databases=databases,
        logs=log_files,
        environment=inputs.key_values(environment),
        skill=skill,
        source_skill=source_skill,
    )
    open_skill = None if dry_run else lambda: open_memory(skill, create=True)._skill
    report = migration.migrate(request, open_skill, Problems(notice))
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
            f"Rows: {_listed(report['source'])}. Logs: {_listed(report['logs'])}.",
            f"Joined into {counted(len(report['runs']), 'runs')} with {_outcomes(report)}. "
            f"Unverified verdicts: {report['unverified']}.",
            f"Duplicates merged: {report['duplicates_merged']}. Conflicts kept: {report['conflicts_kept']}. "
            f"Set aside: {report['set_aside']}.",
            *([] if report["dry_run"] else [f"Added: {_listed(report['added'])}."]),
            ending,
        ]
    )


def _outcomes(report: Mapping[str, Any]) -> str:
    return (
        f"{counted(report['attempts'], 'attempts')}: {report['passed']} passed, "
        f"{report['failed']} failed, {report['without_verdict']} without a verdict"
    )


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(counted(n, name.replace("_", " ")) for name, n in counts.items() if n) or "none"


def _rejected(report: Mapping[str, Any]) -> str:
    return f" Rejected: {report['rejected']}." if report["rejected"] else ""


COMMANDS = (import_, verdicts, export, migrate)
