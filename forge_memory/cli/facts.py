"""facts: state, find, explain and review one user's facts."""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from forge_memory.cli.deciding import login
from forge_memory.cli.options import dry_run_option, json_option, open_memory, open_skill, skill_option
from forge_memory.cli.output import notice, show, show_table
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.fact_records import STATES, Fact
from forge_memory.core.records import Receipt
from forge_memory.core.remains import narrate

if TYPE_CHECKING:
    from forge_memory import Facts

Command = Callable[..., None]

user_option = click.option("--user", help="Whose facts. Left out, the skill's own.")
_holder_option = click.option("--user", help="Whose fact. Needed only where several users have that id.")


@click.group()
def facts() -> None:
    """Facts about users and the world: when they were true, and how sure they are."""


def _options(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda built, option: option(built), reversed(options), command)


_common = _options(skill_option, user_option, json_option)
_by_id = _options(skill_option, _holder_option, json_option)
_statement = _options(
    click.option("--key", help="What it is about, such as appointment.day."),
    click.option("--value", help="What it says of that."),
    click.option("--source", help="Who or what said it."),
    click.option("--reliability", type=float, help="Of the source, from 0 to 1."),
    click.option("--confidence", type=float, help="Of the statement, from 0 to 1."),
    click.option("--importance", type=float, help="From 0 to 1."),
    click.option(
        "--basis", type=click.Choice(["observation", "claim", "inference"]), help="How it is known."
    ),
    click.option("--kind", help="Sets how fast it fades: identity, job, price, deadline, event and others."),
    click.option("--at", metavar="TIME", help="When it was learned (ISO 8601)."),
    click.option("--valid-from", metavar="TIME", help="When it became true."),
    click.option("--valid-until", metavar="TIME", help="When it stopped being true."),
    click.option("--expires-at", metavar="TIME", help="When to stop serving it."),
    click.option("--tag", "tags", multiple=True, help="May be repeated."),
    click.option("--entity", "entities", multiple=True, help="May be repeated."),
    click.option("--session", help="The conversation that it comes from."),
    click.option("--agent", help="The agent that logs it."),
    click.option("--id", help="Makes a retry safe."),
)
_times = _options(
    click.option("--valid-at", metavar="TIME", help="What was true then (ISO 8601)."),
    click.option("--known-at", metavar="TIME", help="What was believed then (ISO 8601)."),
    click.option("--history", is_flag=True, help="Include what is past or superseded."),
)


@facts.command()
@click.argument("text")
@_statement
@click.option("--propose", is_flag=True, help="Wait for approval.")
@_common
def remember(
    text: str, propose: bool, skill: str | None, user: str | None, as_json: bool, **fields: Any
) -> None:
    """State a fact."""
    fact = open_memory(skill, create=True).facts(user, gate=propose).remember(text, **fields)
    if not fact.id:
        raise InvalidInputError(f"Nothing was stored: {fact.reason}.")
    _tell(fact, as_json)


@facts.command()
@click.argument("fact_id", metavar="ID")
@click.argument("text")
@_statement
@_by_id
def correct(
    fact_id: str, text: str, skill: str | None, user: str | None, as_json: bool, **fields: Any
) -> None:
    """Say that a fact was never true, and what is."""
    _tell(_holder(skill, user, fact_id, signed=False).correct(fact_id, text, **fields), as_json)


@facts.command()
@click.argument("query", default="")
@_times
@click.option("--key", help="Only facts with this key.")
@click.option("--kind", help="Only facts of this kind.")
@click.option("--tag", help="Only facts with this tag.")
@click.option("--entity", help="Only facts about this entity.")
@click.option("--session", help="Only facts from this session.")
@click.option("--since", metavar="TIME", help="Only facts stated since then.")
@click.option("--limit", default=10, show_default=True, help="The most facts to list.")
@_common
def search(query: str, skill: str | None, user: str | None, as_json: bool, **filters: Any) -> None:
    """Find facts, best first; with no query, newest first."""
    _table(open_memory(skill).facts(user).search(query, **filters), as_json)


@facts.command()
@click.argument("query", default="")
@_times
@click.option("--max-tokens", default=300, show_default=True, help="The packet's budget.")
@_common
def context(query: str, skill: str | None, user: str | None, as_json: bool, **options: Any) -> None:
    """Print the packet of facts that an agent would get."""
    packet = open_memory(skill).facts(user).context(query, **options)
    if as_json or packet.text:
        show(packet, as_json, packet.text)
    else:
        notice("Nothing applies.")


