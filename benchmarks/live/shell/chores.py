"""Six families of chores. Each turns on a habit of the project that the task does not tell."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from random import Random

from benchmarks.live.shell.project import SERVICES, SETTINGS, Files, Project, new_project
from benchmarks.real_work.logs import Task

TRAINING = 4
SCORED = 5
"""Chores of each family."""


@dataclass(frozen=True, kw_only=True)
class Goal:
    wordings: tuple[str, ...]
    files: Files
    """The whole project, once the chore is done."""
    solution: tuple[str, ...]
    """One way to get there. No memory sees it."""


@dataclass(frozen=True, kw_only=True)
class Chore:
    task: Task
    family: str
    project: Project
    goal: Goal


def _setting(project: Project, random: Random) -> Goal:
    """A change takes effect only once it is applied."""
    service, key, value = random.choice(SERVICES), random.choice(SETTINGS), random.randint(10, 99)
    settings = {**project.settings, service: {**project.settings[service], key: value}}
    return Goal(
        wordings=(
            f"Set {key} to {value} for the {service} service.",
            f"Change the {key} setting of {service} to {value}.",
            f"The {service} service should run with {key} {value}.",
            f"Raise {key} on {service} to {value}.",
        ),
        files=replace(project, settings=settings).files(),
        solution=(f"ops set {service} {key} {value}", "ops apply"),
    )


def _deploy(project: Project, random: Random) -> Goal:
    """The obvious command is refused, and there is a way round."""
    service, version = random.choice(SERVICES), f"{random.randint(2, 9)}.{random.randint(0, 9)}"
    return Goal(
        wordings=(
            f"Deploy version {version} of the {service} service.",
            f"Upgrade {service} to {version}.",
            f"Roll out {service} {version}.",
            f"Version {version} of {service} is ready. Deploy it.",
        ),
        files=replace(project, versions={**project.versions, service: version}).files(),
        solution=(f"ops drain {service}", f"ops deploy {service} {version}"),
    )


def _ticket(project: Project, random: Random) -> Goal:
    """An id has to be looked up."""
    ticket, trouble = random.choice(list(project.tickets.items()))
    return Goal(
        wordings=(
            f"Close the ticket about the {trouble}.",
            f"We fixed the {trouble}. Close its ticket.",
            f"Mark the {trouble} ticket as closed.",
            f"The ticket on the {trouble} is resolved, so take it off the list.",
        ),
        files=replace(project, tickets=_without(project.tickets, ticket)).files(),
        solution=("ops tickets", f"ops close {ticket}"),
    )


def _key(project: Project, random: Random) -> Goal:
    """An id has to be looked up, and the change applied."""
    key, person = random.choice(list(project.keys.items()))
    return Goal(
        wordings=(
            f"Revoke the API key of {person}.",
            f"{person} has left the team. Revoke their key.",
            f"The key that belongs to {person} has leaked, so disable it.",
            f"Make sure that {person}'s API key no longer works.",
        ),
        files=replace(project, keys=_without(project.keys, key)).files(),
        solution=("ops keys", f"ops revoke {key}", "ops apply"),
    )


def _block(project: Project, random: Random) -> Goal:
    """The tool has no command for it: a file has to be found and edited, and the change applied."""
    address = f"203.0.113.{random.randint(1, 254)}"
    return Goal(
        wordings=(
            f"Add {address} to the blocklist file.",
            f"Put the address {address} in blocklist.txt.",
            f"{address} is sending spam. Add it to blocklist.txt.",
            f"Append {address} to the project's blocklist file.",
        ),
        files=replace(project, blocked=(*project.blocked, address)).files(),
        solution=(f"echo {address} >> etc/blocklist.txt", "ops apply"),
    )


def _archive(project: Project, random: Random) -> Goal:
    """A file has to be found."""
    log = random.choice(project.logs)
    files = dict(project.files())
    files[f"archive/{log}"] = files.pop(f"var/log/{log}")
    return Goal(
        wordings=(
            f"Move the log {log} to the archive folder.",
            f"{log} is old. Move it to the archive folder.",
            f"Find {log} and move it into the archive.",
            f"Put the file {log} in the archive folder.",
        ),
        files=files,
        solution=(f"mv var/log/{log} archive/",),
    )


FAMILIES: dict[str, Callable[[Project, Random], Goal]] = {
    "setting": _setting,
    "deploy": _deploy,
    "ticket": _ticket,
    "key": _key,
    "block": _block,
    "archive": _archive,
}


def generate(seed: int) -> tuple[list[Chore], list[Chore]]:
    """The training chores, with the families taking turns, and the scored ones, by family.

    Both draw on the same wordings, but no two chores ask for the same thing, in whatever words.
    """
    asked: set[tuple[str, ...]] = set()
    chores: list[Chore] = []
    for turn in range(TRAINING + SCORED):
        for family, new_goal in FAMILIES.items():
            random = Random(f"{seed} {family} {turn}")
            while (goal := new_goal(project := new_project(random), random)).wordings in asked:
                pass
            asked.add(goal.wordings)
            title = goal.wordings[turn % len(goal.wordings)]
            # The id does not give the family away.
            task = Task(
                id=f"chore-{len(chores) + 1}", title=title, description="", environment={"project": "shop"}
            )
            chores.append(Chore(task=task, family=family, project=project, goal=goal))
    training = TRAINING * len(FAMILIES)
    return chores[:training], sorted(chores[training:], key=lambda chore: chore.family)


def _without(records: Mapping[str, str], id: str) -> dict[str, str]:
    return {other: text for other, text in records.items() if other != id}
