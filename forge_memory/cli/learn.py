"""learn."""

import contextlib
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from forge_memory.cli.options import (
    environment_option,
    json_option,
    only_skill,
    open_memory,
    open_skill,
    skill_option,
)
from forge_memory.cli.output import notice, print_json, print_table, print_text
from forge_memory.cli.playbook import print_playbook
from forge_memory.cli.progress import Progress
from forge_memory.core.names import skill_name
from forge_memory.core.playbooks import DEFAULT_TOKENS
from forge_memory.core.plurals import counted
from forge_memory.core.settings import Settings

if TYPE_CHECKING:
    from forge_memory.postgres.context import Skill

_LEFT_OUT = {
    "unchanged_files": ("files", "read before"),
    "files_of_other_repositories": ("sessions", "of other repositories"),
    "skipped_files": ("files", "that hold no log"),
    "forgotten_attempts": ("attempts", "that `forget` erased"),
    "unread_calls": ("calls", "that could not be read"),
    "rejected": ("records", "with an error"),
}


@click.command()
@click.argument(
    "paths", nargs=-1, type=click.Path(exists=True, allow_dash=True, path_type=Path), metavar="[PATH]..."
)
@skill_option
@click.option(
    "--repository",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Of Claude Code's and Codex's sessions, read only those that worked in this repository.",
)
@environment_option
@click.option("--max-tokens", default=DEFAULT_TOKENS, show_default=True, help="The playbook's budget.")
@json_option
def learn(
    paths: tuple[Path, ...],
    skill: str | None,
    repository: Path | None,
    environment: dict[str, str],
    max_tokens: int,
    as_json: bool,
) -> None:
    """Read agents' logs, dream, and print the playbook. A second run reads only what is new.

    With no PATH, list the logs of the current repository. Exits with 1 if a record was rejected.
    """
    if not paths:
        _suggest(repository or Path.cwd(), skill, as_json)
        return
    name = skill_name(skill or only_skill())
    report = _read_and_dream(paths, name, repository, environment)
    playbook = open_memory(name).playbook(environment, max_tokens=max_tokens)
    if as_json:
        print_json({"read": report, "playbook": playbook})
    else:
        print_playbook(playbook, name)
    sys.exit(1 if report["rejected"] else 0)


def _read_and_dream(
    paths: Sequence[Path], name: str, repository: Path | None, environment: Mapping[str, str]
) -> dict[str, Any]:
    from forge_memory.core import inputs
    from forge_memory.importers.learning.dreamer import Dreamer
    from forge_memory.importers.learning.finding import Repository
    from forge_memory.importers.learning.ledger import Ledger
    from forge_memory.importers.learning.reading import NewLogs
    from forge_memory.workers.setup import collect_garbage_less_often

    collect_garbage_less_often()
    settings, facts = Settings.from_environment(), inputs.key_values(environment)
    with contextlib.closing(Progress()) as progress, contextlib.closing(Dreamer()) as dreamer:

        def opened() -> "Skill":
            skill = _open_beside_the_model(name, settings)
            dreamer.start(skill)
            return skill

        def show_reading(done: int, total: int, attempts: int) -> None:
            progress.show("Reading", done, total, "files", f", {counted(attempts, 'attempts')}")

        logs = NewLogs(
            opened,
            facts,
            progress.tell,
            ledger=Ledger(settings.home / "learned" / f"{name}.json", facts),
            repository=Repository(repository) if repository else None,
            show=show_reading,
        )
        report = logs.run(paths)
        progress.tell(_summary(report))
        dreamer.finish(logs.skill, lambda done, total: progress.show("Dreaming", done, total, "attempts"))
    return report


def _open_beside_the_model(name: str, settings: Settings) -> "Skill":
    """The first use fetches both Postgres and the embedding model, and need not wait for each in turn."""
    from concurrent.futures import ThreadPoolExecutor

    from forge_memory.stack.models.downloads import model_folder

    with ThreadPoolExecutor(1) as thread:
        model = thread.submit(model_folder, settings) if settings.embedder is None else None
        skill = open_skill(name, create=True)
        if model:
            model.result()
    return skill


def _summary(report: Mapping[str, Any]) -> str:
    read = f"Read {counted(report['attempts'], 'attempts')}, {report['added']['attempts']:,} of them new."
    parts = [f"{counted(report[key], what)} {why}" for key, (what, why) in _LEFT_OUT.items() if report[key]]
    return f"{read} Left out: {'; '.join(parts)}." if parts else read


def _suggest(folder: Path, skill: str | None, as_json: bool) -> None:
    from forge_memory.hooks.naming import skill_for
    from forge_memory.importers.learning import finding

    here = finding.Repository(folder)
    name = skill_name(skill or skill_for(here.root))
    sessions, outputs = list(finding.session_folders(here)), list(finding.output_folders(here))
    commands = [f"forge-memory learn {_typed(each.path)} --skill {name}" for each in outputs]
    if sessions:
        only = f" --repository {_typed(here.root)}" * any(each.is_shared for each in sessions)
        typed = " ".join(_typed(each.path) for each in sessions)
        commands.insert(0, f"forge-memory learn {typed}{only} --skill {name}")
    found = [*sessions, *outputs]
    if as_json:
        folders = [{"tool": each.tool, "logs": each.logs, "path": each.path} for each in found]
        print_json({"repository": here.root, "folders": folders, "commands": commands})
    elif found:
        print_table(("Tool", "Logs", "Folder"), [(e.tool, e.logs, _typed(e.path)) for e in found])
        print_text("\nTo learn from them, run:\n" + "\n".join(f"  {each}" for each in commands))
    else:
        searched = " or ".join(map(str, finding.session_homes()))
        notice(f"No session in {searched} worked in {here.root}.")
        notice(f"Run this in a repository where an agent worked, or: forge-memory learn PATH --skill {name}")


def _typed(path: Path) -> str:
    """As a shell takes it."""
    if path.is_relative_to(Path.home()) and path != Path.home():
        return f"~/{shlex.quote(str(path.relative_to(Path.home())))}"
    return shlex.quote(str(path))
