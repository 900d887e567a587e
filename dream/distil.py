"""Stage 2: which reflections and passing attempts are the same lesson."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from dream.errors import error_lines, gist
from dream.model import Kind, Reflection, Source, digest
from dream.names import names_of
from dream.reflections import advice_id, advice_keys, advice_terms, is_advice, same_advice, tidy
from dream.steps import Step, Trace
from dream.words import exact_tokens


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Candidate:
    """One thing that one attempt could teach."""

    id: str
    """The id of the lesson, should this be its first candidate."""
    kind: Kind
    trace: Trace
    keys: tuple[str, ...]
    """Only candidates that share a key can be the same lesson."""
    user: str | None
    texts: tuple[str, ...] = ()
    reflection: str | None = None
    repair: tuple[Step, Step] | None = None

    @property
    def order(self) -> tuple[datetime, str, str]:
        return *self.trace.attempt.order, self.id

    @property
    def source(self) -> Source:
        attempt = self.trace.attempt
        return Source(attempt=attempt.id, item=attempt.item.key, reflection=self.reflection)


def candidates(history: Sequence[Trace]) -> list[Candidate]:
    """What one item's attempts, in order, could teach."""
    found: list[Candidate] = []
    explained_a_pass: set[str] = set()
    for index, trace in enumerate(history):
        found += _repairs(trace)
        if trace.attempt.passed and trace.core:
            reflections = trace.attempt.reflections or led_to(trace, history[index - 1] if index else None)
            explained_a_pass.update(reflection.id for reflection in reflections)
            found += _procedures(trace, tuple(filter(None, (tidy(each.text) for each in reflections))))
    for trace in history:
        user = trace.attempt.item.user
        for reflection in trace.attempt.reflections:
            text = tidy(reflection.text)
            if reflection.id not in explained_a_pass and is_advice(text):
                found.append(
                    Candidate(
                        id=advice_id(reflection.text, user),
                        kind="advice",
                        trace=trace,
                        keys=advice_keys(text, user),
                        user=user,
                        texts=(text,),
                        reflection=reflection.id,
                    )
                )
    return found


def led_to(passed: Trace, before: Trace | None) -> tuple[Reflection, ...]:
    """The advice from the failure just before a pass, unless it names something that the pass left out."""
    if before is None or before.attempt.passed or before.attempt.environment != passed.attempt.environment:
        return ()
    ran = " ".join(step.text for step in passed.steps)
    return tuple(
        reflection
        for reflection in before.attempt.reflections
        if is_advice(tidy(reflection.text))
        and all(token in ran for token in (*exact_tokens(reflection.text), *reflection.text.split("`")[1::2]))
    )


def _procedures(trace: Trace, texts: tuple[str, ...]) -> Iterator[Candidate]:
    user = trace.attempt.item.user
    by_template = digest(user, [step.template for step in trace.core])
    by_letter = digest(user, [step.literal for step in trace.core])
    keys = tuple(dict.fromkeys((by_template, by_letter)))
    yield Candidate(id=f"L-{by_template}", kind="procedure", trace=trace, keys=keys, user=user, texts=texts)
    if user is not None and any(step.statement.shape[0] != "<" for step in trace.core):
        by_shape = digest([step.shape for step in trace.core])
        yield Candidate(id=f"L-{by_shape}", kind="shape", trace=trace, keys=(by_shape,), user=None)


def _repairs(trace: Trace) -> Iterator[Candidate]:
    item = trace.attempt.item
    for failed, worked in trace.repairs:
        for error in error_lines(trace.attempt.actions[failed.action].output)[:1]:
            key = digest("repair", item.user, gist(error, names_of(item)), worked.template)
            yield Candidate(
                id=f"L-{key}",
                kind="repair",
                trace=trace,
                keys=(key,),
                user=item.user,
                texts=(error,),
                repair=(failed, worked),
            )


