"""backup and restore."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from forge_memory.admin.backup.rotation import Policy
from forge_memory.cli.options import database_url, json_option, skill_names
from forge_memory.cli.output import contents, notice, print_json, print_text
from forge_memory.core.errors import ForgeMemoryError
from forge_memory.core.names import skill_name
from forge_memory.core.settings import Settings

if TYPE_CHECKING:
    from forge_memory.admin.backup.backing_up import Backup
    from forge_memory.admin.backup.restoring import Restored

_COUNT = click.IntRange(min=0)
_KEEP = "Keep the last backup of this many %s."
# Not from FORGE_MEMORY_SKILL, which would quietly leave the other skills out.
_only_option = click.option("--skill", help="Only this skill. The default is all.")


@click.command()
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
@_only_option
@click.option("--keep-daily", type=_COUNT, default=Policy.daily, show_default=True, help=_KEEP % "days")
@click.option("--keep-weekly", type=_COUNT, default=Policy.weekly, show_default=True, help=_KEEP % "weeks")
@click.option("--keep-monthly", type=_COUNT, default=Policy.monthly, show_default=True, help=_KEEP % "months")
@click.option("--keep-all", is_flag=True, help="Delete no earlier backup.")
@click.option("--check/--no-check", default=True, help="Check each by restoring it (the default).")
@click.option("--erasures-only", is_flag=True, help="Only bring the folder's lists of erasures up to date.")
@json_option
def backup(
    folder: Path | None,
    skill: str | None,
    keep_daily: int,
    keep_weekly: int,
    keep_monthly: int,
    keep_all: bool,
    check: bool,
    erasures_only: bool,
    as_json: bool,
) -> None:
    """Back skills up while they are in use, check the backups by restoring them, and rotate old ones.

    FOLDER defaults to FORGE_MEMORY_BACKUPS, else to `backups` in the home. If a skill fails, the others are
    still backed up, and the exit code is 1.
    """
    from forge_memory.admin.backup.backing_up import back_up, list_erasures
    from forge_memory.postgres.erasure_files import backup_folder

    settings = Settings.from_environment()
    url, folder = database_url(), (folder or backup_folder(settings)).absolute()
    policy = None if keep_all else Policy(keep_daily, keep_weekly, keep_monthly)
    names = skill_names() if skill is None else [skill_name(skill)]
    done: list[object] = []
    failed = {}
    for name in names:
        try:
            if erasures_only:
                count = list_erasures(url, name, folder)
                done.append({"skill": name, "erasures": count})
                said = f"{name}: erasures added to the list: {count}."
            else:
                done.append(made := back_up(url, name, folder, check=check, policy=policy))
                said = _backed_up(made, check)
        except ForgeMemoryError as error:
            failed[name] = str(error)
            notice(f"Error: {name} was not backed up. {error}")
        else:
            if not as_json:
                print_text(said)
    if not names:
        notice("Error: There is no skill to back up. Check FORGE_MEMORY_POSTGRES_URL and FORGE_MEMORY_HOME.")
    if as_json:
        print_json({"backups": done, "failed": failed})
    sys.exit(1 if failed or not names else 0)


@click.command()
@click.argument("source", required=False, type=click.Path(exists=True, path_type=Path))
@_only_option
@click.option("--as", "new_name", metavar="NAME", help="Restore one skill under this name.")
@click.option("--replace", is_flag=True, help="Give up what a skill of that name holds.")
@click.option("--tokens", is_flag=True, help="Also bring back the server's tokens that are missing.")
@click.option(
    "--erasures",
    "erasure_lists",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A further list of the skill's erasures, such as another machine's. May be repeated.",
)
@click.option("--dry-run", is_flag=True, help="Restore into a scratch schema, compare, and drop it.")
@json_option
def restore(source: Path | None, as_json: bool, **options: Any) -> None:
    """Restore a backup, or each skill's newest in a folder, and erase again what was erased since.

    SOURCE defaults to FORGE_MEMORY_BACKUPS, else to `backups` in the home.
    """
    from forge_memory.admin.backup import restoring
    from forge_memory.postgres.erasure_files import backup_folder

    settings = Settings.from_environment()
    request = restoring.RestoreOptions(source=source or backup_folder(settings), **options)
    done = []
    for each in restoring.restore(settings, request):
        done.append(each)
        (notice if as_json else print_text)(_restored(each))
    if as_json:
        print_json({"restored": done})


def _backed_up(made: "Backup", was_to_restore: bool) -> str:
    if was_to_restore and not made.restored:
        notice(f"Warning: To check {made.skill} by restoring takes the bootstrap credential, on the primary.")
    return (
        f"Wrote {made.path}: {contents(made.rows)}, {made.bytes:,} bytes, checked by "
        f"{'restoring' if made.restored else 'its checksum'}. Old backups deleted: {len(made.deleted)}."
    )


def _restored(done: "Restored") -> str:
    sources = ", ".join(done.erasures_from) or "no list"
    return (
        f"{'Would restore' if done.dry_run else 'Restored'} {done.skill} as it was at "
        f"{done.at:%Y-%m-%d %H:%M:%S} UTC: {contents(done.rows)}. "
        f"Later erasures: {done.erasures}, from {sources}."
        + (f" Tokens brought back: {done.tokens}." if done.tokens else "")
    )
