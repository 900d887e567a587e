"""token create, list, revoke and link."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from forge_memory.cli.options import database_url, json_option, skill_names
from forge_memory.cli.output import notice, show, show_table
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.names import ROLES
from forge_memory.server.config import DEFAULT_PORT, origin_of, sign_in_link

if TYPE_CHECKING:
    from forge_memory.postgres.tokens import Token
    from forge_memory.server.tokens import Tokens


@click.group()
def token() -> None:
    """Create, list and revoke the server's tokens."""


@token.command()
@click.option("--skill", "skills", multiple=True, help="A skill that it reaches. May be repeated.")
@click.option("--all-skills", is_flag=True, help="Every skill, present and future.")
@click.option("--role", type=click.Choice(ROLES), default="agent", show_default=True, help="What it may do.")
@click.option("--user", help="Bind it to this user. Without it, it acts for any.")
@click.option("--name", help="A label, for `token list` and the audit log.")
@click.option("--days", type=int, help="Let it expire after this many days.")
@json_option
def create(skills: tuple[str, ...], all_skills: bool, as_json: bool, **options: Any) -> None:
    """Print a new token. Only its hash is stored."""
    if bool(skills) == all_skills:
        raise InvalidInputError("Say what the token reaches: --skill NAME, or --all-skills, but not both.")
    made, secret = _tokens().create(skills or None, **options)
    show({**asdict(made), "token": secret}, as_json, secret)
    notice(f"Created {made.id}, {made.role} for {_reach(made)}. Keep the token: it is not shown again.")
    for missing in sorted({*(made.skills or ())}.difference(skill_names())):
        notice(
            f"There is no skill {missing!r} yet. The Python client and MCP create it. For other REST clients "
            f"and the extension, run `forge-memory skill create {missing}`."
        )


@token.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the tokens, without their secrets."""
    tokens = _tokens().every()
    headers = ("id", "name", "role", "skills", "user", "created", "state")
    rows = [(t.id, t.name, t.role, _reach(t), t.user, t.created_at.date(), _state(t)) for t in tokens]
    show_table(tokens, as_json, headers, rows, "There are no tokens yet.")


@token.command()
@click.argument("id")
def revoke(id: str) -> None:
    """End a token at once, with the browser sessions that it began."""
    _tokens().revoke(id)
    notice(f"Revoked {id}.")


@token.command()
@click.argument("id", required=False)
@click.option("--url", default=f"http://127.0.0.1:{DEFAULT_PORT}", show_default=True, help="The server's.")
@json_option
def link(id: str | None, url: str, as_json: bool) -> None:
    """Print a link that signs a browser in, once, within an hour: as the owner, or as the token ID."""
    address = sign_in_link(origin_of(url), _tokens().link_code(id))
    show({"link": address}, as_json, address)


def _tokens() -> "Tokens":
    from forge_memory.server.tokens import Tokens

    return Tokens(database_url())


def _reach(token: "Token") -> str:
    return "every skill" if token.skills is None else ", ".join(token.skills)


def _state(token: "Token") -> str:
    if token.revoked_at:
        return "revoked"
    if token.expires_at is None:
        return "active"
    return "expired" if token.expires_at <= datetime.now(UTC) else f"until {token.expires_at.date()}"
