"""playbook."""

import shlex
from pathlib import Path

import click

from forge_memory.cli.options import environment_option, json_option, open_memory, skill_option
from forge_memory.cli.output import notice, print_json, print_text
from forge_memory.core.playbooks import DEFAULT_TOKENS, Playbook
from forge_memory.core.plurals import counted

_NAMED_ENVIRONMENTS = 5


@click.command()
@skill_option
@environment_option
@click.option("--max-tokens", default=DEFAULT_TOKENS, show_default=True, help="The playbook's budget.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Keep it in a marked section of this file, such as AGENTS.md. A SKILL.md becomes an agent skill.",
)
@json_option
def playbook(
    skill: str | None, environment: dict[str, str], max_tokens: int, output: Path | None, as_json: bool
) -> None:
    """Print what memory has learned about one environment, as Markdown.

    With no --environment, it is for the one with the most tasks.
    """
    from forge_memory.cli.playbook_files import keep_in

    memory = open_memory(skill)
    found = memory.playbook(environment, max_tokens=max_tokens)
    if output:
        is_changed = keep_in(output, memory.skill, found.text)
        notice(
            f"Wrote {counted(len(found.ids), 'lines')} to {output}."
            if is_changed
            else f"{output} is up to date."
        )
    if as_json:
        print_json(found)
    elif output:
        tell_the_rest(found, memory.skill)
    else:
        print_playbook(found, memory.skill)


def print_playbook(found: Playbook, skill: str) -> None:
    if found.text:
        print_text(found.text.rstrip())
    tell_the_rest(found, skill)


def tell_the_rest(found: Playbook, skill: str) -> None:
    """What the playbook leaves out, and how to get it."""
    if found.left_out:
        notice(f"{counted(found.left_out, 'more lines')} did not fit. Raise --max-tokens to see all.")
    elif not found.text and found.tasks:
        notice(f"The playbook is empty: nothing recurs yet in {counted(found.tasks, 'tasks')}.")
    elif not found.text:
        notice("The playbook is empty: no dream has read a shared task of this environment.")
    if found.pending:
        notice(f"{counted(found.pending, 'attempts')} will count after `forge-memory dream --skill {skill}`.")
    if found.other_environments:
        notice("Other environments have playbooks of their own, such as:")
    for facts in found.other_environments[:_NAMED_ENVIRONMENTS]:
        flags = " ".join(f"--env {shlex.quote(f'{name}={value}')}" for name, value in facts.items())
        notice(f"  forge-memory playbook --skill {skill} {flags}")
