"""What the stages of a dream work on: the attempts that were read, and the lessons as they now stand."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from dream.archive import Access, Archive, AttemptSummary, StepRun
from dream.filing import is_linkable
from dream.model import GONE, KEYS_VERSION, Lesson
from dream.traces.steps import Trace, trace

Counts = dict[str, int]

WIDELY_SHARED = 100
"""A lesson with this many items gets a synopsis. One with fewer is as quickly loaded whole."""


@dataclass(frozen=True, kw_only=True)
class DreamScope:
    """What has changed since the last dream."""

    attempts: Mapping[str, str] = field(default_factory=dict)
    """Attempts with a new verdict or reflection, or new themselves, each with its item."""
    items: Collection[str] = ()
    """Items whose every attempt is read again."""
    lessons: Collection[str] = ()
    erased: Collection[str] = ()
    """Those of the lessons that may keep no text but what their evidence gives anew."""
    accessed: Collection[str] = ()
    """The keys of what erased attempts read and wrote."""
    is_calm: bool = False
    """The only change is that attempts were erased which had no error, and none near them in time."""

    def __bool__(self) -> bool:
        return bool(self.attempts or self.items or self.lessons)


@dataclass(frozen=True)
class Stage:
    name: str
    run: Callable[["Batch"], Counts]
    at_once: bool = True
    """Recall runs it too, on the attempts that no dream has read. It must do without most of the past."""


class Batch:
    def __init__(self, archive: Archive, scope: DreamScope, *, is_whole: bool = True) -> None:
        self.archive, self.scope = archive, scope
        self.is_whole = is_whole
        """False if the archive holds only part of the past."""
        self.replaced: set[str] = set()
        """The attempts whose rows are void. Those that count are read again, as `traces`."""
        self.traces: dict[str, Trace] = {}
        self.previous: dict[str, Trace] = {}
        """For an attempt, the one before it on its item."""
        self.next: dict[str, Trace] = {}
        """For a failure, the attempt after it, where that is not among the traces."""
        self.had_summaries = False
        self.excused: set[str] = set()
        self.summaries: list[AttemptSummary] = []
        self.runs: list[StepRun] = []
        self.accesses: list[Access] = []
        self.stored: dict[str, Lesson] = {}
        self.lessons: dict[str, Lesson] = {}
        self.open: set[str] = set()
        """The lessons whose evidence has changed, which each later stage works on."""
        self.items_read: set[str] = set(scope.items)
        """Only on these can evidence have changed."""
        self.contested: dict[str, set[str]] = {}
        """For a note, the items whose reads gave another answer, or were the first after one."""
        self._parsed: dict[str, Trace | None] = {}
        self._asked: set[str] = set()

    def parse(self, ids: Collection[str]) -> list[Trace]:
        """Each attempt is fetched and parsed once."""
        if missing := [id for id in ids if id not in self._parsed]:
            self._parsed.update(dict.fromkeys(missing))
            self._parsed.update((each.id, trace(each)) for each in self.archive.attempts(missing))
        return [found for id in ids if (found := self._parsed[id])]

    def evidence(self) -> list[Trace]:
        """The attempts that were read, in order, but for those of an incident."""
        counting = (each for id, each in self.traces.items() if id not in self.excused)
        return sorted(counting, key=lambda each: each.attempt.order)

    def load(self, ids: Iterable[str]) -> list[Lesson]:
        wanted = set(ids)
        if missing := wanted - self._asked:
            self._asked |= missing
            for lesson in self._fetch(missing):
                self._hold(lesson)
        return [self.lessons[id] for id in sorted(wanted) if id in self.lessons]

    def _fetch(self, ids: Collection[str]) -> Iterable[Lesson]:
        return self.archive.lessons(ids)

    def _hold(self, lesson: Lesson) -> None:
        self.stored[lesson.id] = lesson
        is_erased = lesson.id in self.scope.erased
        self.lessons.setdefault(lesson.id, replace(lesson, examples=()) if is_erased else lesson)

    def load_with_rows_on(self, ids: Iterable[str], items: Collection[str]) -> list[Lesson]:
        """For lessons whose evidence may change on other items than those that were read."""
        return self.load(ids)

    def items_at_hand(self, id: str) -> Collection[str] | None:
        """The items whose rows the lesson was loaded with. None for all."""
        return None

    def is_exact(self) -> bool:
        """Whether the stages concluded what they would have from every row."""
        return True

    def filed_under(self, keys: Collection[str], most: int | None = None) -> list[Lesson]:
        found = self._filed(keys, most) if keys else {}
        return self.load(id for ids in found.values() for id in ids)

    def _filed(self, keys: Collection[str], most: int | None) -> Mapping[str, Collection[str]]:
        return self.archive.filed(keys, most)

    def put(self, lesson: Lesson) -> None:
        self.lessons[lesson.id] = lesson

    def reopen(self, lesson: Lesson) -> None:
        self.put(lesson)
        self.open.add(lesson.id)

    def opened(self, *kinds: str) -> list[Lesson]:
        """The open lessons that have not gone, of these kinds or of any."""
        found = (self.lessons[id] for id in sorted(self.open))
        return [each for each in found if each.state not in GONE and (not kinds or each.kind in kinds)]

    def neighbours(self) -> dict[str, Lesson]:
        """The open lessons, and those that share an item with one, now or before this dream."""
        both = [*(self.lessons[id] for id in self.open), *map(self.stored.get, self.open)]
        # A pitfall or a requirement may span every task, and is no rival to the lessons on them.
        self.filed_under({item for each in both if each and is_linkable(each) for item in each.items})
        return {
            id: lesson
            for id, lesson in self.lessons.items()
            if lesson.state not in GONE and lesson.reasoning == KEYS_VERSION
        }

    def meetings(self, lessons: Mapping[str, Lesson]) -> Iterator[tuple[str, str]]:
        """Each pair of these that share an item and of which one is open, once."""
        on_item: dict[str, set[str]] = defaultdict(set)
        for id, lesson in lessons.items():
            for item in lesson.items:
                on_item[item].add(id)
        for one in sorted(lessons.keys() & self.open):
            for other in set[str]().union(*(on_item[item] for item in lessons[one].items)):
                if other not in self.open or one < other:
                    yield one, other
