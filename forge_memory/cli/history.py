"""import, verdicts, export and migrate."""

import sys
from pathlib import Path

import click

from forge_memory.cli.options import environment_option, json_option, open_memory, skill_option
from forge_memory.cli.output import notice, show

_FILE = click.Path(exists=True, allow_dash=True, path_type=Path)


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=_FILE, metavar="PATH...")
@skill_option
@environment_option
@json_option
def import_(paths: tuple[Path, ...], skill: str | None, environment: dict[str, str], as_json: bool) -> None:
    """Import attempts from files, folders or stdin (-). Importing twice adds nothing."""
    from forge_memory import _inputs
    from forge_memory.importers.importing import Import

    job = Import(lambda: open_memory(skill, create=True)._skill, _inputs.facts(environment), notice)
    report = job.run(paths)
    text = (
        f"Read {report['attempts']} attempts: {report['passed']} passed, {report['failed']} failed, "
        f"{report['without_verdict']} without a verdict. New: {report['added']['attempts']}."
    )
    show(report, as_json, text)
    sys.exit(1 if report["rejected"] else 0)


COMMANDS = (import_,)
