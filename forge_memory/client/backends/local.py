"""Carry requests out in this process, on Postgres."""

import sys

from forge_memory.engine.requests.base import Answer, Request
from forge_memory.postgres.context import Skill


class LocalBackend:
    def __init__(self, opened: Skill) -> None:
        self.opened, self.skill = opened, opened.name

    def execute(self, request: Request[Answer]) -> Answer:
        return request.perform(self.opened)

    def close(self) -> None:
        """Connections belong to the process, and idle ones close by themselves."""
        self.opened.clear_caches()
        # A program that never used facts has no index of them, and need not load their code to find that out.
        if indexes_of := getattr(sys.modules.get("forge_memory.facts.search.cache"), "indexes_of", None):
            indexes_of(self.opened).clear()
