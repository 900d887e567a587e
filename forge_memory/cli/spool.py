"""Commands for the writes that wait out an outage."""

import sys
from collections import Counter
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from forge_memory.cli.options import json_option
from forge_memory.cli.output import notice, show, show_table
from forge_memory.core.errors import InvalidInputError, NotFoundError
from forge_memory.core.names import skill_name
from forge_memory.core.settings import Settings

if TYPE_CHECKING:
    from forge_memory.spool.files import Spool

_any_skill_option = click.option(
    "--skill", envvar="FORGE_MEMORY_SKILL", show_envvar=True, help="Only this skill's."
)
_name_option = click.option("--spool", "name", help="Only this spool, by its name in `spool list`.")
_TIMEOUT = 10


@click.group()
def spool() -> None:
    """See and replay the writes that wait out an outage on this machine."""


@spool.command("list")
@_any_skill_option
@json_option
def list_(skill: str | None, as_json: bool) -> None:
    """Count the writes that wait, and those that were refused. Needs no server."""
    columns = ("spool", "skill", "address", "waiting", "refused")
    rows = [(each.name, each.skill, each.about().address, *each.counts()) for each in _spools(skill)]
    _print([dict(zip(columns, row, strict=True)) for row in rows], columns, as_json)


@spool.command("show")
@_any_skill_option
@_name_option
@click.option("--refused", is_flag=True, help="Only those that were refused.")
@json_option
def show_(skill: str | None, name: str | None, refused: bool, as_json: bool) -> None:
    """List each write, and why it was refused if it was. With --json, its arguments too."""
    rows = []
    for each in _spools(skill, name):
        reasons = each.refused()
        for number in sorted([*reasons, *(() if refused else each.waiting())]):
            state = "refused" if number in reasons else "waiting"
            row = {"spool": each.name, "number": number, "state": state, "reason": reasons.get(number)}
            rows.append(row | _content(each, number))
    _print(rows, ("spool", "number", "at", "kind", "id", "state", "reason"), as_json)


@spool.command("replay")
@_any_skill_option
@click.option("--spool", "name", help="Replay this spool here, whatever address it was meant for.")
@click.option("--refused", is_flag=True, help="Also try again those that were refused.")
@click.option("--url", help="The server, for writes that were meant for one.")
@click.option("--token", envvar="FORGE_MEMORY_TOKEN", show_envvar=True, help="The server's token.")
@json_option
def replay_(
    skill: str | None, name: str | None, refused: bool, url: str | None, token: str | None, as_json: bool
) -> None:
    """Store the writes that wait. Exits with 1 if any is left."""
    from forge_memory.client.backends.replay import replay
    from forge_memory.client.backends.stores import store_for

    outcomes: Counter[str] = Counter(replayed=0, refused=0, erased=0)
    chosen = [each for each in _spools(skill, name) if name or each.about().is_server == bool(url)]
    for each_skill in sorted({each.skill for each in chosen}):
        with closing(store_for(each_skill, Settings.from_environment(), url, token, create=True)) as store:
            store.reach(_TIMEOUT)
            for each in chosen if name else [*store.adopted(), store.spool]:
                with each.replaying():
                    outcomes.update(replay(store, each, refused=refused))
    show(outcomes, as_json, ", ".join(f"{count} {what}" for what, count in outcomes.items()) + ".")
    left = _spools(skill, name)
    for each in left:
        waiting, set_aside = each.counts()
        if waiting:
            notice(
                f"{each.name} holds {waiting} for {each.about().address}. Replay with that address and its "
                f"credential, or send them here with --spool {each.name}."
            )
        if set_aside:
            notice(f"{each.name} holds {set_aside} refused. `forge-memory spool show --refused` says why.")
    sys.exit(1 if left else 0)


@spool.command()
@click.argument("numbers", nargs=-1, type=int)
@_any_skill_option
@_name_option
@click.option("--refused", is_flag=True, help="All that were refused.")
def discard(numbers: tuple[int, ...], skill: str | None, name: str | None, refused: bool) -> None:
    """Delete writes for good, by their numbers in `spool show`."""
    chosen = _spools(skill, name)
    if not numbers and not refused:
        raise InvalidInputError("Give the numbers of the writes to discard, or --refused.")
    if numbers and not chosen:
        raise NotFoundError("No write waits. Nothing was discarded.")
    if numbers and len(chosen) > 1:
        raise InvalidInputError(f"{len(chosen)} spools hold writes. Name one with --spool.")
    count = 0
    for each in chosen:
        with each.replaying():
            if unknown := sorted({*numbers} - {*each.waiting(), *each.refused()}):
                raise NotFoundError(f"{each.name} holds no write {unknown[0]}. Nothing was discarded.")
            for number in {*numbers, *(each.refused() if refused else ())}:
                each.remove(number)
                count += 1
    notice(f"Discarded {count}.")


def _spools(skill: str | None, name: str | None = None) -> list["Spool"]:
    """Those that hold anything."""
    from forge_memory.spool.files import spools_under

    found = spools_under(Settings.from_environment().home, skill and skill_name(skill))
    if name is not None and not (found := [each for each in found if each.name == name]):
        raise NotFoundError(f"There is no spool {name!r}. `forge-memory spool list` shows those there are.")
    return [each for each in found if any(each.counts())]


def _content(spool: "Spool", number: int) -> dict[str, Any]:
    try:
        write = spool.read(number)
    except InvalidInputError:
        return {"kind": "damaged"}
    return {name: getattr(write, name, None) for name in ("at", "kind", "id", "on", "arguments")}


def _print(rows: list[dict[str, Any]], columns: tuple[str, ...], as_json: bool) -> None:
    cells = [[row.get(column) for column in columns] for row in rows]
    show_table(rows, as_json, columns, cells, "No write waits.")
