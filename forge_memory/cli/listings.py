"""lessons, runs, failures, compare and ask."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

import click

from forge_memory.cli.options import json_option, open_memory, skill_option
from forge_memory.cli.output import show
from forge_memory.core.listings.comparisons import CHANGES
from forge_memory.core.listings.lessons import KINDS, ORDERS, STATES

_Command = Callable[..., Any]


def _start_of(_context: click.Context, _option: click.Parameter, given: str | None) -> datetime | str | None:
    """Dates and words go by this machine's time zone. The client reads or refuses anything else."""
    from dateutil.tz import tzlocal

    from forge_memory.core.spans_of_time import spans_in

    if given is None:
        return given
    spans = spans_in(given, datetime.now(tzlocal()))
    return spans[0].since if spans and spans[0].words == given else given


def _in_span(command: _Command) -> _Command:
    examples = 'ISO 8601, or such as 7d, 12h, yesterday or "this week"'
    since = click.option("--since", metavar="TIME", callback=_start_of, help=f"From this time: {examples}.")
    until = click.option("--until", metavar="TIME", callback=_start_of, help="Before this time.")
    return since(until(command))


def _paged(size: int, rows: str) -> Callable[[_Command], _Command]:
    limit = click.option("--limit", default=size, show_default=True, help=f"The most {rows} to list.")
    offset = click.option("--offset", default=0, help="How many to skip.")
    return lambda command: limit(offset(json_option(command)))


@click.command()
@click.argument("words", nargs=-1)
@skill_option
@_in_span
@click.option("--kind", type=click.Choice(KINDS), help="Only this kind.")
@click.option("--state", type=click.Choice(STATES), help="Only those in this state.")
@click.option("--run", help="Only those first learned in this run.")
@click.option("--item", help="Only those learned on this item.")
@click.option("--order", type=click.Choice(ORDERS), default="newest", help="What comes first.")
@_paged(20, "lessons")
def lessons(words: tuple[str, ...], skill: str | None, as_json: bool, **options: Any) -> None:
    """List what was learned, or only the lessons that hold all of WORDS."""
    show(open_memory(skill).lessons(query=" ".join(words), **options), as_json)


@click.command()
@skill_option
@_in_span
@_paged(20, "runs")
def runs(skill: str | None, as_json: bool, **options: Any) -> None:
    """List the runs, newest first, with what each won and lost against the one before."""
    show(open_memory(skill).runs(**options), as_json)


@click.command()
@skill_option
@_in_span
@click.option("--run", help="Only in this run.")
@click.option("--item", help="Only on this item.")
@_paged(10, "errors and tasks")
def failures(skill: str | None, as_json: bool, **options: Any) -> None:
    """List the errors that recur, with their cost, trend and way out, and the tasks that fail most."""
    show(open_memory(skill).failures(**options), as_json)


@click.command()
@click.argument("names", metavar="[[BEFORE] AFTER]", nargs=-1)
@skill_option
@click.option("--change", type=click.Choice(CHANGES), help="List only these tasks.")
@_paged(10, "tasks of each change")
def compare(names: tuple[str, ...], skill: str | None, as_json: bool, **options: Any) -> None:
    """Say which tasks a run won and lost against another, and what differed for each loss.

    One run is compared with the run before it. With none named, that is the latest run.
    """
    if len(names) > 2:
        raise click.UsageError("Name two runs at most.")
    before, after = (None, None, *names)[-2:]
    show(open_memory(skill).compare(before, after, **options), as_json)


@click.command()
@click.argument("question", nargs=-1, required=True)
@skill_option
@click.option("--timezone", metavar="NAME", help="For words such as yesterday. By default, this machine's.")
@click.option("--llm/--no-llm", default=True, help="Whether a configured LLM chooses the calls.")
@json_option
def ask(question: tuple[str, ...], skill: str | None, as_json: bool, **options: Any) -> None:
    """Answer a question in words, such as "why did last night's run do worse?"."""
    show(open_memory(skill).ask(" ".join(question), **options), as_json)
