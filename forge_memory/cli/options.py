"""What many commands share: options, and the way to a skill."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from forge_memory.core.errors import InvalidInputError
from forge_memory.core.settings import Settings

if TYPE_CHECKING:
    from forge_memory import Memory
    from forge_memory.postgres.context import Skill

skill_option = click.option(
    "--skill",
    envvar="FORGE_MEMORY_SKILL",
    show_envvar=True,
    help="The skill. May be left out where there is only one.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would happen, and change nothing.")
environment_option = click.option(
    "--environment",
    "--env",
    multiple=True,
    metavar="FACT=VALUE",
    callback=lambda _context, _option, given: _environment(given),
    help="A fact about the target, or a JSON object of them. May be repeated.",
)


def open_memory(skill: str | None, *, create: bool = False) -> "Memory":
    """Only commands that bring something in create a skill: a typo must not."""
    from forge_memory import Memory

    return Memory(skill or only_skill(), create=create)


def open_skill(skill: str | None, *, create: bool = False) -> "Skill":
    """For an operator's commands, which work below the client."""
    from forge_memory.engine import opening

    return opening.open_skill(skill or only_skill(), Settings.from_environment(), create=create)


def database_url() -> str:
    from forge_memory.stack.local import postgres_url

    return postgres_url(Settings.from_environment())


def skill_names() -> list[str]:

    from forge_memory.postgres.skills import list_skills

    return list_skills(database_url())


def only_skill() -> str:
    skills = skill_names()
    if len(skills) != 1:
        known = f" There are: {', '.join(skills[:20])}." if skills else ""
        raise InvalidInputError(f"Name a skill with --skill.{known}")
    return skills[0]


def _environment(given: Sequence[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in given:
        key, equals, value = pair.partition("=")
        try:
            facts = dict(json.loads(pair) if pair.startswith("{") or not equals else {key.strip(): value})
        except (ValueError, TypeError):
            raise click.BadParameter(f"{pair!r} is not FACT=VALUE, such as os=rocky-9.4.") from None
        for name, given_value in facts.items():
            if found.setdefault(name, given_value) != given_value:
                raise click.BadParameter(f"{name!r} is given two values, and can have only one.")
    return found
