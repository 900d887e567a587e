"""What the REST routers have in common."""

from fastapi import APIRouter

from forge_memory.server.rest.bodies import Problem

SKILL = "/v1/skills/{skill}"


def rest_router(prefix: str, tag: str) -> APIRouter:
    """Ids are any text, slashes included, so they travel in the body or the query, never in the path."""
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        responses={"default": {"model": Problem, "description": "An error"}},
        generate_unique_id_function=lambda route: route.name,
    )
