"""skill create, list, options and drop."""

import sys
from typing import Any

import click

from forge_memory.cli.options import database_url, json_option, open_memory, skill_names
from forge_memory.cli.output import notice, print_json, print_text, show
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.names import skill_name
from forge_memory.core.retention import narrate_periods
from forge_memory.core.settings import Settings


def _days(given: str) -> int | str:
    """The request checks it."""
    return int(given) if given.isdecimal() else given


@click.group()
def skill() -> None:
    """Create, list and drop skills, and set their options."""


@skill.command()
@click.argument("name")
@json_option
def create(name: str, as_json: bool) -> None:
    """Create a skill's schema and role, or migrate them to this version."""

    from forge_memory.postgres.skills import create_skill

    name = skill_name(name)
    created = create_skill(database_url(), name)
    show(
        {"skill": name, "created": created},
        as_json,
        f"Created {name}." if created else f"{name} is up to date.",
    )


@skill.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the skills that this credential can reach."""
    names = skill_names()
    if as_json:
        print_json(names)
    elif names:
        print_text("\n".join(names))
    else:
        notice("There are no skills yet.")


@skill.command()
@click.argument("name")
@click.option("--notes/--no-notes", default=None, help="Whether to keep and serve notes of what reads show.")
@click.option(
    "--keep-packets-days",
    type=_days,
    metavar="N|forever",
    help="Dreams drop the content of older packets.",
)
@click.option(
    "--keep-outputs-days",
    type=_days,
    metavar="N|forever",
    help="Dreams cut older attempts' outputs down to excerpts.",
)
@click.option("--dry-run", is_flag=True, help="Set nothing, and say what retention would then drop.")
@json_option
def options(name: str, as_json: bool, **given: Any) -> None:
    """Show a skill's options, after setting any that is given."""
    found = open_memory(name).options(**given)
    lines = [
        f"Notes are {'on' if found.notes else 'off'}.",
        f"{narrate_periods(found.keep_packets_days, found.keep_outputs_days).capitalize()}.",
    ]
    if found.would_drop:
        lines.append(f"Nothing was set. With these options, dreams would now drop {found.would_drop}.")
    show(found, as_json, "\n".join(lines))


@skill.command()
@click.argument("name")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def drop(name: str, yes: bool) -> None:
    """Delete a skill, with all that it remembers, from Postgres and the graph."""
    from forge_memory.admin.dropping import drop_everywhere

    name = skill_name(name)
    if not yes and not sys.stdin.isatty():
        raise InvalidInputError(f"Dropping {name} cannot be undone. Pass --yes to go ahead.")
    if not yes:
        click.confirm(f"Delete the skill {name} and all that it remembers?", abort=True, err=True)
    drop_everywhere(Settings.from_environment(), name)
    notice(f"Dropped {name}.")
