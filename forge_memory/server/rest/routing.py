"""What the REST routers have in common."""

from dataclasses import dataclass
from typing import Any, Literal

from fastapi import APIRouter

SKILL = "/v1/skills/{skill}"


@dataclass(frozen=True)
class Problem:
    error: Literal["invalid_input", "access", "not_found", "conflict", "version", "unavailable", "internal"]
    message: str


DOCUMENTED: dict[str, Any] = {
    "responses": {"default": {"model": Problem, "description": "An error"}},
    "generate_unique_id_function": lambda route: route.name,
}


def rest_router(prefix: str, *tags: str) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[*tags], **DOCUMENTED)
