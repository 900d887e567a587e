"""publish, withdraw and published."""

import click

from forge_memory.cli.options import json_option, open_memory, skill_option
from forge_memory.cli.output import notice, show, show_table


@click.command()
@click.argument("id")
@skill_option
@json_option
def publish(id: str, skill: str | None, as_json: bool) -> None:
    """Offer one lesson, or one fact that has no user, to other skills."""
    offered = open_memory(skill).publish(id)
    show(offered, as_json, "\n".join([f"Published {offered.id}: {offered.text}", *offered.procedure]))


@click.command()
@click.argument("id")
@skill_option
def withdraw(id: str, skill: str | None) -> None:
    """Stop offering what was published."""
    open_memory(skill).withdraw(id)
    notice(f"Withdrew {id}.")


@click.command()
@click.argument("query", default="")
@skill_option
@click.option("--from", "skills", multiple=True, metavar="SKILL", help="Only this skill's. May be repeated.")
@click.option("--limit", default=10, show_default=True, help="The most to list.")
@json_option
def published(query: str, skill: str | None, skills: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Read what skills have published. The read is audited."""
    found = open_memory(skill).published(query, skills=skills or None, limit=limit)
    rows = [(each.skill, each.id, f"{each.confidence:.0%}", each.text) for each in found]
    show_table(found, as_json, ("Skill", "Id", "Confidence", "Text"), rows, "Nothing published matches.")
