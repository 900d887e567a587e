"""Stage 3: each lesson's procedure, from its passing attempts, and the steps that its text had dropped."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from dream.adapt import swaps_between
from dream.distil import Candidate
from dream.model import Example, Item, Lesson, is_incomplete
from dream.names import frame_of, terms_of
from dream.steps import LONG_EXPLORATION, Step, Trace
from dream.survey import Survey, key_of, ranked
from dream.words import shorten, term_set

TOLD_KINDS = ("advice", "repair")

_LONGEST_TEXT = 500
_SHAPE_TEXT = "Another user's task passed with steps of this shape."
_FILE = re.compile(r"(?<![\w/.\\-])[\w./-]{1,120}\.[a-z]{1,4}(?=[\s'\"]|$)")


def outline(members: Sequence[Candidate]) -> Lesson:
    """The lesson's identity, and the steps that tell an attempt at it from any other."""
    first, patterns = members[0], _patterns(members, set())
    return Lesson(
        id=first.id,
        kind=first.kind,
        user=first.user,
        since=first.trace.attempt.at,
        sources=tuple(dict.fromkeys(member.source for member in members)),
        aliases=tuple(sorted({member.id for member in members} - {first.id})),
        keys=tuple(sorted({*(key for member in members for key in member.keys), *map(max, patterns)})),
        patterns=patterns,
        errors=first.texts if first.repair else (),
    )


def recover(lesson: Lesson, members: Sequence[Candidate], nearby: Sequence[Trace]) -> Lesson:
    """Fill in an outline. `nearby` has every attempt on the members' items or with their steps."""
    if lesson.kind in TOLD_KINDS:
        return as_told(lesson, members)
    survey = Survey().plus(lesson, members, nearby, [each for each in nearby if not each.attempt.passed])
    solved = {each.attempt.item.key: each.attempt.item for each in nearby if each.attempt.passed}
    return as_run(lesson, members, survey, needed_looks(lesson, members, survey, solved))


def as_told(lesson: Lesson, members: Sequence[Candidate]) -> Lesson:
    """Advice and repairs stand as they first came."""
    firsts = _one_per_item(members)
    return replace(lesson, examples=tuple(map(_told, firsts)), frame=_frame(firsts))


def needed_looks(
    lesson: Lesson, members: Sequence[Candidate], survey: Survey, solved: Mapping[str, Item]
) -> set[str]:
    if not survey.looks:
        return set()
    frame = set(_frame(members))
    # On an item that nothing ever solved, a failure says nothing about what was missing.
    alike = {key for key, item in solved.items() if frame <= terms_of(item)}
    return survey.needed_looks(alike.union(source.item for source in lesson.sources))


def as_run(lesson: Lesson, members: Sequence[Candidate], survey: Survey, needed: set[str]) -> Lesson:
    """A procedure stands as its best pass on each item ran it."""
    everywhere = set(survey.everywhere or ())
    spared = needed | everywhere

    def merit(member: Candidate) -> tuple[object, ...]:
        attempt, steps = member.trace.attempt, member.trace.core_and(spared)
        lacks = len(needed - {_key(member, step) for step in steps})
        unusable = any(is_incomplete(step.text) for step in steps)
        return lacks, unusable, not attempt.verified, -(attempt.score or 1.0), len(steps), member.order

    best = _one_per_item(sorted(members, key=merit))
    missing_from_failures = {key for gap in map(survey.gap, best) if gap for key in gap.missing}
    decisive = needed | (missing_from_failures & everywhere)
    wording = _wording(members, survey)
    examples = []
    for member in best:
        steps = member.trace.core_and(spared)
        matters = [step for step in steps if _key(member, step) in decisive]
        examples.append(_example(member, steps, matters, wording(member.trace.attempt.item)))
    return replace(
        lesson,
        examples=tuple(examples),
        patterns=_patterns(members, needed),
        frame=() if lesson.kind == "shape" else _frame(best),
    )


def author(survey: Survey) -> str | None:
    """The attempt whose text stands in for items that have none. `as_run` needs it among the members."""
    return ranked(survey.written)[0].attempt if survey.written else None


def witnesses(
    lesson: Lesson, members: Sequence[Candidate], survey: Survey, needed: set[str]
) -> list[Candidate]:
    """The few members from which the same lesson follows, while the same steps are needed and everywhere."""
    quoted = {author(survey), *(example.attempt for example in lesson.examples)}
    firsts = {(each.id, each.keys, _steps(each, needed)): each for each in reversed(members)}
    lasts = {} if lesson.kind in TOLD_KINDS else {each.trace.attempt.item.key: each for each in members}
    telling = {*firsts.values(), *lasts.values()}
    return [each for each in members if each in telling or each.trace.attempt.id in quoted]


