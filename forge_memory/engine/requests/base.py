"""What all requests have in common."""

import importlib
import pkgutil
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from forge_memory.core.names import Role
from forge_memory.core.values import Value
from forge_memory.postgres.context import Skill

Answer = TypeVar("Answer")

WRITTEN_AT_HEADER = "Forge-Written-At"
RUN_STARTED_HEADER = "Forge-Run-Started"

REQUESTS: list[type["Request[Any]"]] = []
"""Each that has a route. They register as their modules are imported."""


class Needs(NamedTuple):
    """What a token must be, to make a request."""

    role: Role
    action: str = ""
    """For the refusal: the token "may not ..."."""
    all_users: bool = False
    """It affects other users, so a token that is bound to one may not."""


class Request(Value, Generic[Answer]):
    """A subclass's docstring is its route's. An argument named `user` is held to a bound token's user."""

    route: ClassVar[tuple[Literal["GET", "POST"], str]]
    """Below /v1/skills/{skill}. Ids are any text, slashes included, so they never travel in the path."""
    needs: ClassVar[Needs] = Needs("proposer")
    metric: ClassVar[str | None] = None
    """The operation's name in metrics, spans and logs."""

    written_at: datetime | None = None
    """When a write that waited out an outage was made. It stands in for the server's clock. Unlike `at`, it
    is no part of the content, so the write is the same one whether it arrives on time, late, or both."""
    reader: str | None = None
    """The user of a bound token, whose rows alone may be read."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "route" in vars(cls):
            REQUESTS.append(cls)

    def perform(self, skill: Skill) -> Answer:
        raise NotImplementedError

    @classmethod
    def answer_type(cls) -> Any:
        return cls.perform.__annotations__["return"]


def register_all() -> None:
    """A client imports a module of requests only to make one of them. A server needs them all."""
    package = importlib.import_module(__package__)
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{__package__}.{module.name}")


@dataclass(frozen=True)
class Created:
    id: str
