"""serve and mcp."""

import importlib.util
import os
import sys
from typing import Any

import click

from forge_memory.cli.output import notice
from forge_memory.core.errors import InvalidInputError, UnavailableError
from forge_memory.core.masking import check_patterns
from forge_memory.core.observing import logs
from forge_memory.server.config import DEFAULT_PORT, ServerConfig

_EXTRA = ("fastapi", "mcp", "python_multipart", "uvicorn")
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_MOST_BY_DEFAULT = 4
"""Each process may hold 10 connections to Postgres, which by default allows 100."""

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
@click.option(
    "--processes",
    type=click.IntRange(1, 64),
    help=f"How many answer requests. By default one for each core, up to {_MOST_BY_DEFAULT}. Linux only.",
)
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
    "requests_per_minute",
    type=click.IntRange(1),
    default=ServerConfig.requests_per_minute,
    show_default=True,
    help="Requests a minute for each token.",
)
def serve(port: int, host: str, processes: int | None, no_gate: bool, no_dream: bool, **options: Any) -> None:
    """Serve the REST API, MCP and the web page."""
    _prepare("info")
    from forge_memory.server import serving

    config = ServerConfig(gate=not no_gate, auto_dream=not no_dream, **options)
    if host not in _LOOPBACK and not (config.public_url or "").startswith("https:"):
        notice("Warning: tokens travel unencrypted. Put a TLS proxy in front, and name it with --public-url.")
    serving.serve(config, host, port, _process_count(processes), notice)


def _process_count(wanted: int | None) -> int:
    if sys.platform == "linux":
        return wanted or min(len(os.sched_getaffinity(0)), _MOST_BY_DEFAULT)
    if wanted not in (None, 1):
        raise InvalidInputError("The server runs several processes only on Linux. Leave --processes out.")
    return 1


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


def _prepare(log_level: str) -> None:
    if missing := [name for name in _EXTRA if importlib.util.find_spec(name) is None]:
        raise UnavailableError(
            f"The server needs {', '.join(missing)}. Install the extra: pip install 'forge-memory[server]'"
        )
    logs.configure(log_level)
    check_patterns()
