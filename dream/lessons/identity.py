"""Which sources are one lesson, and which id it has. A lesson keeps its id for as long as it lasts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from dream.lessons.finding import Candidate
from dream.lessons.pitfalls import pitfall_key
from dream.lessons.procedures import procedure_key
from dream.model import GONE, KEYS_VERSION, MASK, Kind, Lesson, Source, digest
from dream.text.reflections import advice_terms, same_advice
from dream.traces.signatures import signature
from dream.traces.steps import core_of, steps_in


@dataclass
class Group:
    kind: Kind
    user: str | None
    sources: list[Source] = field(default_factory=list)


def group_by_keys(
    stored: Sequence[Lesson], staying: Mapping[str, list[Source]], found: Sequence[Candidate]
) -> list[Group]:
    """Sources that share a key, or are joined by others that do."""
    members = [Candidate(each.kind, each.user, source) for each in stored for source in staying[each.id]]
    members += (each for each in found if each.kind != "advice")
    parent: dict[str, str] = {}

    def root(key: str) -> str:
        while (above := parent.setdefault(key, key)) != key:
            parent[key] = parent[above]
            key = parent[key]
        return key

    for first, *others in {each.source.keys for each in members}:
        for other in others:
            parent[root(other)] = root(first)
    groups: dict[str, Group] = {}
    for kind, user, source in members:
        groups.setdefault(root(source.keys[0]), Group(kind, user)).sources.append(source)
    return list(groups.values())


def group_advice(
    stored: Sequence[Lesson], staying: Mapping[str, list[Source]], found: Sequence[Candidate]
) -> list[Group]:
    """A like B and B like C does not make A like C: a text joins only a group that it is like throughout."""
    groups: list[Group] = []
    changed: set[int] = set()
    for lesson in sorted(stored, key=lambda each: (each.since, each.id)):
        if sources := staying.get(lesson.id, [each for each in lesson.sources if each.name]):
            if lesson.id in staying:
                changed.add(len(groups))
            groups.append(Group("advice", lesson.user, list(sources)))
    new = [each for each in found if each.kind == "advice"]
    if new:
        texts = _Texts(groups, (each.source for each in new))
        for _, user, source in new:
            if (at := texts.home_of(source)) is None:
                at = len(groups)
                groups.append(Group("advice", user))
            groups[at].sources.append(source)
            texts.add(at, source)
            changed.add(at)
    return [groups[at] for at in sorted(changed)]


class _Texts:
    """The groups' texts, filed so that a new one meets only the few that it may be like.

    Thousands of texts can share a key. But a longer one must have this one's rarest term, and this one
    must have a shorter one's.
    """

    def __init__(self, groups: Sequence[Group], coming: Iterable[Source]) -> None:
        every = {each.texts[0] for each in chain(coming, *(group.sources for group in groups))}
        self._terms = {text: advice_terms(text) for text in every}
        self._uses = Counter(chain.from_iterable(self._terms.values()))
        self._by_name: dict[str, int] = {}
        self._by_term: dict[str, set[int]] = defaultdict(set)
        self._by_rarest: dict[str, set[int]] = defaultdict(set)
        self._texts: dict[int, list[str]] = defaultdict(list)
        self._keys: dict[int, set[str]] = defaultdict(set)
        for at, group in enumerate(groups):
            for source in group.sources:
                self.add(at, source)

    def add(self, at: int, source: Source) -> None:
        if self._by_name.get(source.name) != at:
            text = source.texts[0]
            self._by_name[source.name] = at
            self._texts[at].append(text)
            self._keys[at].update(source.keys)
            self._by_rarest[self._rarest(text)].add(at)
            for term in self._terms[text]:
                self._by_term[term].add(at)

    def home_of(self, source: Source) -> int | None:
        if source.name in self._by_name:
            return self._by_name[source.name]
        text = source.texts[0]
        near = self._by_term[self._rarest(text)].union(*(self._by_rarest[each] for each in self._terms[text]))
        sharing = (at for at in sorted(near) if not self._keys[at].isdisjoint(source.keys))
        return next((at for at in sharing if all(same_advice(text, each) for each in self._texts[at])), None)

    def _rarest(self, text: str) -> str:
        return min(self._terms[text], key=lambda term: (self._uses[term], term), default="")


def name_groups(
    groups: Sequence[Group], stored: Sequence[Lesson], load: Callable[[Iterable[str]], list[Lesson]]
) -> tuple[list[Lesson], dict[str, str]]:
    """Each group as a lesson, and for each stored lesson that lives on, the id that it does so under."""
    claims: dict[object, dict[str, Lesson]] = defaultdict(dict)
    for lesson in stored:
        for clue in _clues(lesson):
            claims[clue][lesson.id] = lesson
    for group in groups:
        group.sources.sort(key=lambda each: each.order)
    groups = sorted(groups, key=lambda each: (each.sources[0].order, each.sources[0].name))
    # By keys first, so that a lesson goes with its steps and not with an attempt that now reads otherwise.
    heirs: dict[str, int] = {}
    stopped: dict[int, set[str]] = defaultdict(set)
    for by_keys in (True, False):
        for at, group in enumerate(groups):
            for clue in _clues_of(group, by_keys):
                for id, lesson in claims.get(clue, {}).items():
                    heirs.setdefault(id, at)
                    # What a person stopped stays stopped in every part, should the lesson fall apart.
                    if lesson.state in ("retired", "held"):
                        stopped[at].update((id, *lesson.aliases))
    owners: dict[int, list[Lesson]] = defaultdict(list)
    for lesson in sorted({each.id: each for each in stored}.values(), key=_seniority):
        if lesson.id in heirs:
            owners[heirs[lesson.id]].append(lesson)
    taken = {*heirs, *(each.id for each in load(g.sources[0].name for g in groups) if each.state == "merged")}
    lessons = [_lesson(group, owners[at], stopped[at], taken) for at, group in enumerate(groups)]
    return lessons, {id: lessons[at].id for id, at in heirs.items()}


def keys_of(lesson: Lesson) -> tuple[str, ...]:
    """Those by which new evidence finds a lesson that has no source left."""
    if lesson.reasoning == KEYS_VERSION:
        return lesson.sources[0].keys if lesson.sources else lesson.keys
    if lesson.kind == "procedure" and lesson.procedure:
        exact = dict.fromkeys(step.exact for step in core_of(steps_in(lesson.procedure)))
        return (procedure_key(lesson.user, list(exact)),)
    return tuple(pitfall_key(lesson.user, signature(error)) for error in lesson.errors)


def _clues(lesson: Lesson) -> set[object]:
    if lesson.state == "merged":
        return set()
    clues: set[object] = {lesson.id, *([each.name for each in lesson.sources] or lesson.aliases)}
    if lesson.kind != "advice":
        clues |= {*keys_of(lesson), *(key for each in lesson.sources for key in each.keys)}
    if lesson.kind in ("procedure", "shape", "advice"):
        clues |= {(lesson.kind, each.attempt, each.reflection) for each in lesson.sources}
    if lesson.kind in ("procedure", "shape") and lesson.reasoning != KEYS_VERSION:
        clues |= {(lesson.kind, each.attempt, None) for each in lesson.examples}
    if lesson.kind == "pitfall":  # Its keys change when a secret in its error is masked.
        clues |= {(each.attempt, each.texts[0]) for each in lesson.sources if MASK in "".join(each.texts[:1])}
    if lesson.kind == "repair":
        attempts = {each.attempt for each in lesson.sources} | {each.attempt for each in lesson.examples}
        clues |= {(attempt, error) for attempt in attempts for error in lesson.errors}
    return clues


def _clues_of(group: Group, by_keys: bool) -> set[object]:
    if by_keys:
        keys = {key for each in group.sources for key in each.keys if group.kind != "advice"}
        return {*keys, *(each.name for each in group.sources)}
    if group.kind == "pitfall":
        return {(each.attempt, each.texts[0]) for each in group.sources}
    return {(group.kind, each.attempt, each.reflection) for each in group.sources}


def _seniority(lesson: Lesson) -> tuple[object, ...]:
    return lesson.state in GONE, lesson.since, lesson.id


def _lesson(group: Group, owners: Sequence[Lesson], stopped: set[str], taken: set[str]) -> Lesson:
    first = group.sources[0]
    if owners:
        id = owners[0].id
    else:
        id = f"L-{digest(first.name, first.attempt)}" if first.name in taken else first.name
    is_current = owners and owners[0].reasoning == KEYS_VERSION
    lesson = (
        owners[0] if is_current else Lesson(id=id, kind=group.kind, since=first.at, reasoning=KEYS_VERSION)
    )
    names = {each.name for each in group.sources}.union(
        stopped, *({each.id, *each.aliases} for each in owners)
    )
    barred = next((each for each in owners if each.state in ("retired", "held")), None)
    return replace(
        lesson,
        kind=group.kind,
        user=group.user,
        since=first.at,
        state=barred.state if barred else "live" if lesson.state in GONE else lesson.state,
        reason=barred.reason if barred else "",
        aliases=tuple(sorted(names - {lesson.id})),
        keys=(),
        sources=tuple(group.sources),
    )
