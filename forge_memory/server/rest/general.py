"""Health, the caller, and skills."""

from dataclasses import asdict, dataclass

from forge_memory.core.names import Role
from forge_memory.engine.requests.base import Created
from forge_memory.server.access import Caller, Scoped, SkillName, TheService
from forge_memory.server.rest.routing import rest_router

router = rest_router("/v1", "general")


@dataclass(frozen=True)
class Identity:
    id: str
    name: str
    role: Role
    skills: tuple[str, ...] | None
    user: str | None
    csrf_token: str | None


@router.get("/health")
def health(service: TheService) -> dict[str, str]:
    """Needs no token. Answers 503 while Postgres is unreachable."""
    service.check()
    return {"status": "ok"}


@router.get("/me")
def me(caller: Caller) -> Identity:
    """What this token is bound to. Null for `skills` is every skill."""
    return Identity(**asdict(caller))


@router.get("/skills")
def list_skills(caller: Caller, service: TheService) -> list[str]:
    return service.skills(caller)


@router.get("/skills/{skill}")
def get_skill(memory: Scoped) -> Created:
    return Created(memory.skill)


@router.put("/skills/{skill}")
def create_skill(skill: SkillName, caller: Caller, service: TheService) -> Created:
    """Create the skill unless it exists. That takes a token that names it, or an admin's for every skill."""
    return Created(service.open(caller, skill, create=True).skill)
