"""One recall, from the question to the logged packet."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from dream import model
from dream.at_once import with_pending
from dream.confidence import Situation, solvable
from dream.model import digest, is_incomplete
from dream.stages.environments import differences
from forge_memory.core import inputs
from forge_memory.core.errors import UnavailableError
from forge_memory.core.explanations import Factor
from forge_memory.core.records import NO_PACKET, Lesson, Packet
from forge_memory.postgres import episodes, neighbours, packets
from forge_memory.postgres.context import Skill
from forge_memory.recall.briefing import Advised, is_spelled_out, met_here, pitfalls, requirements, ways_round
from forge_memory.recall.budget import within_budget
from forge_memory.recall.chains import works_in_a_shell
from forge_memory.recall.choose import choose, contenders
from forge_memory.recall.customary import approach_of, customary_steps
from forge_memory.recall.dead_ends import dead_ends
from forge_memory.recall.emptiness import why_empty
from forge_memory.recall.files import changed_files
from forge_memory.recall.gather import Gathered, gather
from forge_memory.recall.notes import asks_another_database, notes, standing_notes
from forge_memory.recall.offers import Offer, closeness_of, may_be_offered, offers
from forge_memory.recall.outdated import without_outdated
from forge_memory.recall.question import Question
from forge_memory.recall.rehearsal import Considered, Rehearsal, passed_over
from forge_memory.recall.repeats import without_repeats
from forge_memory.recall.workflows import with_workflows, workflow_of

_TRIES = 100


@dataclass(frozen=True, kw_only=True)
class _Recalled:
    packet: Packet
    grounds: dict[str, list[str]] = field(default_factory=dict)
    """The attempts that each lesson, and the dead ends, were taken from."""
    early: dict[str, str] = field(default_factory=dict)
    """The lessons that no dream may have made yet, each with its attempt."""
    factors: dict[str, list[Factor]] = field(default_factory=dict)
    adds_to: list[str] = field(default_factory=list)
    erasures: str | None = None
    may_rename_item: bool = True
    why_empty: str = ""
    considered: Considered | None = None


def recall(skill: Skill, question: Question, *, limit: int, max_tokens: int, holdout: float = 0.0) -> Packet:
    id, withheld = inputs.id_or_new(None, "P"), _is_withheld(question, holdout)
    empty = _Recalled(packet=Packet(id=id, text="", tokens=0, lessons=[], dead_ends=[], withheld=withheld))
    is_asked = not withheld and (question.item is not None or question.extra_words)
    for _ in range(_TRIES):
        answer = _answer(skill, question, id, limit, max_tokens) if is_asked else empty
        if _log(skill, question, answer, holdout):
            return answer.packet
    raise UnavailableError(f"An erasure overtook this recall {_TRIES} times running. Try again.")


def rehearse(skill: Skill, question: Question, *, limit: int, max_tokens: int) -> Rehearsal:
    """A recall that is not logged, and so is no evidence and no run's packet."""
    answer = _answer(skill, question, NO_PACKET, limit, max_tokens, weighs_all=True)
    left_out = passed_over(question, answer.packet, answer.considered) if answer.considered else []
    return Rehearsal(answer.packet, answer.factors, answer.why_empty, left_out)


def _answer(
    skill: Skill, question: Question, id: str, limit: int, max_tokens: int, *, weighs_all: bool = False
) -> _Recalled:
    with skill.database.transaction(user=question.user, snapshot=True, by_index=True) as connection:
        opening = neighbours.opening(connection, question.item.key if question.item else None)
        skill.note_erasures(opening.erasures)
        if question.item and opening.item:
            question = replace(question, item=episodes.completed(question.item, opening.item))
        gathered = gather(connection, question, opening, skill.vector, skill.cache)
        earlier = packets.so_far(connection, gathered.item, question.run) if question.only_new else []
    known = _known(skill, gathered)
    close = closeness_of(question, gathered)
    customary = customary_steps(known, [*gathered.own, *gathered.fresh])
    has_failed = bool(question.error) or any(each.attempt.passed is False for each in gathered.own[-1:])
    required = requirements(question, known, has_failed=has_failed)
    met = met_here(question, known)
    current = without_outdated(known, question.environment, customary)
    servable = [each for each in current if may_be_offered(question, each)]
    situation = Situation(
        environment=question.environment,
        item=gathered.item,
        closeness=close,
        solvable=solvable(gathered.own, servable),
        required=frozenset(key for each in required for s in each.lesson.sources[:1] for key in s.pattern),
        ways_round=ways_round(met),
    )
    standing = standing_notes(question, gathered, known) if opening.keeps_notes else []

    def weigh(lessons: Sequence[model.Lesson]) -> Considered:
        weighed = offers(question, gathered, lessons, situation, customary, limit)
        weighed = [each for each in weighed if not asks_another_database(question, each, standing)]
        allowed = _not_barred(weighed, known)
        chosen = choose(question, gathered.item, allowed, limit, customary)
        return Considered(known, current, weighed, allowed, chosen)

    if not weighs_all:
        servable = contenders(question, gathered.item, servable, lambda first: weigh(first).chosen)
    considered = weigh(servable)
    chosen, flows = with_workflows(question, gathered, considered.chosen, known)
    noted = notes(question, standing, chosen, close)
    has_own_fix = any(each.fit.nearness == 1 and each.fit.example.procedure for each in chosen)
    files = [] if has_own_fix or question.error else changed_files(question, known, close)
    required = [each for each in required if not is_spelled_out(each.lesson, chosen)]
    warned = pitfalls(question, met, chosen, close, noted)
    advised = [step for each in chosen for step in each.fit.example.procedure]
    advised += [step for each in required for step in each.lesson.procedure]
    answered = [each.lesson for each in warned] + [each.lesson for each in chosen]
    told = {key for each in answered if each.kind == "pitfall" for key in each.needed[1:]}
    failed = dead_ends(gathered, situation, advised, customary, told)
    whole = Packet(
        id=id,
        text="",
        tokens=0,
        lessons=[_served(offer, question) for offer in chosen],
        dead_ends=[dead_end for dead_end, _ in failed],
        requirements=[each.served for each in required],
        pitfalls=[each.served for each in warned],
        notes=[each.served for each in noted],
        workflows=[each.served for each in flows],
        files=[each.served for each in files],
    )
    briefed: list[Advised[Any]] = [*required, *warned, *noted, *flows]
    worth = {each.lesson.id: each.worth for each in briefed} | {e.served.path: e.worth for e in files}
    in_a_shell = any(each.matters for each in whole.lessons) and works_in_a_shell(known)
    fit = partial(within_budget, max_tokens=max_tokens, worth=worth, in_a_shell=in_a_shell)
    packet = without_repeats(whole, earlier, fit)

    answer = _Recalled(
        packet=packet, erasures=opening.erasures, may_rename_item=opening.item not in (None, question.item)
    )
    if not (packet.text or earlier):
        answer = replace(answer, why_empty=why_empty(whole, known, considered.weighed, limit, max_tokens))
    answer = replace(answer, considered=considered._replace(chosen=chosen))
    answer.adds_to.extend(each.id for each in earlier)
    answer.grounds["dead_ends"] = [id for each, ids in failed if each in packet.dead_ends for id in ids]
    answer.grounds["files"] = [id for each in files if each.served in packet.files for id in each.attempts]
    _add_grounds(answer, briefed, chosen, {each.attempt.id for each in gathered.fresh})
    return answer


