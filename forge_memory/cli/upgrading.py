"""Commands that bring skills to this version's format and embedder."""

import sys
from typing import Any

import click

from forge_memory.cli.options import (
    database_url,
    dry_run_option,
    json_option,
    only_skill,
    skill_names,
    skill_option,
)
from forge_memory.cli.output import notice, print_json, print_text, show
from forge_memory.core.errors import ForgeMemoryError
from forge_memory.core.names import skill_name
from forge_memory.core.settings import Settings


@click.command()
@click.option("--skill", "skills", multiple=True, help="Only this skill. May be repeated.")
@click.option("--to", metavar="FORMAT", help="An earlier format, such as 0002, to go back to an old version.")
@click.option(
    "--wait",
    type=click.IntRange(0, 86_400),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="How long to keep trying a skill that is busy.",
)
@dry_run_option
@json_option
def upgrade(skills: tuple[str, ...], to: str | None, wait: int, dry_run: bool, as_json: bool) -> None:
    """Migrate every skill to this version's format, each whole or not at all.

    Goes on past a skill that fails, and then exits with 1.
    """

    from forge_memory.postgres import upgrades

    wanted, named = upgrades.target(to), list(dict.fromkeys(map(skill_name, skills)))
    url = database_url()
    rows = []
    for skill in named or skill_names():
        rows.append(row := _upgrade_one(url, skill, wanted, wait, dry_run))
        if row["error"]:
            notice(f"Error: {row['error']}")
        if not as_json:
            way = f" from {row['from']} to {wanted}" if row["state"] in ("pending", "migrated") else ""
            print_text(f"{skill}: {'would migrate' if row['state'] == 'pending' else row['state']}{way}")
    if as_json:
        print_json({"format": wanted, "dry_run": dry_run, "skills": rows})
    elif not rows:
        notice("There are no skills yet.")
    sys.exit(1 if any(row["error"] for row in rows) else 0)


def _upgrade_one(url: str, skill: str, wanted: str, wait: int, dry_run: bool) -> dict[str, Any]:

    from forge_memory.postgres import upgrades

    found, state, problem = None, "current", None
    try:
        found = upgrades.revision_of(url, skill)
        upgrades.require_known(skill, found)
        if found != wanted:
            state = "pending" if dry_run else "migrated"
        if state == "migrated":
            upgrades.upgrade_skill(url, skill, to=wanted, wait=wait)
    except ForgeMemoryError as error:
        state, problem = "failed", str(error)
    return {"skill": skill, "from": found, "state": state, "error": problem}


@click.command()
@skill_option
@dry_run_option
@json_option
def reembed(skill: str | None, dry_run: bool, as_json: bool) -> None:
    """Make a skill's vectors again, with the embedding model that the settings name.

    The skill is out of service until this ends. If it is stopped, run it again: it goes on where it was.
    """
    from tqdm import tqdm

    from forge_memory.admin import reembedding

    name = skill_name(skill or only_skill())
    with tqdm(unit=" vectors", disable=None, leave=False, delay=1) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        report = reembedding.reembed(Settings.from_environment(), name, dry_run=dry_run, progress=progress)
    if report.before in (None, report.model):
        text = f"{name} has no vectors from another model than {report.model}."
    else:
        counts = ", ".join(f"{count} {kind}" for kind, count in report.embedded.items())
        text = f"{'Would embed' if dry_run else 'Embedded'} {counts} with {report.model}."
    show(report, as_json, text)
