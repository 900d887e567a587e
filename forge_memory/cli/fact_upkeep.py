"""facts import, rollback, upkeep, retention and rebuild: work on every user's facts."""

from pathlib import Path

import click

from forge_memory.cli.facts import facts as facts
from forge_memory.cli.options import dry_run_option, json_option, open_skill, skill_option
from forge_memory.cli.output import notice, show, show_table
from forge_memory.core.errors import ConflictError


@facts.command("import")
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True))
@skill_option
@click.option("--user", help="For the rows that name none.")
@click.option("--table", help="The table, in an SQLite database.")
@click.option(
    "--map",
    "pairs",
    multiple=True,
    metavar="FIELD=COLUMN",
    help="Where a field is, if not in the column of its own name. May be repeated.",
)
@click.option("--skip-bad", is_flag=True, help="Import the good rows, and list the others.")
@click.option("--check", is_flag=True, help="Only check that every row is stored as the file has it.")
@dry_run_option
@json_option
def import_(
    file: Path,
    skill: str | None,
    user: str | None,
    table: str | None,
    pairs: tuple[str, ...],
    skip_bad: bool,
    check: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Import facts from CSV, JSON lines or SQLite, whole or not at all."""
    from forge_memory.importers.facts import importing

    if bare := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(
            f"{bare[0]!r} is not FIELD=COLUMN, such as text=content.", param_hint="--map"
        )
    mapping = {field.strip(): column for field, _, column in (pair.partition("=") for pair in pairs)}
    batch = importing.read_batch(file, table=table, mapping=mapping, user=user, skip_bad=skip_bad)
    if batch.unused_columns:
        notice(f"Not imported, since no field maps to them: {', '.join(batch.unused_columns)}.")
    if check:
        differences = importing.check_batch(open_skill(skill), batch)
        told = "\n".join(differences) or "Every row is stored as the file has it."
        show({"id": batch.id, "differences": differences}, as_json, told)
        if differences:
            raise ConflictError(f"Rows that differ from what is stored: {len(differences)}.")
        return
    report = importing.import_batch(open_skill(skill, create=True), batch, dry_run=dry_run)
    for line in report.rejected:
        notice(f"Left out {line}")
    states = ", ".join(f"{count} {state}" for state, count in report.states.items()) or "none"
    done = "Would add" if dry_run else f"Import {report.id}. Added"
    show(
        report,
        as_json,
        f"{done} {report.added} of {report.rows} rows; {report.present} were there. States: {states}.",
    )


@facts.command()
@click.argument("id")
@skill_option
@json_option
def rollback(id: str, skill: str | None, as_json: bool) -> None:
    """Take an import back. What it had replaced holds again."""
    from forge_memory.importers.facts.importing import roll_back

    removed = roll_back(open_skill(skill), id)
    show({"id": id, "removed": removed}, as_json, f"Rows removed: {removed}.")


@facts.command()
@skill_option
@dry_run_option
@json_option
def upkeep(skill: str | None, dry_run: bool, as_json: bool) -> None:
    """Archive what has faded or expired, and apply the retention rules. Every dream does this too."""
    from forge_memory.engine.dreaming import update_graph
    from forge_memory.facts.upkeep import tend

    opened = open_skill(skill)
    done = tend(opened, dry_run=dry_run)
    if done.erased and not dry_run:
        update_graph(opened)
    verbs = ("Would archive", "erase") if dry_run else ("Archived", "erased")
    show(done, as_json, f"{verbs[0]} {done.archived}, and {verbs[1]} {done.erased}.")


@facts.command()
@skill_option
@click.option("--state", help="archived, historical, superseded, rejected, proposed or any.")
@click.option("--kind", help="Only facts of this kind.")
@click.option("--days", type=int, help="Erase them after this long in that state.")
@click.option("--remove", is_flag=True, help="Remove the rule for that state and kind.")
@json_option
def retention(
    skill: str | None, state: str | None, kind: str | None, days: int | None, remove: bool, as_json: bool
) -> None:
    """List the retention rules, after setting or removing one."""
    from forge_memory.facts.upkeep import retention_rules, set_retention

    if (state or kind or remove or days is not None) and (state is None or remove == (days is not None)):
        raise click.UsageError("Give --state, with either --days or --remove.")
    opened = open_skill(skill)
    if state:
        set_retention(opened, state, days, kind)
    rules = retention_rules(opened)
    rows = [(rule.state, rule.kind or "any", rule.days) for rule in rules]
    if_empty = "There are no rules: facts are kept until they are forgotten."
    show_table(rules, as_json, ("State", "Kind", "Days"), rows, if_empty)


@facts.command()
@skill_option
def rebuild(skill: str | None) -> None:
    """Derive every fact and vector again from the log."""
    from forge_memory.facts.upkeep import rebuild

    notice(f"Facts derived again: {rebuild(open_skill(skill))}.")
