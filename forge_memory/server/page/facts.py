"""The Facts and Inbox tabs."""

import contextlib
from collections import Counter, defaultdict
from datetime import datetime

from forge_memory.client.backends.base import call
from forge_memory.core.errors import ConflictError, NotFoundError
from forge_memory.core.fact_records import Fact
from forge_memory.engine.requests.facts import FactsHandle, TryApproving
from forge_memory.facts.copies import EDITED_INTO
from forge_memory.postgres.facts import log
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


@router.get("/now")
def now(memory: Scoped) -> datetime:
    """By the clock that dates statements. A browser's may be minutes off."""
    with memory.transaction() as connection:
        return log.stamp(connection, "").now


@router.get("/facts")
def listing(
    memory: Scoped, q: Search, user: str | None = None, state: str | None = None, offset: Offset = 0
) -> Row:
    """Best first in a search, else newest first. Without proposals that wait, or that were edited."""
    theirs = memory.facts(user)
    found = theirs.search(q, history=True, limit=_MOST_FOUND) if q else theirs.list()[::-1]
    is_cut = bool(q) and len(found) == _MOST_FOUND
    found = [fact for fact in found if fact.state != "proposed" and not fact.reason.startswith(EDITED_INTO)]
    chosen = [fact for fact in found if state in (None, fact.state)]
    return page_of(chosen, offset) | {"counts": Counter(fact.state for fact in found), "cut": is_cut}


@router.get("/inbox")
def inbox(memory: Scoped, offset: Offset = 0) -> Row:
    found = page_of(_decisions(memory), offset)
    cards = []
    for each in found["rows"]:
        with contextlib.suppress(ConflictError, NotFoundError):  # Someone has just decided it.
            cards.append(_card(memory, each))
    return found | {"rows": cards}


@router.get("/waiting")
def waiting(memory: Scoped) -> int:
    return len(_decisions(memory))


def _decisions(memory: ScopedMemory) -> list[list[Fact]]:
    """Each proposal alone, and the sides of each dispute together."""
    grouped: dict[object, list[Fact]] = defaultdict(list)
    for fact in memory.inbox():
        grouped[fact.user, fact.state, fact.thread if fact.state == "disputed" else fact.id].append(fact)
    return list(grouped.values())


def _card(memory: ScopedMemory, waiting: list[Fact]) -> Row:
    """`seen` goes back with the decision, which is refused if those facts have changed."""
    first, theirs = waiting[0], memory.facts(waiting[0].user)
    card: Row = {"facts": waiting}
    if first.state == "disputed":
        around = [each for each in theirs.why(first.id).timeline if not each.proposes]
    elif first.proposes == "forget":
        card["target"] = theirs.why(first.target or "").fact
        around = list(filter(None, [card["target"]]))
    else:
        handle = FactsHandle.of({"user": first.user})
        card["outcome"], card["effects"] = call(memory.backend, TryApproving, {"id": first.id}, handle=handle)
        around = [each.before for each in card["effects"]]
    return card | {"seen": {each.id: each.state for each in (*around, *waiting)}}
