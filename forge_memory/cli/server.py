"""serve, mcp, token and metrics."""

import importlib.util
from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from forge_memory.cli.options import json_option
from forge_memory.cli.output import notice, print_json, print_table, show
from forge_memory.core.errors import InvalidInputError, NotFoundError, UnavailableError
from forge_memory.core.settings import Settings
from forge_memory.server.config import DEFAULT_PORT, ServerConfig, origin_of, sign_in_link
from forge_memory.server.principal import ROLES

if TYPE_CHECKING:
    from forge_memory.postgres.tokens import Token
    from forge_memory.server.tokens import Tokens

_EXTRA = ("fastapi", "limits", "mcp", "python_multipart", "uvicorn")
_LOOPBACK = ("127.0.0.1", "localhost", "::1")

_gate_option = click.option(
    "--no-gate", is_flag=True, help="Let facts be written and erased without approval."
)


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    help="0 picks a free one.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--public-url", metavar="URL", help="The address that others use, such as a TLS proxy's.")
@_gate_option
@click.option("--no-dream", is_flag=True, help="Do not dream when a run ends.")
@click.option(
    "--max-body-mb",
    type=click.IntRange(1),
    default=ServerConfig.max_body_mb,
    show_default=True,
    help="The largest request.",
)
@click.option(
    "--rate-limit",
    type=click.IntRange(1),
    default=ServerConfig.requests_per_minute,
    show_default=True,
    help="Requests a minute for each token.",
)
def serve(
    port: int,
    host: str,
    public_url: str | None,
    no_gate: bool,
    no_dream: bool,
    max_body_mb: int,
    rate_limit: int,
) -> None:
    """Serve the REST API, MCP and the web page."""
    _prepare("info")
    from forge_memory.server import serving

    config = ServerConfig(
        public_url=public_url,
        gate=not no_gate,
        auto_dream=not no_dream,
        max_body_mb=max_body_mb,
        requests_per_minute=rate_limit,
    )
    if host not in _LOOPBACK and not (config.public_url or "").startswith("https:"):
        notice("Warning: tokens travel unencrypted. Put a TLS proxy in front, and name it with --public-url.")
    serving.serve(config, host, port, notice)


@click.command()
@click.option(
    "--skill", required=True, envvar="FORGE_MEMORY_SKILL", show_envvar=True, help="Created if need be."
)
@click.option("--user", help="Whose facts and private items these are. Without it, the skill's own.")
@_gate_option
def mcp(skill: str, user: str | None, no_gate: bool) -> None:
    """Serve the six MCP tools over stdio."""
    _prepare("warning")
    from forge_memory.server.mcp.stdio import serve_stdio

    serve_stdio(skill, user, gate=not no_gate)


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
def create(
    skills: tuple[str, ...],
    all_skills: bool,
    role: str,
    user: str | None,
    name: str | None,
    days: int | None,
    as_json: bool,
) -> None:
    """Print a new token. Only its hash is stored."""
    if bool(skills) == all_skills:
        raise InvalidInputError("Say what the token reaches: --skill NAME, or --all-skills, but not both.")
    made, secret = _tokens().create(skills or None, role=role, user=user, name=name, days=days)
    show({**asdict(made), "token": secret}, as_json, secret)
    notice(f"Created {made.id}, {made.role} for {_reach(made)}. Keep the token: it is not shown again.")
    for missing in _missing(made.skills or ()):
        notice(
            f"There is no skill {missing!r} yet. The Python client and MCP create it. For other REST clients "
            f"and the extension, run `forge-memory skill create {missing}`."
        )


@token.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the tokens, without their secrets."""
    tokens = _tokens().every()
    if as_json:
        print_json(tokens)
    elif tokens:
        rows = ((t.id, t.name, t.role, _reach(t), t.user, t.created_at.date(), _state(t)) for t in tokens)
        print_table(("id", "name", "role", "skills", "user", "created", "state"), rows)
    else:
        notice("There are no tokens yet.")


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


@click.command()
@click.option("--skill", "skills", multiple=True, help="May be repeated. Without it, every skill.")
@json_option
def metrics(skills: tuple[str, ...], as_json: bool) -> None:
    """Print sizes, pending evidence and graph lag, as Prometheus reads them."""
    from forge_memory.admin.metrics import as_text, stored_metrics
    from forge_memory.core.names import skill_name
    from forge_memory.postgres.skills import list_skills
    from forge_memory.stack.local import postgres_url

    settings, names = Settings.from_environment(), [skill_name(each) for each in skills]
    if names and (unknown := sorted(set(names).difference(list_skills(postgres_url(settings))))):
        raise NotFoundError(f"There is no skill {unknown[0]!r}. `forge-memory skill list` shows them.")
    families = stored_metrics(settings, names or None)
    if as_json:
        samples = (sample for family in families for sample in family.samples)
        print_json([{"name": each.name, "labels": each.labels, "value": each.value} for each in samples])
    else:
        click.echo(as_text(families), nl=False)


def _prepare(log_level: str) -> None:
    from forge_memory.core.masking import check_patterns
    from forge_memory.core.observing import logs

    if missing := [name for name in _EXTRA if importlib.util.find_spec(name) is None]:
        raise UnavailableError(
            f"The server needs {', '.join(missing)}. Install the extra: pip install 'forge-memory[server]'"
        )
    logs.configure(log_level)
    check_patterns()


def _tokens() -> "Tokens":
    from forge_memory.server.tokens import Tokens
    from forge_memory.stack.local import postgres_url

    return Tokens(postgres_url(Settings.from_environment()))


def _missing(skills: Iterable[str]) -> list[str]:
    from forge_memory.postgres.skills import list_skills
    from forge_memory.stack.local import postgres_url

    return sorted({*skills} - {*list_skills(postgres_url(Settings.from_environment()))})


def _reach(token: "Token") -> str:
    return "every skill" if token.skills is None else ", ".join(token.skills)


def _state(token: "Token") -> str:
    if token.revoked_at:
        return "revoked"
    if token.expires_at is None:
        return "active"
    return "expired" if token.expires_at <= datetime.now(UTC) else f"until {token.expires_at.date()}"


COMMANDS = (serve, mcp, token, metrics)
