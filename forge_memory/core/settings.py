"""Settings, read from FORGE_MEMORY_* environment variables."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from forge_memory.core.errors import InvalidInputError


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """An OpenAI-compatible endpoint: its base `url`, the `model` to ask for, and any `key`."""

    url: str
    model: str
    key: str = field(default="unused", repr=False)  # Local servers ignore it.


class Embedder(Protocol):
    """A model of your own that turns texts into vectors. Every client of the skill must use the same one."""

    @property
    def name(self) -> str:
        """Stored with the skill, since two models' vectors cannot be compared."""

    def embed(self, texts: Sequence[str]) -> Any:
        """Turn texts into vectors.

        Args:
            texts: One or more.

        Returns:
            An array, or a list of lists, with a row of one length for each text.

        Raises:
            Exception: Any error reaches the caller as `UnavailableError`.
        """


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Where a client keeps things, and which models it uses. Each field has a FORGE_MEMORY_* variable."""

    home: Path = Path("~/.forge-memory")
    """The folder for the local stack, the models and the spools."""
    postgres_url: str | None = field(default=None, repr=False)
    """With none, the local stack is started."""
    neo4j_url: str | None = field(default=None, repr=False)
    embedder: Endpoint | Embedder | None = None
    """With none, a small model runs in this process."""
    llm: Endpoint | None = None
    """Rewords lessons, reads transcripts for capture, and chooses the calls that answer a question."""
    fallback_llms: tuple[Endpoint, ...] = ()
    """Those that capture tries, in order, where `llm` fails."""
    rerank: bool = False
    """Have a second model reorder the best facts of a search."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "home", Path(self.home).expanduser().absolute())

    @classmethod
    def from_environment(cls) -> "Settings":
        """Read the FORGE_MEMORY_* variables.

        Returns:
            The settings that a client has when it is given none.

        Raises:
            InvalidInputError: A variable has a value that it cannot have.
        """
        return cls(
            home=Path(_setting("HOME") or cls.home),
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
    """The seconds that an LLM is given for one answer."""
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
    return Endpoint(
        url=url, model=_setting(f"{name}_MODEL") or default_model, key=_setting(f"{name}_KEY") or Endpoint.key
    )
