"""Carry requests out in this process, on Postgres."""

from forge_memory.engine.requests.base import Answer, Request
from forge_memory.facts.search.cache import indexes_of
from forge_memory.postgres.context import Skill


class LocalBackend:
    def __init__(self, opened: Skill) -> None:
        self.opened, self.skill = opened, opened.name

    def execute(self, request: Request[Answer]) -> Answer:
        return request.perform(self.opened)

    def close(self) -> None:
        """Connections belong to the process, and idle ones close by themselves."""
        self.opened.clear_caches()
        indexes_of(self.opened).clear()
