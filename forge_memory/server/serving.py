"""Listen, and serve until interrupted."""

import contextlib
import gc
import multiprocessing
import socket
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import uvicorn
from fastapi import FastAPI

from forge_memory.core.errors import UnavailableError
from forge_memory.postgres.connections import close_pool
from forge_memory.server.app import create_app
from forge_memory.server.config import ServerConfig, sign_in_link
from forge_memory.server.dreamer import RemoteDreamer, dream_on_request
from forge_memory.server.principal import Principal
from forge_memory.server.service import Service
from forge_memory.server.supervisor import Job, Link, Supervisor

_EVERY_ADDRESS = ("0.0.0.0", "::")
_SECONDS_TO_FINISH = 10
_DREAMER = Principal(id="dreamer", name="dreamer", role="agent", skills=None, user=None)


def serve(config: ServerConfig, host: str, port: int, processes: int, tell: Callable[[str], None]) -> None:
    with _listening(host, port, processes) as listeners:
        shown = "127.0.0.1" if host in _EVERY_ADDRESS else f"[{host}]" if ":" in host else host
        url = config.public_url or f"http://{shown}:{listeners[0].getsockname()[1]}"
        app = create_app(replace(config, public_url=url))
        service: Service = app.state.service
        tell(f"Serving {url}, with MCP at /mcp and the REST schema at /openapi.json.")
        if service.tokens.owner_is_signed_in():
            tell(f"To sign another browser in, run `forge-memory token link --url {url}`.")
        else:
            tell(
                f"Sign in as the owner, once, within an hour: {sign_in_link(url, service.tokens.link_code())}"
            )
        # What was imported lives for good. Each full collection would stop all requests to walk it.
        gc.freeze()
        with contextlib.suppress(KeyboardInterrupt):
            if processes == 1:
                _answer_on(listeners[0], app)
            else:
                _supervise(listeners, app, service)
        tell("Stopped.")


def _answer_on(listener: socket.socket, app: FastAPI) -> None:
    # No access log: its lines would hold sign-in codes and users' names.
    settings = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        timeout_keep_alive=30,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    uvicorn.Server(settings).run([listener])


def _supervise(listeners: Sequence[socket.socket], app: FastAPI, service: Service) -> None:
    wanted_dreams, to_dreamer = multiprocessing.Pipe(duplex=False)

    def answer(listener: socket.socket, link: Link) -> None:
        service.wait_for, service.tallies = link.wait_for, link.all_tallies
        service.dreamer = RemoteDreamer(to_dreamer)
        _answer_on(listener, app)

    jobs = [Job("answer", partial(answer, each), each) for each in listeners]
    if service.config.auto_dream:
        jobs.append(Job("dream", lambda _: dream_on_request(wanted_dreams, partial(service.open, _DREAMER))))
    close_pool(service.postgres_url)
    with wanted_dreams, to_dreamer:
        Supervisor(jobs, _SECONDS_TO_FINISH + 5).run()


@contextlib.contextmanager
def _listening(host: str, port: int, count: int) -> Iterator[list[socket.socket]]:
    """Before anything slow, so that a port in use is told at once."""
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(_listen(host, port, is_shared=False))]
        if count > 1:
            # With a socket each, Linux spreads the connections. On one socket, the first to wake takes most.
            # The first socket has shown that no other server has the port, which a shared one would join.
            with listeners[0] as alone:
                port = alone.getsockname()[1]
            listeners = [stack.enter_context(_listen(host, port, is_shared=True)) for _ in range(count)]
        yield listeners


def _listen(host: str, port: int, *, is_shared: bool) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, reuse_port=is_shared
        )
    except OSError as error:
        raise UnavailableError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Choose another with --port or --host."
        ) from error
    # asyncio sets this only on sockets that it made, and without it each answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
