"""Give each of a batch's lessons the synopsis that fits what was decided."""

from collections.abc import Mapping, Set
from dataclasses import replace

from dream.batch import Batch
from dream.filing import is_linkable
from dream.model import Lesson, Source, Synopsis, Trial
from dream.stages.supersede import is_informative
from dream.synopses.batch import MOST_ITEMS, parts_in
from dream.synopses.parts import may_have_synopsis, synopsis_of


def synopses_after(
    batch: Batch, final: Mapping[str, Lesson], journalled: Set[str]
) -> dict[str, Synopsis | None]:
    """For the lessons that get a journal entry, and for others whose synopsis is another now."""
    renewed = {}
    for id, lesson in final.items():
        stored = batch.stored.get(id)
        old = stored.synopsis if stored else None
        synopsis = _synopsis(batch, final, lesson, old) if may_have_synopsis(lesson) else None
        if synopsis and id in journalled:
            synopsis = _with_changes(batch, stored, lesson, synopsis)
        elif synopsis and old and set(old.changed or ()).isdisjoint(batch.scope.items):
            synopsis = replace(synopsis, changed=old.changed, lost_items=old.lost_items)
        elif synopsis:
            synopsis = replace(synopsis, changed=None)
        if synopsis != old or id in journalled:
            renewed[id] = synopsis
    return renewed


def _synopsis(
    batch: Batch, final: Mapping[str, Lesson], lesson: Lesson, old: Synopsis | None
) -> Synopsis | None:
    contested = batch.contested.get(lesson.id, set())
    if is_linkable(lesson):
        rivals = (each for id, each in final.items() if id != lesson.id and is_linkable(each))
        contested = set[str]().union(*(each.items & lesson.items for each in rivals))
    if lesson.id not in batch.open:
        # Its rows are as they were, and only some of its rivals are at hand.
        return old and replace(
            old,
            witnesses=tuple(sorted(contested.union(old.witnesses))),
            contested=tuple(sorted(contested.union(old.contested))),
        )
    if lesson.kind == "note" and lesson.id not in batch.contested:
        return None
    is_compared = contested and is_linkable(lesson)
    failed = {each.item for each in lesson.trials if is_compared and is_informative(each) and not each.passed}
    found = synopsis_of(lesson, contested, failed, parts_in(batch).get(lesson.id))
    if found is None and lesson.kind == "note" and (alone := synopsis_of(lesson, set(), set(), None)):
        return replace(alone, is_contested_throughout=True)
    return found


def _with_changes(batch: Batch, before: Lesson | None, after: Lesson, synopsis: Synopsis) -> Synopsis:
    if before is None or before.state != after.state or len(batch.items_read) > MOST_ITEMS:
        return replace(synopsis, changed=None)
    # An erased attempt's rows were gone before the lesson was loaded.
    items = set(batch.scope.items if after.id in batch.scope.lessons else ())
    for name in ("sources", "trials", "uncounted"):
        old: dict[int, Source | Trial]
        old, new = ({id(row): row for row in getattr(each, name)} for each in (before, after))
        differing = {old[key] for key in old.keys() - new.keys()} ^ {
            new[key] for key in new.keys() - old.keys()
        }
        items.update(row.item for row in differing)
    # The graph is told of the erased items. Any other that the lesson lost, it must find by comparing.
    is_known = len(items) <= MOST_ITEMS and items - after.items <= set(batch.scope.items)
    changed = tuple(sorted(items & after.items)) if is_known else None
    return replace(synopsis, changed=changed, lost_items=not items <= after.items)