@facts.command("list")
@click.option("--state", type=click.Choice(STATES), help="Only facts in this state.")
@click.option("--limit", type=int, help="The most facts to list.")
@_common
def list_(state: str | None, limit: int | None, skill: str | None, user: str | None, as_json: bool) -> None:
    """List facts, in any state."""
    _table(open_memory(skill).facts(user).list(state, limit=limit), as_json)


@facts.command()
@skill_option
@click.option("--user", help="Only this user's.")
@json_option
def inbox(skill: str | None, user: str | None, as_json: bool) -> None:
    """List the proposals and disputes that wait for a person."""
    _table(open_memory(skill).inbox(user=user), as_json)


@facts.command()
@click.argument("id")
@_by_id
def why(id: str, skill: str | None, user: str | None, as_json: bool) -> None:
    """Explain a fact's state, with its timeline and its log."""
    show(_holder(skill, user, id).why(id), as_json)


def _mark(name: str, help: str) -> None:
    @facts.command(name, help=help)
    @click.argument("id")
    @_by_id
    def command(id: str, skill: str | None, user: str | None, as_json: bool) -> None:
        _tell(getattr(_holder(skill, user, id), name)(id), as_json)


_mark("confirm", "Vouch for a fact, which settles a dispute in its favour.")
_mark("archive", "Keep a fact out of searches.")
_mark("restore", "Bring an archived fact back.")


@facts.command()
@click.argument("id")
@click.argument("type")
@click.argument("other")
@_by_id
def link(id: str, type: str, other: str, skill: str | None, user: str | None, as_json: bool) -> None:
    """Add a typed edge from one fact to another."""
    _tell(_holder(skill, user, id).link(id, type, other), as_json)


@facts.command()
@click.argument("id")
@click.option("--text", help="Approve it with this wording.")
@click.option("--value", help="Approve it with this value.")
@_by_id
def approve(id: str, skill: str | None, user: str | None, as_json: bool, **edits: Any) -> None:
    """Let a proposal take effect."""
    _tell(_holder(skill, user, id).approve(id, **edits), as_json)


@facts.command()
@click.argument("id")
@click.option("--reason", default="", help="Why; `why` shows it.")
@_by_id
def reject(id: str, reason: str, skill: str | None, user: str | None, as_json: bool) -> None:
    """Turn a proposal down."""
    _tell(_holder(skill, user, id).reject(id, reason), as_json)


@facts.command()
@click.argument("id")
@dry_run_option
@_by_id
def forget(id: str, dry_run: bool, skill: str | None, user: str | None, as_json: bool) -> None:
    """Erase a fact from everywhere. `forge-memory forget --user` erases all of a user's."""
    _tell(_holder(skill, user, id).forget(id, dry_run=dry_run), as_json)


@facts.command()
@click.option("--limit", default=100, show_default=True, help="The most lines to list.")
@_common
def audit(limit: int, skill: str | None, user: str | None, as_json: bool) -> None:
    """List who did what, newest first."""
    events = open_memory(skill).facts(user).audit(limit=limit)
    rows = []
    for each in events:
        subject, by = each.id if each.text else each.target, each.agent or each.source
        rows.append((f"{each.at:%Y-%m-%d %H:%M:%S}", each.action, subject, by, each.text[:80]))
    show_table(events, as_json, ("When (UTC)", "Action", "Subject", "By", "Text"), rows)


def _holder(skill: str | None, user: str | None, id: str, *, signed: bool = True) -> "Facts":
    """With no user given, the id is enough where only one user has it."""
    from forge_memory.facts.upkeep import holders

    memory = open_memory(skill)
    found = [user] if user is not None else holders(open_skill(memory.skill), id) or [None]
    if len(found) > 1 and None not in found:
        raise InvalidInputError(f"Several users have a fact {id!r}. Name one with --user.")
    return memory.facts(None if None in found else found[0], agent=login() if signed else None)


def _tell(outcome: Fact | Receipt, as_json: bool) -> None:
    if isinstance(outcome, Fact):
        show(outcome, as_json, f"{outcome.id} is {outcome.state}: {outcome.reason}.")
    else:
        done = "Would erase" if outcome.dry_run else f"Receipt {outcome.id}. Erased"
        show(
            outcome,
            as_json,
            f"{done} facts: {outcome.removed['facts']}, log entries: {outcome.removed['fact_entries']}.\n"
            + narrate(outcome),
        )


def _table(found: Sequence[Fact], as_json: bool) -> None:
    rows = []
    for fact in found:
        state = f"{fact.state} ({fact.proposes})" if fact.proposes else fact.state
        rows.append((fact.id, fact.user, state, f"{fact.confidence:.0%}", fact.normalized[:200]))
    show_table(found, as_json, ("Fact", "User", "State", "Confidence", "Text"), rows, "No fact matches.")
