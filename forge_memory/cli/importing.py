"""import, verdicts and export."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from forge_memory.cli.options import (
    environment_option,
    json_option,
    open_skill,
    skill_option,
)
from forge_memory.cli.output import contents, listed, notice, outcomes, show

_INPUT = click.Path(exists=True, allow_dash=True, path_type=Path)


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=_INPUT, metavar="PATH...")
@skill_option
@environment_option
@json_option
def import_(paths: tuple[Path, ...], skill: str | None, environment: dict[str, str], as_json: bool) -> None:
    """Import attempts from files, folders or stdin (-). Importing twice adds nothing.

    Detects attempts JSONL, exports, chat messages, OpenTelemetry spans, and the logs of Claude Code, Codex,
    OpenHands, SWE-agent, mini-swe-agent, Harbor, Inspect, tau-bench, tau2-bench and gemma-forge. Exits with 1
    if a record was rejected; all others are stored.
    """
    from forge_memory.core import inputs
    from forge_memory.importers.importing import Import

    job = Import(lambda: open_skill(skill, create=True), inputs.key_values(environment), notice)
    report = job.run(paths)
    unread = f" Calls not read: {report['unread_calls']}." if report["unread_calls"] else ""
    added = report["added"]["attempts"]
    show(report, as_json, f"Read {outcomes(report)}. New: {added}.{unread}{_rejected(report)}")
    sys.exit(1 if report["rejected"] else 0)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=_INPUT, metavar="FILE...")
@skill_option
@click.option("--run", help="The run, for verdicts that name only an item.")
@json_option
def verdicts(paths: tuple[Path, ...], skill: str | None, run: str | None, as_json: bool) -> None:
    """Give stored attempts their verdicts, from JSON lines, CSV, SWE-bench reports or Harbor results."""
    from forge_memory.importers.verdicts import apply

    report = apply(open_skill(skill), paths, run, notice)
    counts = listed({key: report[key] for key in ("added", "unchanged", "without_verdict", "not_imported")})
    show(report, as_json, f"Verdicts: {counts}.{_rejected(report)}")
    sys.exit(1 if report["rejected"] else 0)


def _rejected(report: Mapping[str, Any]) -> str:
    return f" Rejected: {report['rejected']}." if report["rejected"] else ""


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
    rows = exports.export(open_skill(skill), path)
    if path != files.STDIN:
        show({"path": str(path), "rows": rows}, as_json, f"Wrote {contents(rows)} to {path}.")
