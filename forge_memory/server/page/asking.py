"""The parameters that the page's routes share."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Depends, Query

from forge_memory.core import inputs
from forge_memory.postgres.page.rows import Row, within

PAGE_SIZE = 25


def skill_router() -> APIRouter:
    return APIRouter(prefix="/skills/{skill}")


async def _search(q: Annotated[str, Query(max_length=500)] = "") -> str:
    return inputs.text(q, "The search").strip()


async def _id(id: str) -> str:
    return inputs.identifier(id, "The id")


Search = Annotated[str, Depends(_search)]
Id = Annotated[str, Depends(_id)]
Offset = Annotated[int, Query(ge=0, le=10**9)]


def page_of(everything: Sequence[object], offset: int) -> Row:
    offset = within(len(everything), offset, PAGE_SIZE)
    rows = everything[offset : offset + PAGE_SIZE]
    return {"rows": rows, "total": len(everything), "offset": offset, "limit": PAGE_SIZE}
