"""From the arguments of `Memory` to a backend. Those that a program does not use are not imported."""

from contextlib import closing
from dataclasses import replace
from typing import Any, Literal

from forge_memory.client.backends.base import Backend
from forge_memory.client.backends.local import LocalBackend
from forge_memory.core.deadlines import deadline
from forge_memory.core.errors import InvalidInputError, UnavailableError
from forge_memory.core.names import skill_name
from forge_memory.core.settings import Embedder, Settings
from forge_memory.engine.opening import open_skill

OnOutage = Literal["raise", "continue"]
DEFAULT_TIMEOUT = 5.0
_LONGEST_TIMEOUT = 3_600


def backend_for(
    skill: str | None,
    create: bool,
    url: str | None,
    token: str | None,
    on_outage: OnOutage,
    timeout: float | None,
    settings: Settings | None,
    embedder: Embedder | None,
) -> Backend:
    validate_outage_options(on_outage, timeout)
    if url is None and token is not None:
        raise InvalidInputError("A token is for a server. Give its url too.")
    if url is None and skill is None:
        raise InvalidInputError('Name a skill, as in Memory("stig"), or give a url and a token.')
    if url is not None and embedder is not None:
        raise InvalidInputError("A server embeds with its own model. Leave embedder out, or the url.")
    if not isinstance(settings, Settings | None):
        raise InvalidInputError(f"settings must be a Settings, not {type(settings).__name__}.")
    if url is not None and on_outage == "raise":
        from forge_memory.client.backends.http import HttpBackend
        from forge_memory.client.backends.wire import Wire

        return HttpBackend(skill, Wire(url, token), settings.home if settings else None, create=create)
    settings = settings or Settings.from_environment()
    if embedder is not None:
        settings = replace(settings, embedder=embedder)

    if on_outage == "continue":
        from forge_memory.client.backends.spooling import SpoolingBackend
        from forge_memory.client.backends.stores import store_for

        seconds = timeout or DEFAULT_TIMEOUT
        name = _only_skill(url or "", token, seconds) if skill is None else skill_name(skill)
        return SpoolingBackend(store_for(name, settings, url, token, create=create), seconds)
    return LocalBackend(open_skill(skill_name(skill), settings, create=create, for_runs=True))


def validate_outage_options(on_outage: object, timeout: Any) -> None:
    if on_outage not in ("raise", "continue"):
        raise InvalidInputError(f'on_outage must be "raise" or "continue", not {str(on_outage)[:40]!r}.')
    if timeout is not None and on_outage == "raise":
        raise InvalidInputError('timeout says when a call goes on without memory. Give on_outage="continue".')
    is_number = isinstance(timeout, int | float) and not isinstance(timeout, bool)
    if timeout is not None and not (is_number and 0 < timeout <= _LONGEST_TIMEOUT):
        raise InvalidInputError(
            f"timeout must be seconds, above 0 and up to {_LONGEST_TIMEOUT}, not {str(timeout)[:40]!r}."
        )


def _only_skill(url: str, token: str | None, timeout: float) -> str:
    from forge_memory.client.backends.http import only_skill
    from forge_memory.client.backends.wire import Wire

    try:
        with deadline(timeout), closing(Wire(url, token)) as wire:
            return only_skill(wire)
    except UnavailableError as error:
        raise UnavailableError(
            f"{error} Name the skill, and Memory can be opened during an outage."
        ) from error