def _add_grounds(
    answer: _Recalled, briefed: list[Advised[Any]], chosen: list[Offer], pending: set[str]
) -> None:
    served = packets.ids_in(answer.packet)
    parts = [(each.lesson, each.example, each.factors) for each in briefed]
    for lesson, example, factors in [*parts, *((e.lesson, e.fit.example, e.factors) for e in chosen)]:
        if lesson.id not in served:
            continue
        answer.factors[lesson.id] = [Factor(**each._asdict()) for each in factors]
        if example.attempt:
            # Its text may be another pending attempt's, and erasure has to find every copy.
            unread = [source.attempt for source in lesson.sources if source.attempt in pending]
            answer.grounds[lesson.id] = [example.attempt, *unread]
            if unread:
                answer.early[lesson.id] = example.attempt if example.attempt in pending else unread[0]


def _known(skill: Skill, gathered: Gathered) -> list[model.Lesson]:
    if gathered.fresh or gathered.void:
        return with_pending(gathered.lessons, gathered.fresh, skill.stages, gathered.void)
    return [each.lesson for each in gathered.lessons.values()]


def _not_barred(weighed: list[Offer], known: list[model.Lesson]) -> list[Offer]:
    """Steps that a person stopped stay stopped, whichever lesson would come to them."""
    stopped = [each for each in known if each.state in ("retired", "held") and each.procedure]
    barred = {approach_of(each.procedure, set()) for each in stopped}
    return [
        each
        for each in weighed
        if not barred
        or each.lesson.kind == "taught"
        or not (approach_of(each.fit.example.procedure, set()) in barred or workflow_of(each, stopped))
    ]


def _log(skill: Skill, question: Question, answer: _Recalled, holdout: float) -> bool:
    """False, with nothing logged, if something was erased since the answer was read: it may be in there."""
    item, lock = question.item, packets.HOLD_OFF_ERASURE
    with skill.database.transaction(user=question.user, by_index=True, first=lock) as connection:
        if item and answer.may_rename_item:
            episodes.put_item(connection, item)
        is_logged = packets.log(
            connection,
            answer.packet,
            run=question.run,
            item=item,
            user=question.user,
            environment=question.environment,
            query=question.extra_words,
            holdout=holdout,
            grounds=answer.grounds,
            factors=answer.factors,
            adds_to=answer.adds_to,
            early=answer.early,
            erasures=answer.erasures,
            why_empty=answer.why_empty,
        )
        if not is_logged:
            connection.rollback()
    return is_logged


def _is_withheld(question: Question, holdout: float) -> bool:
    """Drawn once for an item in a run, so that retries and other workers get the same answer."""
    if question.item is None or not holdout:
        return False
    return int(digest("holdout", question.run, question.item.key), 16) / 16**16 < holdout


def served_kind(lesson: model.Lesson) -> str:
    """Among lessons, which are there to be run, a pitfall stands for its way out."""
    return "repair" if lesson.kind == "pitfall" else lesson.kind


def _served(offer: Offer, question: Question) -> Lesson:
    example = offer.fit.example
    passed_in = {each.environment for each in offer.lesson.stats if each.passes}
    return Lesson(
        id=offer.lesson.id,
        kind=served_kind(offer.lesson),
        text=" ".join(example.text.split()),
        procedure=list(example.procedure),
        confidence=round(offer.confidence, 3),
        recovered=list(example.recovered),
        matters=list(example.matters),
        incomplete=list(filter(is_incomplete, example.procedure)),
        adapted=offer.fit.adapted,
        abridged=example.abridged,
        elsewhere=bool(passed_in) and all(differences(there, question.environment) for there in passed_in),
    )
