"""verify, repair, doctor and metrics."""

import sys
from typing import TYPE_CHECKING

import click

from forge_memory.cli.options import json_option, open_skill, skill_names, skill_option
from forge_memory.cli.output import notice, print_json, print_table, print_text
from forge_memory.core.errors import NotFoundError
from forge_memory.core.names import skill_name
from forge_memory.core.settings import Settings

if TYPE_CHECKING:
    from forge_memory.core.differences import Report

_ONLY_BEHIND = 3
_MOST_SHOWN = 50

_graph_option = click.option("--graph/--no-graph", default=True, help="Include the graph (the default).")
_vectors_option = click.option("--vectors", is_flag=True, help="Also embed every text again, and compare.")


@click.command()
@skill_option
@_graph_option
@_vectors_option
@json_option
def verify(skill: str | None, graph: bool, vectors: bool, as_json: bool) -> None:
    """Compare a skill's journal, lessons, facts and graph. Safe while it is in use.

    Exits with 1 on damage, and with 3 if the graph is only behind or cannot be reached.
    """
    from forge_memory.admin.health import verifying

    _finish(verifying.verify(open_skill(skill), graph=graph, vectors=vectors), as_json, {})


@click.command()
@skill_option
@_graph_option
@_vectors_option
@json_option
def repair(skill: str | None, graph: bool, vectors: bool, as_json: bool) -> None:
    """Derive damaged lessons, indexes and facts again, rebuild the graph, and verify the result."""
    from forge_memory.admin.health import repairing, verifying

    opened = open_skill(skill)
    mended = repairing.repair(opened, graph=graph, vectors=vectors)
    notice(f"Mended in Postgres: {len(mended)}.")
    _finish(verifying.verify(opened, graph=graph, vectors=vectors), as_json, {"mended": mended})


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check versions, rights, ports, disk and durability, and say what to do. Starts and changes nothing.

    Exits with 1 on a problem, but not on a warning.
    """
    from forge_memory.admin.health.doctor import examine

    findings = examine(Settings.from_environment())
    is_fine = all(each.status != "problem" for each in findings)
    if as_json:
        print_json({"ok": is_fine, "findings": findings})
    else:
        width = max(len(each.check) for each in findings)
        for each in findings:
            print_text(f"{each.status:7}  {each.check:{width}}  {each.found}")
            if each.advice:
                print_text(f"{'':{width + 11}}{each.advice}")
    sys.exit(0 if is_fine else 1)


def _finish(report: "Report", as_json: bool, more: dict[str, object]) -> None:
    from forge_memory.admin.health.verifying import NO_GRAPH, NOT_ASKED, ON_REPLICA

    unreachable = report.unchecked not in (None, NO_GRAPH, NOT_ASKED, ON_REPLICA)
    status = "damaged" if report.damage else "behind" if report.lag else "unchecked" if unreachable else "ok"
    if as_json:
        print_json({"status": status, **vars(report), **more})
    else:
        _print_report(report)
    sys.exit({"ok": 0, "damaged": 1}.get(status, _ONLY_BEHIND))


def _print_report(report: "Report") -> None:
    from forge_memory.core.differences import LOST

    rows = [("damage", *vars(each).values()) for each in report.damage]
    rows += [("lag", *vars(each).values()) for each in report.lag]
    if rows:
        print_table(("kind", "part", "subject", "difference"), rows[:_MOST_SHOWN])
    if len(rows) > _MOST_SHOWN:
        print_text(f"... and {len(rows) - _MOST_SHOWN} more, which --json lists.")
    compared = ", ".join(f"{name}: {count}" for name, count in report.compared.items())
    print_text(f"Compared {compared}. Differences: {len(rows)}. Waiting for a dream: {report.pending}.")
    if report.unchecked:
        notice(f"The graph was not compared: {report.unchecked.rstrip('.')}.")
    if any(each.part in LOST for each in report.damage):
        notice("History itself is damaged, and only `forge-memory restore` brings it back.")
    if any(each.part not in LOST for each in report.damage):
        notice(f"Run `forge-memory repair --skill {report.skill}`.")
    elif report.lag:
        notice("The graph catches up at the next dream, search or repair.")


@click.command()
@click.option("--skill", "skills", multiple=True, help="May be repeated. Without it, every skill.")
@json_option
def metrics(skills: tuple[str, ...], as_json: bool) -> None:
    """Print sizes, pending evidence and graph lag, as Prometheus reads them."""
    from forge_memory.admin.metrics import as_text, stored_metrics

    settings, names = Settings.from_environment(), [skill_name(skill) for skill in skills]
    if names and (unknown := sorted(set(names).difference(skill_names()))):
        raise NotFoundError(f"There is no skill {unknown[0]!r}. `forge-memory skill list` shows them.")
    families = stored_metrics(settings, names or None)
    if as_json:
        samples = (sample for family in families for sample in family.samples)
        print_json(
            [{"name": sample.name, "labels": sample.labels, "value": sample.value} for sample in samples]
        )
    else:
        click.echo(as_text(families), nl=False)
