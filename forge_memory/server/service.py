"""What one server holds: its tokens, its open skills and its dreamer."""

import threading
from collections import defaultdict
from collections.abc import Callable

from forge_memory.core.errors import ForgeMemoryError, NotFoundError, UnavailableError
from forge_memory.core.observing import tallies
from forge_memory.core.settings import Settings
from forge_memory.engine.opening import open_skill
from forge_memory.postgres import tokens, visibility
from forge_memory.postgres.context import Skill
from forge_memory.postgres.skills import list_skills
from forge_memory.server.config import ServerConfig
from forge_memory.server.dreamer import Dreamer
from forge_memory.server.principal import Principal
from forge_memory.server.rates import RateLimiter
from forge_memory.server.scope import ScopedMemory
from forge_memory.server.tokens import Tokens
from forge_memory.stack.local import postgres_url


class Service:
    def __init__(self, config: ServerConfig) -> None:
        self.config = config
        self.settings = Settings.from_environment()
        self.postgres_url = postgres_url(self.settings)
        self.tokens = Tokens(self.postgres_url)
        # With several processes, `serving` replaces these three with ones that span them all.
        self.dreamer = Dreamer()
        self.wait_for: Callable[[str, int], int] = RateLimiter().wait_for
        self.tallies: Callable[[], tallies.Totals] = tallies.totals
        self._opened: dict[str, Skill] = {}
        self._opening: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def check(self) -> None:
        """Raises if Postgres is unreachable, without the cause: anyone may ask."""
        try:
            with tokens.transaction(self.postgres_url):
                pass
        except ForgeMemoryError as error:
            raise UnavailableError(
                "Postgres is unavailable. Run `forge-memory status` on the server."
            ) from error

    def skills(self, principal: Principal) -> list[str]:
        """Those that exist, and that the principal reaches."""
        return [skill for skill in list_skills(self.postgres_url) if principal.reaches(skill)]

    def open(self, principal: Principal, skill: str, *, create: bool = False) -> ScopedMemory:
        """The one way from a caller to a skill."""
        name = principal.require_skill(skill)
        opened = self._opened.get(name)
        if opened is None or not self._still_stands(opened):
            opened = self._reopen(principal, name, opened, create)
        return ScopedMemory(opened, principal, self.dreamer if self.config.auto_dream else None)

    def _reopen(self, principal: Principal, name: str, stale: Skill | None, create: bool) -> Skill:
        if name not in list_skills(self.postgres_url):
            self._opened.pop(name, None)
            if not create:
                raise NotFoundError(f"There is no skill {name!r}. `forge-memory skill create` makes one.")
            if principal.skills is None:
                principal.require("admin", "create a skill that it was not issued for")
        with self._opening[name]:
            if self._opened.get(name) in (None, stale):
                self._opened[name] = open_skill(name, self.settings, create=create, for_runs=True)
            return self._opened[name]

    def _still_stands(self, opened: Skill) -> bool:
        """A skill that was dropped and made again must not be answered from the old one's caches."""
        try:
            with tokens.connected(self.postgres_url) as connection:
                return visibility.instance_of(connection, opened.name) == opened.database.instance
        except NotFoundError:
            return False
