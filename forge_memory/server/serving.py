"""Listen, and serve until interrupted."""

import gc
import socket
from collections.abc import Callable
from dataclasses import replace

import uvicorn

from forge_memory.core.errors import UnavailableError
from forge_memory.server.app import create_app
from forge_memory.server.config import ServerConfig, sign_in_link
from forge_memory.server.service import Service

_EVERY_ADDRESS = ("0.0.0.0", "::")


def serve(config: ServerConfig, host: str, port: int, tell: Callable[[str], None]) -> None:
    with _listen(host, port) as listener:
        shown = "127.0.0.1" if host in _EVERY_ADDRESS else f"[{host}]" if ":" in host else host
        url = config.public_url or f"http://{shown}:{listener.getsockname()[1]}"
        app = create_app(replace(config, public_url=url))
        service: Service = app.state.service
        tell(f"Serving {url}, with MCP at /mcp and the REST schema at /openapi.json.")
        if service.tokens.owner_is_signed_in():
            tell(f"To sign another browser in, run `forge-memory token link --url {url}`.")
        else:
            tell(
                f"Sign in as the owner, once, within an hour: {sign_in_link(url, service.tokens.link_code())}"
            )
        # No access log: its lines would hold sign-in codes and users' names.
        settings = uvicorn.Config(
            app, log_config=None, access_log=False, timeout_keep_alive=30, timeout_graceful_shutdown=10
        )
        # What was imported lives for good. Each full collection would stop all requests to walk it.
        gc.freeze()
        try:
            uvicorn.Server(settings).run([listener])
        except KeyboardInterrupt:
            tell("Stopped.")


def _listen(host: str, port: int) -> socket.socket:
    """Before anything slow, so that a port in use is told at once."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise UnavailableError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Choose another with --port or --host."
        ) from error
    # asyncio sets this only on sockets that it made, and without it each answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
