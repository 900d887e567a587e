"""Take a spool's writes to their store, in order. A write leaves the spool only after it has arrived."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from dream.model import digest
from forge_memory.client.backends.base import Backend
from forge_memory.client.backends.spooled import as_request
from forge_memory.client.backends.stores import Store
from forge_memory.core.deadlines import deadline
from forge_memory.core.errors import ConflictError, ForgeMemoryError, NotFoundError
from forge_memory.core.observing.calls import count_outage
from forge_memory.core.observing.events import event
from forge_memory.core.records import NO_PACKET
from forge_memory.engine.requests.base import Request
from forge_memory.engine.requests.runs import InRun, Record
from forge_memory.spool.files import Spool
from forge_memory.spool.writes import Write

Outcome = Literal["replayed", "refused", "erased"]

SECONDS_PER_FACT = 0.02
"""Added to the deadline of a batch."""
_SECONDS_PER_WRITE = 30


def replay(store: Store, spool: Spool, *, refused: bool = False) -> Iterator[Outcome]:
    """Until none waits. The caller holds `spool.replaying()`. With `refused`, those are tried again first."""
    for number in spool.refused() if refused else ():
        yield _settle(store, spool, number, any_instance=True)
    while numbers := spool.waiting():
        for number in numbers:
            yield _settle(store, spool, number, any_instance=False)


def _settle(store: Store, spool: Spool, number: int, *, any_instance: bool) -> Outcome:
    try:
        write = spool.read(number)
        if write and not any_instance and not store.continues(write.instance):
            raise ConflictError(
                "It was meant for an earlier skill of this name, which was dropped. "
                "`forge-memory spool replay --refused` stores it in this one."
            )
        outcome = _deliver(store, write) if write else "erased"
    except (ForgeMemoryError, KeyError, TypeError) as error:  # The last two, from a file that was edited.
        if isinstance(error, store.passing_errors):
            raise
        spool.refuse(number, str(error) if isinstance(error, ForgeMemoryError) else f"Malformed: {error!r}")
        event("spool.refused", logging.WARNING, spool=spool.name, number=number, error=type(error).__name__)
        outcome = "refused"
    else:
        spool.remove(number)
    if outcome != "erased":
        count_outage(outcome)
    return outcome


def _deliver(store: Store, write: Write) -> Outcome:
    facts = write.arguments.get("facts", ())
    with deadline(_SECONDS_PER_WRITE + SECONDS_PER_FACT * len(facts)):
        erased = store.erased_since(write.at)
        if erased.intersection(write.subjects):
            return "erased"
        if erased and facts:
            kept = [fact for fact in facts if digest(write.on.get("user") or "", fact["id"]) not in erased]
            if not kept:
                return "erased"
            write = replace(write, arguments=write.arguments | {"facts": kept})
        request = as_request(write)
        # Outside the `try`: a conflict with its run does not show that the write has arrived.
        if isinstance(request, InRun) and request.start is not None:
            request = replace(request, row=store.reached.execute(request.start).row)
        try:
            _execute(store.reached, request)
        except ConflictError:
            # It arrived before the cut. Masks that have changed since make it read differently.
            if not write.fresh_id:
                raise
        except NotFoundError:
            # Its attempt may have gone with a user or an item that this write does not know of.
            if erased and "attempt" in write.on:
                return "erased"
            raise
    return "replayed"


def _execute(backend: Backend, request: Request[Any]) -> None:
    try:
        backend.execute(request)
    except NotFoundError:
        if not isinstance(request, Record):
            raise
        # A restore or a failover may have lost the packet. The attempt is worth more than its link.
        backend.execute(replace(request, packet=NO_PACKET))
