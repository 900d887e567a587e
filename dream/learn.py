"""Run recover, credit and environments on one lesson, going on from its workings where they still hold."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from dream.credit import credit_and_rest, is_kin
from dream.environments import tag_environments
from dream.evidence import Evidence, in_order
from dream.grouping import Earlier, Group, members_among
from dream.model import Lesson, Trial
from dream.news import News, shown_as
from dream.recover import TOLD_KINDS, as_run, as_told, author, needed_looks, outline, witnesses
from dream.steps import Trace
from dream.survey import Survey
from dream.workings import Workings


def bears_on(earlier: Earlier, news: News) -> bool:
    """Whether news that adds no member to a lesson can change it."""
    lesson, survey, patterns = earlier.lesson, earlier.workings.survey, earlier.workings.patterns
    return bool(
        news.having([*patterns, *lesson.patterns, *shown_as(lesson)])
        or news.reach(lesson, patterns, of_news=True).difference(lesson.keys)
        or not news.first_solved.isdisjoint(survey.outcomes)
        or any(survey.is_narrowed_by(each) for each in news.on(survey.gaps) if not each.attempt.passed)
    )


class Learner:
    def __init__(self, evidence: Evidence, news: News, without: Collection[str]) -> None:
        self._evidence, self._news, self._without = evidence, news, without

    def all(
        self, groups: Sequence[Group], stated: Sequence[tuple[Lesson, Earlier | None]]
    ) -> list[tuple[Lesson, Workings]]:
        outlines = [outline([*group.witnesses, *group.members]) for group in groups]
        # Asked for all at once, which the archive answers quicker.
        every = [*outlines, *(lesson for lesson, _ in stated)]
        self._news.holders(
            key for each in every for keys in (*each.patterns, *shown_as(each)) for key in keys
        )
        return [*map(self._learned, outlines, groups), *(self._stated(*each) for each in stated)]

    def _learned(self, lesson: Lesson, group: Group) -> tuple[Lesson, Workings]:
        earlier, members = group.earlier, [*group.witnesses, *group.members]
        if earlier:
            gained = dict.fromkeys(member.source for member in group.members)
            lesson = replace(lesson, sources=(*earlier.lesson.sources, *gained))
        patterns = lesson.patterns
        reach = self._news.reach(lesson, patterns) | lesson.quoted_items
        survey, needed = Survey(), set[str]()
        if lesson.kind in TOLD_KINDS:
            lesson = as_told(lesson, members)
        else:
            survey = self._survey(lesson, group, reach)
            needed = needed_looks(lesson, members, survey, self._news.solved(survey.outcomes))
            if earlier and not _witnesses_suffice(group, earlier.workings, survey, needed):
                sources = [(source.attempt, source.reflection) for source in earlier.lesson.sources]
                members = [*members_among(sources, earlier.lesson, self._evidence), *group.members]
            lesson = as_run(lesson, members, survey, needed)
        if "recover" in self._without:
            lesson = replace(lesson, examples=tuple(replace(e, procedure=()) for e in lesson.examples))
        kept = witnesses(lesson, members, survey, needed)
        lesson, uncounted = self._judged(lesson, earlier, reach, [each.trace for each in group.members])
        return lesson, Workings(
            witnesses=tuple(dict.fromkeys((each.trace.attempt.id, each.reflection) for each in kept)),
            latest=max(members[-1].trace.attempt.at, earlier.workings.latest if earlier else lesson.since),
            patterns=patterns,
            survey=survey,
            needed=tuple(sorted(needed)),
            uncounted=uncounted,
        )

    def _stated(self, lesson: Lesson, earlier: Earlier | None) -> tuple[Lesson, Workings]:
        reach = self._news.reach(lesson, lesson.patterns) | self._news.attempted(lesson.quoted_items)
        lesson, uncounted = self._judged(lesson, earlier, reach, ())
        return lesson, Workings(patterns=lesson.patterns, uncounted=uncounted)

    def _survey(self, lesson: Lesson, group: Group, reach: set[str]) -> Survey:
        earlier = group.earlier
        survey = earlier.workings.survey if earlier else Survey()
        if earlier and earlier.workings.patterns == lesson.patterns:
            followed = self._since(earlier, lesson.patterns, reach)
        else:
            survey, followed = replace(survey, outcomes={}), self._evidence.having(lesson.patterns, reach)
        failures = {each for each in self._news.on(survey.gaps) if not each.attempt.passed}
        unsurveyed = (member.trace.attempt for member in group.members if survey.gap(member) is None)
        for attempt in {(each.item.key, each.environment): each for each in unsurveyed}.values():
            failures |= self._evidence.failures_beside(attempt)
        return survey.plus(lesson, group.members, followed, in_order(failures))

    def _judged(
        self, lesson: Lesson, earlier: Earlier | None, reach: set[str], members: Iterable[Trace]
    ) -> tuple[Lesson, tuple[Trial, ...]]:
        # An attempt that is no trial can still shape a lesson, by failing without one of its steps.
        lesson = replace(lesson, keys=tuple(sorted(reach.union(lesson.keys))))
        signs = list(lesson.patterns) or shown_as(lesson)
        if earlier and earlier.lesson.patterns == lesson.patterns:
            lesson = replace(lesson, trials=self._carried_over(earlier, lesson))
            traces = self._since(earlier, signs, reach)
            traces |= self._evidence.having(set(shown_as(lesson)).difference(shown_as(earlier.lesson)), reach)
        else:
            traces = self._evidence.having(signs, reach)
        traces.update(members)
        if "credit" in self._without:
            sources = {source.attempt for source in lesson.sources}
            traces = {each for each in traces if each.attempt.id in sources}
        lesson, uncounted = credit_and_rest(lesson, traces)
        return lesson if "environments" in self._without else tag_environments(lesson), uncounted

    def _since(self, earlier: Earlier, key_sets: Sequence[Sequence[str]], reach: set[str]) -> set[Trace]:
        """The attempts with these keys that are new, or are on items that the lesson did not reach before."""
        new = {each for each in self._news.having(key_sets) if each.attempt.item.key in reach}
        return new | self._evidence.having(key_sets, reach.difference(earlier.lesson.keys))

    def _carried_over(self, earlier: Earlier, lesson: Lesson) -> tuple[Trial, ...]:
        """The earlier trials. Which items are of the lesson's kind moves with what it was learned on."""
        trials = (*earlier.lesson.trials, *earlier.workings.uncounted)
        learned_on = {source.item for source in lesson.sources}
        items = self._news.items({trial.item for trial in trials})
        kin = {key: is_kin(item, lesson, learned_on) for key, item in items.items()}
        return tuple(
            each if each.kin == kin[each.item] else replace(each, kin=kin[each.item]) for each in trials
        )


def _witnesses_suffice(group: Group, before: Workings, survey: Survey, needed: set[str]) -> bool:
    read = {None, *(each.trace.attempt.id for each in (*group.witnesses, *group.members))}
    same_steps = (needed, survey.everywhere) == (set(before.needed), before.survey.everywhere)
    return same_steps and author(survey) in read
