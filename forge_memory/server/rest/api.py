"""All the REST routes."""

from fastapi import APIRouter

from forge_memory.server.rest import facts, general, lessons, runs

router = APIRouter()
for module in (general, runs, lessons, facts):
    router.include_router(module.router)
