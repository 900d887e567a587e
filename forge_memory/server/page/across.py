"""The view across skills, for admins."""

from fastapi import APIRouter

from forge_memory.postgres.page import across
from forge_memory.postgres.page.rows import Row
from forge_memory.server.access import Caller, TheService
from forge_memory.server.page.asking import Offset, Search, page_of

_READS_SHOWN = 10

router = APIRouter()


@router.get("/across")
def across_skills(caller: Caller, service: TheService, q: Search, offset: Offset = 0) -> Row:
    caller.require("admin", "read across skills")
    caller.require_all_users("read across skills")
    found = page_of(service.skills(caller), offset)
    reader = caller.name if caller.name == caller.id else f"{caller.name} ({caller.id})"
    return found | {
        "rows": across.read(service.postgres_url, found["rows"], reader, q),
        "reads": across.latest_reads(service.postgres_url, caller.skills, _READS_SHOWN),
    }
