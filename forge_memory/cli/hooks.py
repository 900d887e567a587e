"""hooks: give Claude Code a memory of one repository."""

from pathlib import Path
from typing import Any

import click

from forge_memory.cli.options import environment_option, json_option
from forge_memory.cli.output import notice, show


def _root(_context: click.Context, _option: click.Parameter, given: Path | None) -> Path:
    from forge_memory.hooks.repository import root_of

    return given.resolve() if given else root_of(Path.cwd())


repository_option = click.option(
    "--repository",
    "root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    callback=_root,
    help="The folder that Claude Code starts in. Left out, the root of the current repository.",
)


@click.group()
def hooks() -> None:
    """Give Claude Code a memory of this repository."""


@hooks.command()
@repository_option
@click.option(
    "--skill",
    envvar="FORGE_MEMORY_SKILL",
    show_envvar=True,
    help="Left out, the one that it had, or a new one named after the repository.",
)
@click.option("--test-command", help="Such as pytest. Left out, it is guessed from the repository's files.")
@click.option("--test-files", multiple=True, metavar="GLOB", help="Further test files. May be repeated.")
@click.option("--user", help="Keep attempts private to this user, and serve this user's facts.")
@environment_option
@click.option("--url", envvar="FORGE_MEMORY_URL", show_envvar=True, help="Use this server, not a database.")
@click.option("--token", envvar="FORGE_MEMORY_TOKEN", show_envvar=True, help="For that server.")
def install(root: Path, **options: Any) -> None:
    """Add the hooks to .claude/settings.local.json, or replace those added before."""
    from forge_memory.hooks import installing
    from forge_memory.hooks.agent_settings import SETTINGS_FILE

    config, notes = installing.install(root, **options)
    notice(f"Added the hooks to {root / SETTINGS_FILE}, for the skill {config.skill}.")
    for note in notes:
        notice(note)
    notice("Each request's steps and their output are recorded, to learn pitfalls and notes from.")
    notice(
        f"A pass is recorded when `{config.test_command}` goes from red to green."
        if config.test_command
        else "No passes will be recorded, as no test command was found. Run this again with --test-command."
    )


@hooks.command()
@repository_option
def upgrade(root: Path) -> None:
    """Bring hooks that an earlier release installed up to date. Their settings stay."""
    from forge_memory.hooks import installing

    installing.upgrade(root)
    notice("The hooks are up to date.")


@hooks.command()
@repository_option
def uninstall(root: Path) -> None:
    """Remove the hooks and stop their worker. What was recorded stays."""
    from forge_memory.hooks import installing

    notice("Removed the hooks." if installing.uninstall(root) else f"{root} has no hooks.")


@hooks.command()
@repository_option
@json_option
def status(root: Path, as_json: bool) -> None:
    """Show the hooks' settings, what waits to be recorded, and the last problem."""
    from forge_memory.hooks import installing

    found = installing.status(root)
    shown = vars(found) | {"missing_hooks": ", ".join(found.missing_hooks)}
    lines = (f"{name.replace('_', ' ')}: {'-' if v in (None, '') else v}" for name, v in shown.items())
    show(found, as_json, "\n".join(lines))
    if found.missing_hooks:
        notice("`forge-memory hooks upgrade` adds the missing hooks.")