def _key(member: Candidate, step: Step) -> str:
    return key_of(member.kind, step)


def _one_per_item(members: Iterable[Candidate]) -> list[Candidate]:
    firsts: dict[tuple[str, str], Candidate] = {}
    for member in members:
        firsts.setdefault((member.trace.attempt.item.key, member.trace.attempt.environment), member)
    return list(firsts.values())


def _patterns(members: Sequence[Candidate], needed: set[str]) -> tuple[tuple[str, ...], ...]:
    if members[0].kind == "advice":
        return ()
    complete = {each for each in (_steps(member, needed) for member in members) if needed.issubset(each[0])}
    by_key, by_letter = {keys for keys, _ in complete}, {letters for _, letters in complete}
    # Once it has passed under several names, running it under another item's name is not following it.
    as_written = by_letter if len(by_letter) == 1 and members[0].kind != "shape" else set()
    return tuple(sorted(by_key | as_written)) or _patterns(members, set())


def _steps(member: Candidate, needed: set[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The keys of its distinguishing steps, without the item's names and with them."""
    if member.kind == "advice":
        return (), ()
    steps = [member.repair[1]] if member.repair else member.trace.core_and(needed)
    return (
        tuple(dict.fromkeys(_key(member, step) for step in steps)),
        tuple(dict.fromkeys(step.literal for step in steps)),
    )


def _wording(members: Sequence[Candidate], survey: Survey) -> Callable[[Item], str | None]:
    """An item's own best reflection, or else the lesson's best with the names swapped."""
    if not survey.written:
        return lambda _: None
    texts = ranked(survey.written)
    own = {each.item: each.text for each in reversed(texts)}
    best = next(member.trace for member in members if member.trace.attempt.id == texts[0].attempt)
    ran = "\n".join(step.text for step in best.core)
    return lambda item: (
        own.get(item.key) or swaps_between(best.attempt.item, item).used_in(ran).apply(texts[0].text)
    )


def _example(member: Candidate, steps: list[Step], matters: list[Step], text: str | None) -> Example:
    trace, attempt = member.trace, member.trace.attempt
    example = Example(
        item=attempt.item.key,
        attempt=attempt.id,
        environment=attempt.environment,
        text=_SHAPE_TEXT,
        procedure=tuple(step.statement.shape for step in steps),
        abridged=len(trace.kept) < len(trace.steps),
    )
    if member.kind == "shape":
        return example
    return replace(
        example,
        text=shorten(text, _LONGEST_TEXT) if text else _summary(trace, steps),
        procedure=trace.procedure(steps),
        recovered=tuple(step.text for step in _dropped(text, steps)) if text else (),
        matters=tuple(step.text for step in matters),
    )


def _dropped(text: str, steps: list[Step]) -> list[Step]:
    """The steps that the text does not speak of, by their program or by any word that is theirs alone."""
    said = term_set(text)
    found = [term_set(step.statement.normal[:2000]) for step in steps]
    holders = Counter(term for terms in found for term in terms)
    return [
        step
        for step, own in zip(steps, found, strict=True)
        if not (term_set(step.program) & said or any(holders[term] == 1 for term in own & said))
    ]


def _summary(trace: Trace, steps: list[Step]) -> str:
    item = trace.attempt.item
    text = f"Worked for: {shorten(item.title or item.id, 120)}"
    if len(trace.attempt.actions) <= LONG_EXPLORATION:
        return text
    # If the steps do not fit a packet, the text still says where the changes went.
    files = Counter(file for step in steps for file in dict.fromkeys(_FILE.findall(step.text)) if "/" in file)
    named = [file for file, _ in files.most_common() if not file.startswith("/tmp/")][:3]
    return f"{text} (files: {', '.join(named)})" if named else text


def _told(member: Candidate) -> Example:
    attempt = member.trace.attempt
    example = Example(
        item=attempt.item.key,
        attempt=attempt.id,
        environment=attempt.environment,
        text=shorten(member.texts[0], _LONGEST_TEXT),
    )
    if member.repair is None:
        return example
    failed, worked = member.repair
    error = shorten(member.texts[0], 160)
    return replace(
        example,
        text=f"`{shorten(failed.text, 80)}` failed with “{error}”. This variant worked.",
        procedure=member.trace.procedure([s for s in member.trace.steps if s.action == worked.action]),
    )


def _frame(members: Sequence[Candidate]) -> tuple[str, ...]:
    lasts = {member.trace.attempt.item.key: member.trace for member in members}.values()
    frames = [frame_of(each.attempt.item, " ".join(step.text for step in each.core)) for each in lasts]
    counts = Counter(term for frame in frames for term in frame)
    return tuple(sorted(term for term, count in counts.items() if count >= 0.6 * len(frames)))
