"""export."""

from pathlib import Path

import click

from forge_memory.cli.options import (
    json_option,
    open_skill,
    skill_option,
)
from forge_memory.cli.output import contents, show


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
