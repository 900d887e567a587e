"""Settings, read from FORGE_MEMORY_* environment variables."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from forge_memory.core.errors import InvalidInputError


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """An OpenAI-compatible endpoint that the user configured."""

    url: str
    model: str
    key: str = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Settings:
    home: Path
    postgres_url: str | None = field(default=None, repr=False)
    neo4j_url: str | None = field(default=None, repr=False)
    embedder: Endpoint | None = None
    llm: Endpoint | None = None
    fallback_llms: tuple[Endpoint, ...] = ()
    """Those that capture tries, in order, where `llm` fails."""
    rerank: bool = False

    @classmethod
    def from_environment(cls) -> "Settings":
        return cls(
            home=Path(_setting("HOME") or "~/.forge-memory").expanduser().absolute(),
            postgres_url=_setting("POSTGRES_URL"),
            neo4j_url=_setting("NEO4J_URL"),
            embedder=_endpoint("EMBEDDER", default_model="text-embedding-3-small"),
            llm=_endpoint("LLM", default_model="default"),
            fallback_llms=tuple(
                filter(None, (_endpoint(f"LLM_{n}", default_model="default") for n in range(2, 10)))
            ),
            rerank=_is_on("RERANK"),
        )


def llm_timeout() -> float:
    """The seconds that capture gives a provider for one answer."""
    given = _setting("LLM_TIMEOUT") or "60"
    if not given.replace(".", "", 1).isdecimal() or not float(given):
        raise InvalidInputError(f"FORGE_MEMORY_LLM_TIMEOUT must be seconds, such as 60, not {given[:40]!r}.")
    return float(given)


def is_offline() -> bool:
    """Whether fetching programs and models is forbidden."""
    return _is_on("OFFLINE")


def silence_telemetry() -> None:
    """For a process of our own, before it imports Prefect. Its children inherit this."""
    os.environ.update(PREFECT_SERVER_ANALYTICS_ENABLED="false", DO_NOT_TRACK="1", ORT_DISABLE_TELEMETRY="1")


def _setting(name: str) -> str | None:
    return os.environ.get(f"FORGE_MEMORY_{name}", "").strip() or None


def _is_on(name: str) -> bool:
    given = _setting(name) or "0"
    if given.lower() not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise InvalidInputError(f"FORGE_MEMORY_{name} must be 1 or 0, not {given[:40]!r}.")
    return given.lower() in ("1", "true", "yes", "on")


def _endpoint(name: str, *, default_model: str) -> Endpoint | None:
    url = _setting(f"{name}_URL")
    if url is None:
        return None
    # Local servers ignore the key, but the client insists on one.
    return Endpoint(
        url=url, model=_setting(f"{name}_MODEL") or default_model, key=_setting(f"{name}_KEY") or "unused"
    )
