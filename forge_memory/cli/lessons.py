"""recall, search, why, teach, retire, forget and report."""

import os
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from forge_memory.cli.deciding import decide
from forge_memory.cli.options import (
    dry_run_option,
    environment_option,
    json_option,
    open_memory,
    open_skill,
    skill_option,
)
from forge_memory.cli.output import notice, print_json, print_text, show
from forge_memory.core.errors import InvalidInputError, NotFoundError
from forge_memory.core.explanations import narrate_scopes
from forge_memory.core.remains import narrate

if TYPE_CHECKING:
    from forge_memory import Memory


@click.command()
@click.argument("query")
@skill_option
@environment_option
@click.option("--error", help="The last error.")
@click.option("--user", help="Include this user's private lessons.")
@click.option("--limit", default=4, show_default=True, help="The most lessons to serve.")
@click.option("--max-tokens", default=600, show_default=True, help="The packet's budget.")
@json_option
def recall(query: str, skill: str | None, as_json: bool, **options: Any) -> None:
    """Print the packet that an agent would get for a task, given by its words or its id."""
    packet = open_memory(skill).recall(query, **options)
    if as_json:
        print_json(packet)
    elif packet.text:
        print_text(packet.text)
        ids = {
            "Requirements": [each.id for each in packet.requirements],
            "Notes": [each.id for each in packet.notes],
            "Pitfalls": [each.id for each in packet.pitfalls],
            "Lessons": [each.id for each in packet.lessons],
            "Workflows": [each.id for each in packet.workflows],
        }
        listed = "".join(f" {heading}: {' '.join(found)}" for heading, found in ids.items() if found)
        print_text(f"Packet {packet.id}, {packet.tokens} tokens.{listed}")
    else:
        notice("Nothing applies.")


@click.command()
@click.argument("query")
@skill_option
@click.option("--valid-at", metavar="TIME", help="What was true then (ISO 8601).")
@click.option("--known-at", metavar="TIME", help="What was believed then (ISO 8601).")
@click.option("--limit", default=10, show_default=True, help="The most lessons to list.")
@json_option
def search(query: str, skill: str | None, as_json: bool, **options: Any) -> None:
    """Search the lessons, through the graph."""
    found = open_memory(skill).search(query, **options)
    if as_json:
        print_json(found)
        return
    for lesson in found:
        print_text(f"{lesson.id}  {lesson.confidence:.0%}  {lesson.text}")
        for step in lesson.procedure:
            print_text(textwrap.indent(step, "    "))
    if not found:
        notice("No lesson matches.")


@click.command()
@click.argument("id")
@skill_option
@json_option
def why(id: str, skill: str | None, as_json: bool) -> None:
    """Explain any id: a lesson, packet, run, item, attempt, error, dream, fact or receipt.

    In a repository that has the hooks, it asks their memory unless a skill is named.
    """
    hooked = _of_the_hooks() if skill is None else None
    memory = hooked or open_memory(skill)
    try:
        show(memory.why(id), as_json)
    except NotFoundError:
        from forge_memory.facts.upkeep import holders

        # The client reaches a user's facts only by the user's name.
        users = [] if hooked else holders(open_skill(memory.skill), id)
        if not users:
            raise
        if len(users) > 1:
            raise InvalidInputError(
                f"Several users have a fact {id!r}. Use `forge-memory facts why` with --user."
            ) from None
        show(memory.facts(users[0]).why(id), as_json)


def _of_the_hooks() -> "Memory | None":
    """A packet tells an agent to run `why`, and the agent knows neither the skill nor where it is kept."""
    from forge_memory import Memory
    from forge_memory.hooks.naming import serving

    if (config := serving(Path.cwd().resolve())) is None:
        return None
    os.environ.update(config.variables)
    return Memory(config.skill, create=False, url=config.url, token=config.token)


@click.command()
@click.argument("text")
@skill_option
@click.option("--step", "steps", multiple=True, help="A step of the procedure. May be repeated.")
@environment_option
@click.option("--category", help="Make it a rule for the items of this category.")
@click.option(
    "--always/--no-always",
    default=None,
    help="Whether it is a rule, served to every task of its environment and category. By default it is "
    'one if it has a category, or its text says "always", "never" or "every".',
)
@json_option
def teach(text: str, skill: str | None, steps: tuple[str, ...], as_json: bool, **scope: Any) -> None:
    """Add a lesson, or a rule, on your own word."""
    from forge_memory.engine.requests.lessons import Teach

    memory = open_memory(skill)
    lesson = decide(memory, Teach, text=text, procedure=steps, **scope)
    show(lesson, as_json, lesson.id)
    if (told := memory.why(lesson.id)).scopes:
        undo = " To have it served only where it fits, teach it again with --no-always."
        notice(narrate_scopes(told) + (undo if scope["always"] is None else ""))


@click.command()
@click.argument("id")
@skill_option
@click.option("--reason", default="", help="Why; `why` shows it.")
def retire(id: str, skill: str | None, reason: str) -> None:
    """Stop serving a lesson. Its history stays."""
    from forge_memory.engine.requests.lessons import Retire

    decide(open_memory(skill), Retire, lesson=id, reason=reason)
    notice(f"Retired {id}.")


@click.command()
@skill_option
@click.option("--user", help="Everything private to this user.")
@click.option("--item", help="This item, with all its attempts.")
@click.option("--attempt", help="This attempt.")
@click.option("--lesson", help="This lesson, with the attempts and reflections that taught it.")
@dry_run_option
@json_option
def forget(skill: str | None, dry_run: bool, as_json: bool, **target: Any) -> None:
    """Erase one thing from every table and the graph."""
    if all(each is None for each in target.values()):
        raise InvalidInputError("Name what to forget, with --user, --item, --attempt or --lesson.")
    receipt = open_memory(skill).forget(**target, dry_run=dry_run)
    counts = (
        ", ".join(f"{kind.replace('_', ' ')}: {n}" for kind, n in receipt.removed.items() if n) or "nothing"
    )
    lines = (
        f"{'Would erase' if dry_run else f'Receipt {receipt.id}. Erased'} {counts}.\n"
        f"Lessons forgotten: {len(receipt.lessons_forgotten)}; "
        f"derived again: {len(receipt.lessons_rederived)}.\n{narrate(receipt)}"
    )
    show(receipt, as_json, lines)


@click.command()
@skill_option
@click.option("--run", help="Only this run.")
@json_option
def report(skill: str | None, run: str | None, as_json: bool) -> None:
    """Say whether memory is helping: tasks served against withheld or, with no holdout, the trend."""
    show(open_memory(skill).report(run=run), as_json)
