"""Stage 3: each lesson's procedure, from its passing attempts, and the steps that its text had dropped."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from dream.adapt import swaps_between
from dream.distil import Candidate
from dream.model import Example, Item, Lesson, is_incomplete
from dream.names import frame_of, terms_of
from dream.steps import LONG_EXPLORATION, Step, Trace
from dream.words import overlap, shorten, term_set, words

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
    if lesson.kind in ("advice", "repair"):
        firsts = _one_per_item(members)
        return replace(lesson, examples=tuple(map(_told, firsts)), frame=_frame(firsts))
    needed = _needed_looks(lesson, members, nearby)
    everywhere = set.intersection(*({_key(m, step) for step in m.trace.kept} for m in members))
    spared = needed | everywhere

    def merit(member: Candidate) -> tuple[object, ...]:
        attempt, steps = member.trace.attempt, member.trace.core_and(spared)
        lacks = len(needed - {_key(member, step) for step in steps})
        unusable = any(is_incomplete(step.text) for step in steps)
        return lacks, unusable, not attempt.verified, -(attempt.score or 1.0), len(steps), member.order

    best = _one_per_item(sorted(members, key=merit))
    decisive = needed | (_missing_from_failures(best, nearby) & everywhere)
    wording = _wording(members)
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


def _key(member: Candidate, step: Step) -> str:
    return step.shape if member.kind == "shape" else step.template


def _one_per_item(members: Iterable[Candidate]) -> list[Candidate]:
    firsts: dict[tuple[str, str], Candidate] = {}
    for member in members:
        firsts.setdefault((member.trace.attempt.item.key, member.trace.attempt.environment), member)
    return list(firsts.values())


def _patterns(members: Sequence[Candidate], needed: set[str]) -> tuple[tuple[str, ...], ...]:
    by_key, by_letter = set(), set()
    for member in members:
        if member.kind == "advice":
            return ()
        steps = [member.repair[1]] if member.repair else member.trace.core_and(needed)
        if needed <= {_key(member, step) for step in steps}:
            by_key.add(tuple(dict.fromkeys(_key(member, step) for step in steps)))
            by_letter.add(tuple(dict.fromkeys(step.literal for step in steps)))
    # Once it has passed under several names, running it under another item's name is not following it.
    as_written = by_letter if len(by_letter) == 1 and members[0].kind != "shape" else set()
    return tuple(sorted(by_key | as_written)) or _patterns(members, set())


def _needed_looks(lesson: Lesson, members: Sequence[Candidate], nearby: Sequence[Trace]) -> set[str]:
    """The steps that change nothing, and yet the same approach mostly fails without them."""
    sources = {source.item for source in lesson.sources}
    frame = set(_frame(members))
    # On an item that nothing ever solved, a failure says nothing about what was missing.
    solvable = {trace.attempt.item.key for trace in nearby if trace.attempt.passed}
    outcomes: dict[str, list[tuple[set[str], bool]]] = defaultdict(list)
    for trace in nearby:
        item = trace.attempt.item
        is_kin = item.key in sources or (item.key in solvable and frame <= terms_of(item))
        if is_kin and any(map(trace.holds, lesson.patterns)):
            keys = {_key(members[0], step) for step in trace.steps}
            outcomes[trace.attempt.environment].append((keys, trace.attempt.passed))
    looks = {_key(m, step) for m in members for step in set(m.trace.kept).difference(m.trace.core)}
    needed = set()
    for results in outcomes.values():
        passes = [keys for keys, passed in results if passed]
        seen = Counter(key for keys, _ in results for key in keys & looks)
        for look, passed_with in Counter(key for keys in passes for key in keys & looks).items():
            without, passed_without = len(results) - seen[look], len(passes) - passed_with
            # Verifiers err, so one pass against several failures proves little.
            fails_without = without > 0 and passed_without <= without / 4
            if fails_without and passed_with >= max(seen[look] / 2, 3 * passed_without):
                needed.add(look)
    return needed


def _missing_from_failures(passes: Sequence[Candidate], nearby: Sequence[Trace]) -> set[str]:
    """The acting steps that the nearest failure, on the same item and environment, did without."""
    failures: dict[tuple[str, str], list[Trace]] = defaultdict(list)
    for trace in nearby:
        if not trace.attempt.passed and trace.steps:
            failures[trace.attempt.item.key, trace.attempt.environment].append(trace)
    missing: set[str] = set()
    for member in passes:
        attempt, core = member.trace.attempt, {_key(member, step) for step in member.trace.core}
        gaps = (core - failure.keys for failure in failures[attempt.item.key, attempt.environment])
        missing |= min(filter(None, gaps), key=len, default=set())
    return missing


def _wording(members: Sequence[Candidate]) -> Callable[[Item], str | None]:
    """An item's own best reflection, or else the lesson's best with the names swapped."""
    written = [(text, member) for member in members for text in member.texts]
    if not written:
        return lambda _: None
    sample = [term_set(text) for text, _ in written[:30]]

    def merit(entry: tuple[str, Candidate]) -> float:
        said = term_set(entry[0])
        agreed = sum(overlap(said, other) for other in sample) / len(sample)
        grounded = not set(words(entry[0])).isdisjoint(step.program.lower() for step in entry[1].trace.core)
        return -(agreed + 0.5 * grounded + bool(entry[1].trace.attempt.reflections))

    ranked = sorted(written, key=merit)
    own = {member.trace.attempt.item.key: text for text, member in reversed(ranked)}
    text, author = ranked[0][0], ranked[0][1].trace
    ran = "\n".join(step.text for step in author.core)
    return lambda item: own.get(item.key) or swaps_between(author.attempt.item, item).used_in(ran).apply(text)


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
    frames = {
        member.trace.attempt.item.key: frame_of(
            member.trace.attempt.item, " ".join(step.text for step in member.trace.core)
        )
        for member in members
    }
    counts = Counter(term for frame in frames.values() for term in frame)
    return tuple(sorted(term for term, count in counts.items() if count >= 0.6 * len(frames)))
