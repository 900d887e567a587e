"""dream, and dreams list, show, revert and release."""

import os
import sys
from typing import Any

import click

from forge_memory.cli.deciding import decide
from forge_memory.cli.options import dry_run_option, json_option, open_memory, open_skill, skill_option
from forge_memory.cli.output import notice, show, show_table
from forge_memory.core.records import narrate_dream

_WAITING = (
    "Starting Prefect. With no server configured it starts a temporary one, which can take 20 seconds. "
    "Add --no-prefect to dream without it."
)


@click.command()
@skill_option
@click.option("--no-prefect", is_flag=True, help="Dream without Prefect, which is slow to start.")
@dry_run_option
@json_option
def dream(skill: str | None, no_prefect: bool, dry_run: bool, as_json: bool) -> None:
    """Run a dream as a Prefect flow, and print what changed."""
    from forge_memory.engine.dreaming import stored_report
    from forge_memory.workers.flow_runner import run_dream_flow
    from forge_memory.workers.setup import collect_garbage_less_often

    if dry_run or no_prefect:
        collect_garbage_less_often()
        show(open_memory(skill).dream(dry_run=dry_run), as_json)
        return
    opened = open_skill(skill)
    is_for_a_program = as_json and not sys.stderr.isatty()
    if not (os.environ.get("PREFECT_API_URL") or is_for_a_program):
        notice(_WAITING)
    show(stored_report(opened, run_dream_flow(opened.settings, opened.name)), as_json)


@click.group()
def dreams() -> None:
    """Review past dreams, and undo them."""


@dreams.command("list")
@skill_option
@json_option
def list_(skill: str | None, as_json: bool) -> None:
    """List every dream, oldest first."""
    from forge_memory.postgres import decisions
    from forge_memory.postgres.dreams import listing

    with open_skill(skill).database.transaction(all_users=True) as connection:
        found = listing(connection)
        by = decisions.names(connection, [each.id for each in found])
    rows = [
        (d.id, f"{d.at:%Y-%m-%d %H:%M}", d.cause, d.attempts, d.changes, _state(d), by.get(d.id, ""))
        for d in found
    ]
    data = [each._asdict() | {"state": _state(each), "by": by.get(each.id)} for each in found]
    show_table(data, as_json, ("Dream", "When (UTC)", "Cause", "Attempts", "Changes", "State", "By"), rows)


@dreams.command("show")
@click.argument("id")
@skill_option
@json_option
def show_(id: str, skill: str | None, as_json: bool) -> None:
    """Print every change that a dream made, and why."""
    from forge_memory.engine.dreaming import stored_report

    report = stored_report(open_skill(skill), id)
    show(report, as_json, narrate_dream(report, most=len(report.changes)))


@dreams.command()
@click.argument("id")
@skill_option
@json_option
def revert(id: str, skill: str | None, as_json: bool) -> None:
    """Undo a dream. Its changes stay held, through later dreams, until released."""
    from forge_memory.engine.requests.lessons import Revert

    show(decide(open_memory(skill), Revert, id=id), as_json)


@dreams.command()
@click.argument("id")
@skill_option
@json_option
def release(id: str, skill: str | None, as_json: bool) -> None:
    """Let a reverted dream's evidence count again."""
    from forge_memory.engine.requests.lessons import Release

    show(decide(open_memory(skill), Release, id=id), as_json)


def _state(row: Any) -> str:
    return "reverted" if row.held else "released" if row.released_at else "applied"
