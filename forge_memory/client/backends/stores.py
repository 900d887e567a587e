"""The two places that spooled writes can be bound for: Postgres itself, or a server."""

from abc import ABC, abstractmethod
from contextlib import suppress
from datetime import datetime

from forge_memory.client.backends.base import Backend
from forge_memory.client.backends.local import LocalBackend
from forge_memory.core.deadlines import deadline
from forge_memory.core.errors import AccessError, ForgeMemoryError, UnavailableError, VersionError
from forge_memory.core.settings import Settings
from forge_memory.engine.opening import open_skill
from forge_memory.postgres import connections, replays, skills
from forge_memory.postgres.context import Skill
from forge_memory.spool.files import About, Spool, spools_under
from forge_memory.stack.local import LOCAL_STACK, address_of, postgres_url
from forge_memory.stack.postgres_server import PostgresServer

_OPENING_SECONDS = 60
"""Once the store has answered. Opening may create the skill, or migrate it."""


class Store(ABC):
    address: str
    spool: Spool
    backend: Backend | None = None
    instance: str | None = None
    passing_errors: tuple[type[ForgeMemoryError], ...] = (UnavailableError, VersionError)
    """Those that say nothing about the write that met them."""

    @abstractmethod
    def reach(self, timeout: float) -> None:
        """Have a `backend` that answers now, or raise."""

    @property
    def reached(self) -> Backend:
        assert self.backend is not None
        return self.backend

    def describe(self) -> None:
        """Note in the spool where its writes are bound."""
        # A home that cannot be written to is no reason to stop while the store answers.
        with suppress(UnavailableError):
            self.spool.describe(About(address=self.address, instance=self.instance))

    def erased_since(self, moment: datetime) -> set[str]:
        return set()

    def continues(self, instance: str | None) -> bool:
        """Whether a write that was meant for this instance of the skill belongs in the one that is here."""
        return True

    def adopted(self) -> list[Spool]:
        """Spools of other addresses whose writes belong here."""
        return []

    def close(self) -> None:
        if self.backend is not None:
            self.backend.close()


class PostgresStore(Store):
    _skill: Skill
    # A primary that has become a replica refuses every write alike.
    passing_errors = (*Store.passing_errors, AccessError)

    def __init__(self, skill: str, settings: Settings, *, create: bool) -> None:
        self._name, self._settings, self._create = skill, settings, create
        self.address = address_of(settings)
        self._url: str | None = None
        self.spool = Spool.of(settings.home, skill, self.address)
        self.instance = self.spool.about().instance

    def reach(self, timeout: float) -> None:
        url = self._started_url()
        with deadline(timeout), connections.translated():
            # The pool would wait before it told of a refusal.
            if connection := skills.connect_if_present(url):
                connection.close()
        if self.backend is None or url != self._url:
            self._open(url)
        with deadline(timeout):
            if replays.instance_once_writable(self._skill.database) != self.instance:
                self._open(url)
            if self._settings.embedder is not None:
                self._skill.embed(["Are you there?"])

    def erased_since(self, moment: datetime) -> set[str]:
        return replays.erased_since(self._skill.database, moment)

    def continues(self, instance: str | None) -> bool:
        return instance in (None, self.instance) or replays.was_restored(self._skill.database)

    def adopted(self) -> list[Spool]:
        """Those of an address where this very skill was seen, or where none ever answered."""
        return [
            spool
            for spool in spools_under(self._settings.home, self._name)
            if spool.has_waiting() and spool.name != self.spool.name and self._is_heir_to(spool.about())
        ]

    def _is_heir_to(self, other: About) -> bool:
        is_postgres = other.address == LOCAL_STACK or other.address.startswith("postgresql:")
        return is_postgres and other.instance in (None, self.instance)

    def _started_url(self) -> str:
        """A local server that crashed is started again. One that an operator stopped stays so."""
        if self._url and self.address == LOCAL_STACK and PostgresServer(self._settings.home).was_stopped():
            raise UnavailableError("The local Postgres was stopped. Start it with `forge-memory up`.")
        return postgres_url(self._settings)

    def _open(self, url: str) -> None:
        with deadline(_OPENING_SECONDS):
            create = self._create and self.backend is None
            self._skill = open_skill(self._name, self._settings, create=create, for_runs=True)
        self.backend, self._url, self.instance = LocalBackend(self._skill), url, self._skill.database.instance
        self.describe()


class ServerStore(Store):
    def __init__(self, skill: str, settings: Settings, url: str, token: str | None, *, create: bool) -> None:
        from forge_memory.client.backends.wire import Wire

        self._wire = Wire(url, token)
        self._name, self.address, self._home, self._create = skill, url.rstrip("/"), settings.home, create
        # A token may stand for one user, so none replays what another wrote.
        self.spool = Spool.of(settings.home, skill, self.address, (token or "").strip())

    def reach(self, timeout: float) -> None:
        from forge_memory.client.backends.http import HttpBackend

        with deadline(timeout):
            self._wire.send("GET", "/v1/health")
            self._wire.send("GET", "/v1/me")
        if self.backend is None:
            with deadline(_OPENING_SECONDS):
                self.backend = HttpBackend(self._name, self._wire, self._home, create=self._create)

    def close(self) -> None:
        self._wire.close()


def store_for(skill: str, settings: Settings, url: str | None, token: str | None, *, create: bool) -> Store:
    if url is None:
        return PostgresStore(skill, settings, create=create)
    return ServerStore(skill, settings, url, token, create=create)