def distil(
    seeds: Iterable[Candidate], sharing: Callable[[set[str]], Iterable[Candidate]]
) -> list[list[Candidate]]:
    """Every lesson that a seed is part of, each with all its candidates in order.

    `sharing` gives at least the candidates that hold any of some keys. A lesson does not depend on which
    of its candidates was the seed, so a pass over what is new agrees with a pass over everything.
    """
    starts = sorted(seeds, key=lambda candidate: candidate.order)
    unplaced = _Unplaced(sharing)
    unplaced.fetch(starts)
    lessons: list[list[Candidate]] = []
    for seed in starts:
        if not unplaced.take(seed):
            continue
        component, frontier = [seed], [seed]
        while frontier:
            unplaced.fetch(frontier)
            frontier = [other for member in frontier for other in unplaced.take_like(member)]
            component += frontier
        members = {twin for member in component for twin in unplaced.twins[_identity(member)]}
        lessons += _without_drift(sorted(members, key=lambda candidate: candidate.order))
    return lessons


_Identity = tuple[str, tuple[str, ...]]


def _identity(candidate: Candidate) -> _Identity:
    return candidate.id, candidate.keys


class _Unplaced:
    """The candidates that are in no lesson yet, filed so that each meets only the few that it may be like."""

    def __init__(self, sharing: Callable[[set[str]], Iterable[Candidate]]) -> None:
        self._sharing = sharing
        self._fetched: set[str] = set()
        self._taken: set[_Identity] = set()
        self._filed: dict[str, dict[_Identity, Candidate]] = defaultdict(dict)
        self._sought: dict[_Identity, Sequence[str]] = {}
        self._uses: Counter[str] = Counter()
        self.twins: dict[_Identity, dict[Candidate, None]] = defaultdict(dict)

    def fetch(self, like: Iterable[Candidate]) -> None:
        if not (wanted := {key for each in like for key in each.keys if key not in self._fetched}):
            return
        self._fetched |= wanted
        new: dict[_Identity, Candidate] = {}
        for candidate in self._sharing(wanted):
            identity = _identity(candidate)
            self.twins[identity][candidate] = None
            if identity not in self._sought:
                new.setdefault(identity, candidate)
        terms = {identity: advice_terms(c.texts[0]) for identity, c in new.items() if c.kind == "advice"}
        self._uses.update(term for each in terms.values() for term in each)
        for identity, candidate in new.items():
            filed = self._sought[identity] = candidate.keys
            if own := terms.get(identity):
                # Thousands of texts can share a key. But a longer one must have this one's rarest term,
                # and this one must have a shorter one's.
                rarest = min(own, key=self._uses.__getitem__)
                filed = (f"rarest {rarest}", *own)
                self._sought[identity] = (rarest, *(f"rarest {term}" for term in own))
            for key in filed:
                self._filed[key][identity] = candidate

    def take(self, candidate: Candidate) -> bool:
        """False if it, or a twin, was taken before."""
        is_free = _identity(candidate) not in self._taken
        self._taken.add(_identity(candidate))
        return is_free

    def take_like(self, member: Candidate) -> Iterator[Candidate]:
        keys = set(member.keys)
        for key in self._sought.get(_identity(member), ()):
            for identity, other in list(self._filed[key].items()):
                if identity not in self._taken and not keys.isdisjoint(other.keys) and _same(member, other):
                    self._taken.add(identity)
                    yield other
                if identity in self._taken:
                    del self._filed[key][identity]


def _same(one: Candidate, other: Candidate) -> bool:
    return one.kind != "advice" or same_advice(one.texts[0], other.texts[0])


def _without_drift(members: list[Candidate]) -> list[list[Candidate]]:
    """A like B and B like C does not make A like C: a text joins only a group that it is like throughout."""
    if members[0].kind != "advice":
        return [members]
    groups: list[dict[str, Candidate]] = []
    home: dict[str, int] = {}
    for member in members:
        if member.id not in home:
            fitting = (i for i, group in enumerate(groups) if all(_same(member, m) for m in group.values()))
            home[member.id] = next(fitting, len(groups))
            groups += [{}] * (home[member.id] == len(groups))
            groups[home[member.id]][member.id] = member
    lessons: list[list[Candidate]] = [[] for _ in groups]
    for member in members:
        lessons[home[member.id]].append(member)
    return lessons
