"""The Facts and Inbox tabs."""

from collections import Counter, defaultdict

from forge_memory.core.fact_records import Fact
from forge_memory.postgres.page import facts
from forge_memory.postgres.page.rows import Row
from forge_memory.server.access import Scoped
from forge_memory.server.page.asking import Offset, Search, page_of, skill_router
from forge_memory.server.scope import ScopedMemory

_USERS_OFFERED = 100
_MOST_FOUND = 100

router = skill_router()


@router.get("/users")
def users(memory: Scoped) -> Row:
    with memory.transaction() as connection:
        return facts.users(connection, _USERS_OFFERED)


@router.get("/facts")
def listing(
    memory: Scoped, q: Search, user: str | None = None, state: str | None = None, offset: Offset = 0
) -> Row:
    """Best first in a search, else newest first. Proposals are the inbox's."""
    theirs = memory.facts(user)
    found = theirs.search(q, history=True, limit=_MOST_FOUND) if q else theirs.list()[::-1]
    found = [fact for fact in found if fact.state != "proposed"]
    chosen = [fact for fact in found if state in (None, fact.state)]
    return page_of(chosen, offset) | {"counts": Counter(fact.state for fact in found)}


@router.get("/inbox")
def inbox(memory: Scoped, offset: Offset = 0) -> Row:
    found = page_of(_decisions(memory), offset)
    return found | {"rows": [{"facts": each, "target": _target(memory, each[0])} for each in found["rows"]]}


@router.get("/waiting")
def waiting(memory: Scoped) -> int:
    return len(_decisions(memory))


def _decisions(memory: ScopedMemory) -> list[list[Fact]]:
    """Each proposal alone, and the sides of each dispute together."""
    grouped: dict[object, list[Fact]] = defaultdict(list)
    for fact in memory.inbox():
        grouped[fact.user, fact.state, fact.thread if fact.state == "disputed" else fact.id].append(fact)
    return list(grouped.values())


def _target(memory: ScopedMemory, proposal: Fact) -> Fact | None:
    return memory.facts(proposal.user).why(proposal.target).fact if proposal.target else None
