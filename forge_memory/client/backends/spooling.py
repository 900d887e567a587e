"""Go on through an outage: writes wait in a spool, and reads for a prompt come back empty."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple, cast
from weakref import WeakKeyDictionary

from forge_memory.client.backends import spooled
from forge_memory.client.backends.base import Backend
from forge_memory.client.backends.link import Link
from forge_memory.client.backends.replay import SECONDS_PER_FACT
from forge_memory.client.backends.stores import Store
from forge_memory.core.fact_records import FactContext
from forge_memory.core.lru import SharedLru
from forge_memory.core.records import NO_PACKET, Packet
from forge_memory.engine.requests import runs
from forge_memory.engine.requests.base import Answer, Request
from forge_memory.engine.requests.facts import Context, RememberMany, SearchFacts
from forge_memory.spool.writes import Write

_MOST_PACKETS = 10_000


class _Start(NamedTuple):
    """What became of the start of a run."""

    backend: Backend | None = None
    started: runs.Started | None = None
    spooled_at: datetime | None = None


class SpoolingBackend:
    """Wraps the backend that its store gives. A request that is not named here waits for that, or raises."""

    def __init__(self, store: Store, timeout: float) -> None:
        self.skill = store.spool.skill
        try:
            self.link = Link(store, timeout)
        except BaseException:
            store.close()
            raise
        store.describe()
        self._starts: WeakKeyDictionary[runs.StartRun, _Start] = WeakKeyDictionary()
        self._packets: SharedLru[tuple[str, str], str] = SharedLru(_MOST_PACKETS)
        """What each item of a run was last served. The store knows nothing of an outage's empty packets."""

    def execute(self, request: Request[Answer]) -> Answer:
        return cast(Answer, self._execute(request))

    def close(self) -> None:
        self.link.close()

    def _execute(self, request: Request[Any]) -> object:
        match request:
            case runs.Recall() | SearchFacts() | Context():
                return self._read(request)
            case runs.RecallForItem():
                packet = self._read(request)
                # An addition that never came takes nothing from what the attempt was served before.
                if not (request.only_new and packet.unavailable and self._packets.get([_place(request)])):
                    self._packets.put({_place(request): packet.id})
                return packet
            case runs.Record() if request.packet is None:
                last = self._packets.get([_place(request)]).get(_place(request))
                # By the time of a replay, the item's last packet could be one that was served after this.
                late = replace(request, packet=last or NO_PACKET)
                return self._write(late if last == NO_PACKET else request, late)
            case runs.GetAttempt():
                # It may be among the writes that wait. If not, what is written about it is refused later.
                return self.link.write(lambda backend: backend.execute(request), lambda: (None, None))
            case _ if isinstance(request, spooled.WRITES):
                return self._write(request, request)
        return self.link.caught_up().execute(request)

    def _read(self, request: Request[Any]) -> Any:
        return self.link.read(lambda backend: self._send(backend, request), lambda why: _empty(request, why))

    def _write(self, request: Request[Any], late: Request[Any]) -> object:
        """With its ids fixed first, a write that is both sent and spooled is stored once."""
        ids = spooled.new_ids(request)

        def keep() -> tuple[Write | None, object]:
            if isinstance(late, runs.StartRun):
                self._starts[late] = _Start(spooled_at=datetime.now(UTC))
            return spooled.as_write(replace(late, **ids), fresh_id=spooled.has_no_id(request))

        named = replace(request, **ids) if ids else request
        extra = SECONDS_PER_FACT * len(request.facts) if isinstance(request, RememberMany) else 0
        return self.link.write(lambda backend: self._send(backend, named), keep, extra)

    def _send(self, backend: Backend, request: Request[Any]) -> Any:
        if isinstance(request, runs.StartRun):
            return self._started(backend, request)
        if isinstance(request, runs.InRun) and request.start is not None:
            request = replace(request, row=self._started(backend, request.start).row)
        return backend.execute(request)

    def _started(self, backend: Backend, request: runs.StartRun) -> runs.Started:
        """A recall may come while the start of its run still waits, or after the skill was made again."""
        start = self._starts.get(request, _Start())
        if start.backend is backend and start.started:
            return start.started
        started = backend.execute(replace(request, written_at=start.spooled_at))
        self._starts[request] = _Start(backend, started, start.spooled_at)
        return started


def _place(request: runs.Record | runs.RecallForItem) -> tuple[str, str]:
    return request.run, request.item.as_item().key


def _empty(request: Request[Any], why: str) -> object:
    if isinstance(request, Context):
        states: dict[str, Any] = {
            s: [] for s in ("current", "uncertain", "disputed", "historical", "superseded")
        }
        return FactContext(text="", tokens=0, unavailable=why, **states)
    if isinstance(request, SearchFacts):
        return []
    return Packet(id=NO_PACKET, text="", tokens=0, lessons=[], dead_ends=[], unavailable=why)
