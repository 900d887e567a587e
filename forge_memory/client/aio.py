"""The client for asyncio. Each call runs the one synchronous implementation in a worker thread."""

import asyncio
import functools
import itertools
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator
from types import TracebackType
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from forge_memory.client.backends.choosing import OnOutage, validate_outage_options
from forge_memory.client.facts import Facts
from forge_memory.client.memory import BaseMemory, Memory
from forge_memory.client.runs import Attempt, Item, Run
from forge_memory.core.names import skill_name
from forge_memory.core.records import AttemptRecord
from forge_memory.core.settings import Embedder, Settings

_T = TypeVar("_T")
_R = TypeVar("_R")
_I = TypeVar("_I", Attempt, Item, Run)
_P = ParamSpec("_P")
_H = TypeVar("_H", bound="Handle[Any]")


class Handle(Generic[_T]):
    """Stands for a synchronous object, which is made off the event loop when first awaited or used."""

    def __init__(self, make: Callable[[], _T]) -> None:
        self._make = make
        self._made: _T | None = None
        self._lock = threading.Lock()

    def _get(self) -> _T:
        with self._lock:
            if self._made is None:
                self._made = self._make()
            return self._made

    def _bound(self, method: Callable[..., _R]) -> Callable[..., _R]:
        """Looked up by name, as a program may have wrapped it since, to trace or to test."""
        found: Callable[..., _R] = getattr(self._get(), method.__name__)
        return found

    async def _ready(self) -> Self:
        await asyncio.to_thread(self._get)
        return self

    def __await__(self) -> Generator[Any, None, Self]:
        return self._ready().__await__()


def threaded(
    method: Callable[Concatenate[_T, _P], _R],
) -> Callable[Concatenate[Handle[_T], _P], Coroutine[Any, Any, _R]]:
    @functools.wraps(method)
    async def call(self: Handle[_T], /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        return await asyncio.to_thread(lambda: self._bound(method)(*args, **kwargs))

    return call


def deferred(
    method: Callable[Concatenate[_T, _P], Any], handle: Callable[[Callable[[], Any]], _H]
) -> Callable[Concatenate[Handle[_T], _P], _H]:
    """For a method that returns a handle: the result can be awaited, or used as it is."""

    @functools.wraps(method)
    def call(self: Handle[_T], /, *args: _P.args, **kwargs: _P.kwargs) -> _H:
        return handle(lambda: self._bound(method)(*args, **kwargs))

    return call


def _awaited(
    method: Callable[Concatenate[_T, _P], Any], handle: Callable[[Callable[[], Any]], _H]
) -> Callable[Concatenate[Handle[_T], _P], Coroutine[Any, Any, _H]]:
    @functools.wraps(method)
    async def call(self: Handle[_T], /, *args: _P.args, **kwargs: _P.kwargs) -> _H:
        return await handle(lambda: self._bound(method)(*args, **kwargs))

    return call


class _Identified(Handle[_I]):
    @property
    def id(self) -> str:
        return self._get().id


class AsyncAttempt(_Identified[Attempt]):
    verdict = threaded(Attempt.verdict)
    reflect = threaded(Attempt.reflect)


class AsyncItem(_Identified[Item]):
    recall = threaded(Item.recall)
    record = _awaited(Item.record, AsyncAttempt)


class AsyncRun(_Identified[Run]):
    item = deferred(Run.item, AsyncItem)
    close = threaded(Run.close)

    async def __aenter__(self) -> Self:
        return await self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await asyncio.to_thread(self._get().__exit__, kind, error, traceback)


class AsyncAttempts:
    """Iterate with `async for`, or await for a list."""

    def __init__(self, read: Callable[[], Iterator[AttemptRecord]]) -> None:
        self._read = read

    async def __aiter__(self) -> AsyncIterator[AttemptRecord]:
        records = await asyncio.to_thread(self._read)
        while batch := await asyncio.to_thread(lambda: list(itertools.islice(records, 500))):
            for record in batch:
                yield record

    def __await__(self) -> Generator[Any, None, list[AttemptRecord]]:
        return asyncio.to_thread(lambda: list(self._read())).__await__()


class AsyncFacts(Handle[Facts]):
    remember = threaded(Facts.remember)
    remember_many = threaded(Facts.remember_many)
    correct = threaded(Facts.correct)
    search = threaded(Facts.search)
    context = threaded(Facts.context)
    list = threaded(Facts.list)
    why = threaded(Facts.why)
    audit = threaded(Facts.audit)
    confirm = threaded(Facts.confirm)
    archive = threaded(Facts.archive)
    restore = threaded(Facts.restore)
    mark_useful = threaded(Facts.mark_useful)
    link = threaded(Facts.link)
    approve = threaded(Facts.approve)
    reject = threaded(Facts.reject)
    forget = threaded(Facts.forget)


class AsyncMemory(Handle[BaseMemory]):
    """`Memory`, with `await`. It connects on first use."""

    def __init__(
        self,
        skill: str | None = None,
        *,
        create: bool = True,
        url: str | None = None,
        token: str | None = None,
        on_outage: OnOutage = "raise",
        timeout: float | None = None,
        settings: Settings | None = None,
        embedder: Embedder | None = None,
    ) -> None:
        self._name = None if skill is None else skill_name(skill)
        validate_outage_options(on_outage, timeout)
        options: dict[str, Any] = {"create": create, "url": url, "token": token, "on_outage": on_outage}
        super().__init__(
            lambda: Memory(skill, timeout=timeout, settings=settings, embedder=embedder, **options)
        )

    @property
    def skill(self) -> str:
        return self._name or self._get().skill

    run = deferred(Memory.run, AsyncRun)
    attempt = deferred(Memory.attempt, AsyncAttempt)
    facts = deferred(Memory.facts, AsyncFacts)
    inbox = threaded(Memory.inbox)
    recall = threaded(Memory.recall)
    playbook = threaded(Memory.playbook)
    dream = threaded(Memory.dream)
    revert = threaded(Memory.revert)
    release = threaded(Memory.release)
    search = threaded(Memory.search)
    why = threaded(Memory.why)
    teach = threaded(Memory.teach)
    retire = threaded(Memory.retire)
    options = threaded(Memory.options)
    report = threaded(Memory.report)
    lessons = threaded(Memory.lessons)
    runs = threaded(Memory.runs)
    failures = threaded(Memory.failures)
    compare = threaded(Memory.compare)
    ask = threaded(Memory.ask)
    forget = threaded(Memory.forget)
    publish = threaded(Memory.publish)
    withdraw = threaded(Memory.withdraw)
    published = threaded(Memory.published)
    close = threaded(Memory.close)

    def attempts(
        self, *, item: str | int | None = None, run: str | None = None, user: str | None = None
    ) -> AsyncAttempts:
        return AsyncAttempts(lambda: self._get().attempts(item=item, run=run, user=user))

    async def __aenter__(self) -> Self:
        return await self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
