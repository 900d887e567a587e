"""Attempts that the memory turned away wait in a spool of the hooks' own.

Other spools are bound to one token. This one goes with the repository, so a new install empties it.
"""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, cast

from forge_memory.client.backends.replay import replay
from forge_memory.client.backends.spooled import as_write
from forge_memory.client.backends.stores import Store, store_for
from forge_memory.core.errors import InvalidInputError, NotFoundError
from forge_memory.core.names import skill_name
from forge_memory.core.reading import sessions
from forge_memory.core.settings import Settings
from forge_memory.engine.requests.base import Answer, Request
from forge_memory.engine.requests.runs import GetAttempt, Record
from forge_memory.hooks.config import Config
from forge_memory.spool.files import About, Spool
from forge_memory.spool.writes import subjects

AGENT = sessions.HOOKS_AGENT
_TIMEOUT = 5


class Holding:
    """A backend that only spools."""

    def __init__(self, config: Config) -> None:
        self._config, self._settings = config, Settings.from_environment()
        self.skill = skill_name(config.skill)
        self._spool = Spool.of(self._settings.home, self.skill, "hooks", config.repository)

    def execute(self, request: Request[Answer]) -> Answer:
        # An attempt's ids are its own, so whatever is already stored under one is this write.
        write, answer = as_write(request, fresh_id=True)
        if write and isinstance(request, Record) and request.at:
            # An erasure since the work was done takes it along, though it was read later.
            write = replace(write, at=min(write.at, request.at))
        if write:
            self._describe()
            self._spool.append(write)
        return cast(Answer, answer)

    def close(self) -> None:
        """Nothing is open."""

    def deliver(self, *, refused: bool) -> bool:
        """Whether anything was stored. With `refused`, what was set aside is tried again too."""
        waiting, set_aside = self._spool.counts()
        if not waiting and not (refused and set_aside):
            return False
        with closing(self._store()) as store:
            store.reach(_TIMEOUT)
            with self._spool.replaying():
                return "replayed" in list(replay(store, self._spool, refused=refused))

    def first_wanted(self, request: Mapping[str, Any], start: int) -> int:
        """The first step from `start` on that the memory lacks. Past the last, if the request was erased."""
        id, end = request["id"], len(request["actions"])
        began = datetime.fromisoformat(request["at"]) if request["at"] else datetime.fromtimestamp(0, UTC)
        with closing(self._store()) as store:
            store.reach(_TIMEOUT)

            def steps_of(part: str) -> int | None:
                try:
                    return len(store.reached.execute(GetAttempt.of({"id": part})).actions)
                except NotFoundError:
                    return None

            start = sessions.first_unstored(id, start, end, steps_of)
            names = subjects(user=self._config.user, item=request["item"], attempt=id)
            names += subjects(attempt=sessions.part_id(id, start))
            return end if start >= end or store.erased_since(began).intersection(names) else start

    def take_back(self) -> None:
        """Before the token changes: what an outage left in its spool would wait for that token for ever."""
        if self._config.url is None:
            return
        with closing(self._store()) as store:
            theirs = store.spool
        if not any(theirs.counts()):
            return
        self._describe()
        with theirs.replaying():
            for number in sorted([*theirs.waiting(), *theirs.refused()]):
                try:
                    write = theirs.read(number)
                except InvalidInputError:
                    continue  # `spool show` tells of a damaged file.
                run = write.on.get("run", {}) if write else {}
                is_ours = run.get("id", "").startswith(f"{AGENT}-")
                if write and is_ours and run.get("environment") == self._config.environment:
                    self._spool.append(write)
                    theirs.remove(number)

    def _describe(self) -> None:
        self._spool.describe(About(address=f"the hooks of {self._config.repository}"))

    def _store(self) -> Store:
        return store_for(self.skill, self._settings, self._config.url, self._config.token, create=True)
