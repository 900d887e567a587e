"""Requests as the spool keeps them, and back. An earlier release may be the one to replay them."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from forge_memory.core import inputs
from forge_memory.core.errors import InvalidInputError, VersionError
from forge_memory.core.fact_records import Fact
from forge_memory.core.names import reflection_id
from forge_memory.core.records import Lesson
from forge_memory.engine.requests.base import Created, Request
from forge_memory.engine.requests.facts import Correct, FactsHandle, Remember, RememberMany
from forge_memory.engine.requests.lessons import Teach
from forge_memory.engine.requests.runs import CloseRun, GiveVerdict, Record, Reflect, Started, StartRun
from forge_memory.facts import intake
from forge_memory.spool.writes import Write, subjects

WRITES = (StartRun, CloseRun, Record, GiveVerdict, Reflect, Teach, Remember, RememberMany, Correct)
_ID_PREFIXES: dict[type, str] = {Record: "A", GiveVerdict: "V", Teach: "N", Remember: "F", Correct: "F"}
_SHOWN = ("key", "value", "basis", "source", "session", "valid_from", "valid_until", "expires_at")


def has_no_id(request: Any) -> bool:
    return all(
        each.id is None for each in (request.facts if isinstance(request, RememberMany) else [request])
    )


def new_ids(request: Any) -> dict[str, Any]:
    """The fields that give a write the ids that it lacks."""
    if isinstance(request, RememberMany):
        return {"facts": tuple(replace(fact, id=inputs.id_or_new(fact.id, "F")) for fact in request.facts)}
    if request.id is not None:
        return {}
    if isinstance(request, Reflect):
        return {"id": reflection_id(request.attempt, request.text)}
    return {"id": inputs.id_or_new(None, _ID_PREFIXES[type(request)])}


def as_write(request: Request[Any], *, fresh_id: bool) -> tuple[Write | None, object]:
    """The write of a request that has its ids, and what to answer meanwhile."""
    if isinstance(request, Remember | RememberMany | Correct):
        return _of_facts(request, fresh_id)
    given = request.as_json()
    write = Write(kind="", id=given.pop("id"), arguments=given, fresh_id=fresh_id)
    match request:
        case StartRun():
            return Write(kind="run", id=write.id, on={"run": request.as_json()}), Started(write.id)
        case CloseRun(start=StartRun() as start):
            return Write(kind="close", id=write.id, on={"run": start.as_json()}), None
        case Record(start=StartRun() as start):
            on = {"run": start.as_json() | {"id": given.pop("run")}, "item": given.pop("item")}
            about = subjects(user=request.item.user, item=request.item.id, attempt=write.id)
            return replace(write, kind="record", on=on, subjects=about), Created(write.id)
        case GiveVerdict(item=item) | Reflect(item=item):
            kind, on = "reflect" if "text" in given else "verdict", {"attempt": given.pop("attempt")}
            user, id = (item.user, item.id) if item else (None, None)
            return replace(write, kind=kind, on=on, subjects=subjects(user=user, item=id, **on)), None
        case Teach():
            said = request.ruling()
            lesson = Lesson(
                id=said.lesson, kind="taught", text=said.text, procedure=[*said.procedure], confidence=0.0
            )
            return replace(write, kind="teach", subjects=subjects(lesson=lesson.id)), lesson
    raise TypeError(f"A {type(request).__name__} cannot wait in a spool.")


def as_request(write: Write) -> Request[Any]:
    """It is cleaned again: the file may have been edited, and the masks may have changed."""
    on, given, at = write.on, write.arguments | {"id": write.id}, write.at
    start = StartRun.of(on["run"], written_at=at) if "run" in on else None
    match write.kind:
        case "run" if start:
            return start
        case "close":
            return CloseRun.of({"id": write.id}, written_at=at, start=start)
        case "record":
            return Record.of(given | {"run": on["run"]["id"], "item": on["item"]}, written_at=at, start=start)
        case "verdict":
            return GiveVerdict.of(given | on, written_at=at)
        case "reflect":
            return Reflect.of(given | on, written_at=at)
        case "teach":
            return Teach.of(given, written_at=at)
        case "remember":
            return RememberMany.of(write.arguments, written_at=at, handle=FactsHandle.of(on))
        case "correct":
            correction = write.arguments["facts"][0] | {"fact": given["fact_id"]}
            return Correct.of(correction, written_at=at, handle=FactsHandle.of(on))
    raise VersionError(f"The spool holds a write of the kind {write.kind!r}. Upgrade Forge Memory.")


def _of_facts(request: Remember | RememberMany | Correct, fresh_id: bool) -> tuple[Write | None, object]:
    is_batch, user, now = isinstance(request, RememberMany), request.handle.user, datetime.now(UTC)
    corrects = request.fact if isinstance(request, Correct) else None
    kept, shown = [], []
    for number, statement in enumerate(request.facts if isinstance(request, RememberMany) else [request]):
        entry = statement.entry()
        try:
            intake.require_past(entry, now)
        except InvalidInputError as error:
            raise InvalidInputError(
                f"facts[{number}]: {error} Nothing was stored." if is_batch else error
            ) from None
        if not corrects and (refusal := intake.refusal(entry, user)):
            shown.append(refusal)
            continue
        kept.append({name: value for name, value in statement.as_json().items() if name in intake.FIELDS})
        fact: Fact = intake.unstored(entry, user, "spooled", "it waits for memory to come back")
        shown.append(replace(fact, id=entry.id, **{name: getattr(entry, name) for name in _SHOWN}))
    answer = shown if is_batch else shown[0]
    if not kept:
        return None, answer
    write = Write(
        kind="correct" if corrects else "remember",
        id=kept[0]["id"],
        arguments={"facts": kept} | ({"fact_id": corrects} if corrects else {}),
        on=vars(request.handle),
        # A correction also conflicts with a fact that is only proposed.
        fresh_id=fresh_id and not corrects,
        subjects=subjects(user=user),
    )
    return write, answer
