"""What a lesson's evidence says of operations, errors and notes, and from when until when.

It all follows from the lesson and its journal, so whatever changes it also brings the lesson's turn.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property

from dream.fitting.blanks import without_records
from dream.lessons.operations import Operation, failed_operation, operations_in
from dream.lessons.pooling import LONGEST_ERROR
from dream.model import GONE, Example, Item, Lesson, Source, describe, facts_of, grouped
from dream.synopses.measures import Measures, pitfall_measures, unpacked
from dream.text.words import shorten
from forge_memory.graph.ids import error_uuid, lesson_uuid, uuid_of
from forge_memory.graph.shape import LONGEST_NAME, Subgraph, cut, first_steps
from forge_memory.graph.timeline import LessonVersion, Span, spans
from forge_memory.postgres.graph_feed import FeedLesson

# A span leaves out its end, and must hold the last time that its error was met.
_AN_INSTANT = timedelta(microseconds=1)


class Observations:
    """Adds one lesson's to a subgraph. Their sentences restate the lesson, and so take its vector."""

    def __init__(self, subgraph: Subgraph, stored: FeedLesson, vector: list[float]) -> None:
        self._subgraph, self._stored, self._lesson, self._vector = subgraph, stored, stored.lesson, vector
        self._own = lesson_uuid(subgraph.skill, stored.lesson.id)
        self._error = error_uuid(subgraph.skill, stored.lesson.id)

    @cached_property
    def _tasks(self) -> Measures:
        """How many met a pitfall in each way, and got past it."""
        synopsis = self._lesson.synopsis
        is_in_part = synopsis and self._stored.only is not None
        return unpacked(synopsis.totals) if synopsis and is_in_part else pitfall_measures(self._lesson)

    def add(self, versions: Sequence[LessonVersion], items: Mapping[str, Item]) -> None:
        lesson = self._lesson
        if lesson.kind == "shape":
            return  # Its steps are a private task's.
        self._add_uses(versions)
        by_place = grouped(lesson.sources, lambda source: lesson.place(source.environment))
        if lesson.kind == "note":
            for place, reads in by_place.items():
                self._add_answers(place, reads, spans(versions))
        elif self._has_error:
            self.add_meetings(items)
            self._subgraph.relate(self._stored, "WARNS_OF", (self._own, self._error), {})
            for place, meetings in by_place.items():
                self._add_failures(place, meetings)
            for example in lesson.examples[1:] or lesson.examples:
                self._add_way_out(example, versions[-1].invalid_at if versions else None)

    def _add_uses(self, versions: Sequence[LessonVersion]) -> None:
        using: dict[Operation, list[LessonVersion]] = {}
        for version in versions:
            for operation in operations_in(first_steps(version.entry.procedure)):
                using.setdefault(operation, []).append(version)
        for operation, found in using.items():
            for span in spans(found):
                ends = self._own, self._operation(operation)
                self._subgraph.relate(self._stored, "USES", ends, {}, span=span)

    def _add_answers(self, place: str, reads: Sequence[Source], whole: Sequence[Span]) -> None:
        note, example = self._lesson, self._lesson.examples[0]
        for operation in operations_in([example.action])[:1]:
            for span in whole:
                times = [each.at for each in reads if span.holds(each.at)]
                if not times:
                    continue
                here = span._replace(valid_at=min(times))
                if span is whole[-1] and place not in note.holds_in:
                    here = self._ended(here, _refuted_at(note, place) or max(times) + _AN_INSTANT)
                said = {"why_ended": here.why_ended}
                self._state("SHOWED", operation, self._own, place, note.text, here, said)

    @property
    def _has_error(self) -> bool:
        lesson = self._lesson
        return lesson.kind == "pitfall" and bool(lesson.sources) and lesson.state not in {*GONE, "held"}

    def add_meetings(self, items: Mapping[str, Item]) -> None:
        """A pitfall's error, and the items that met it."""
        if not self._has_error:
            return
        lesson, subgraph, stored = self._lesson, self._subgraph, self._stored
        signatures = list(dict.fromkeys(" ".join(each.shared_terms) for each in lesson.sources))
        attributes = {"lesson": lesson.id, "signatures": first_steps(signatures)}
        name, summary = lesson.examples[0].error, lesson.text
        subgraph.add_entity(self._error, "Error", name, summary, attributes, stored.created_at, self._vector)
        for key in sorted(stored.among(lesson.sources_on.keys() & items.keys())):
            meetings = lesson.sources_on[key]
            record = {"attempts": len(meetings), "got_past": any(each.pattern for each in meetings)}
            span = Span(min(each.at for each in meetings))
            if subgraph.relate(stored, "MET", (subgraph.item_uuid(key), self._error), record, span=span):
                subgraph.add_item(items[key])

    def _add_failures(self, place: str, meetings: Sequence[Source]) -> None:
        lesson = self._lesson
        is_mended = place in map(lesson.place, lesson.mended_in)
        end = max(each.at for each in meetings) + _AN_INSTANT if is_mended else None
        for operation, failures in grouped(meetings, failed_operation).items():
            if operation:
                span = self._ended(Span(min(each.at for each in failures)), end)
                error = shorten(without_records(failures[0].texts[0], ()), LONGEST_ERROR)
                fact = f"`{operation.name}` failed with “{error}”."
                record = {"tasks": self._tasks["failed"][place, *operation]}
                self._state("FAILED_WITH", operation, self._error, place, fact, span, record)

    def _add_way_out(self, example: Example, retired_at: datetime | None) -> None:
        lesson, place = self._lesson, self._lesson.place(example.environment)
        passes = [each for each in lesson.trials if each.passed and lesson.place(each.environment) == place]
        steps, failed = first_steps(example.procedure), operations_in([example.action])
        operations = operations_in(steps)
        if not (passes and operations):
            return
        # A way out often ends by running the failed step again.
        change = next((each for each in reversed(operations) if each not in failed), operations[-1])
        broken = [each.at for each in lesson.breakages if lesson.place(each.environment) == place]
        end = min(filter(None, [retired_at, *broken]), default=None)
        fact = "\n".join([f"This got past “{example.error}”:", *steps])
        record = {"steps": steps, "tasks": self._tasks["got past"][place,]}
        span = self._ended(Span(min(each.at for each in passes)), end)
        self._state("GOT_PAST", change, self._error, place, fact, span, record)

    def _ended(self, span: Span, end: datetime | None) -> Span:
        if end is None or not span.holds(max(end, span.valid_at)):
            return span
        return Span(span.valid_at, max(end, span.valid_at), span.expired_at or self._stored.changed_at)

    def _state(
        self,
        name: str,
        operation: Operation,
        target: str,
        place: str,
        fact: str,
        span: Span,
        attributes: Mapping[str, object],
    ) -> None:
        where = cut(describe(place), LONGEST_NAME) if facts_of(place) else "any environment"
        # The version changes with the vector, so the edge is then written again.
        said = {"environment": where, "version": self._stored.version, **attributes}
        ends, sentence = (self._operation(operation), target), (fact, self._vector)
        self._subgraph.relate(self._stored, name, ends, said, within=place, span=span, sentence=sentence)

    def _operation(self, operation: Operation) -> str:
        uuid = uuid_of(self._subgraph.skill, "Operation", *operation)
        attributes = operation._asdict()
        return self._subgraph.add_entity(uuid, "Operation", operation.name, operation.words, attributes)


def _refuted_at(note: Lesson, place: str) -> datetime | None:
    """A note's failed trial is the read or the write that ended it."""
    endings = (each for each in note.trials if not each.passed and note.place(each.environment) == place)
    return max((each.at for each in endings), default=None)
