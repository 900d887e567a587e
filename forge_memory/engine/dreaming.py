"""The operations that dream: on pending evidence, on rulings, and to revert or release a dream."""

import warnings
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from dream import model
from dream.batch import DreamScope
from dream.decide import Runner, changes_of
from dream.memos import clear_memos
from forge_memory.core.errors import AccessError, GraphError, UnavailableError
from forge_memory.core.observing.calls import observing
from forge_memory.core.records import Change, DreamReport
from forge_memory.engine.old_shapes import check_old_shapes
from forge_memory.engine.transaction import NO_DREAM, DreamTransaction, dream_transaction, reported
from forge_memory.postgres import decisions, dreams, episodes, lessons
from forge_memory.postgres.context import Skill
from forge_memory.postgres.graph_feed import Erased

_ROUTINE = ("credited", "linked")
_NEWS = ("created", "superseded")


class Signer(NamedTuple):
    """Who decided, for the log."""

    name: str
    user: str | None
    """The one that their token is bound to."""


def consolidate(skill: Skill, *, dry_run: bool = False, runner: Runner | None = None) -> DreamReport:
    """Take in all that is pending, a batch at a time, as one dream in one transaction."""
    with observing("dream", skill.name), dream_transaction(skill) as this:
        reports = []
        while (end := dreams.end_of_batch(this.connection)) is not None:
            reports.append(this.run("dream", dreams.claim_up_to(this.connection, this.id, end), runner))
            clear_memos()  # They would keep the batch alive.
        scope = dreams.claim_pending(this.connection, this.id)
        if not dry_run:
            return _as_one([*reports, this.run("dream", scope, runner)])
        changes = reported(changes_of(this.decide_on_synopses(scope)))
        this.connection.rollback()
    last = DreamReport(id=NO_DREAM, attempts=len(scope.attempts), changes=changes)
    return replace(_as_one([*reports, last]), id=NO_DREAM, dry_run=True)


def dream_one_batch(skill: Skill, runner: Runner | None = None, *, only_if_full: bool) -> DreamReport:
    """A dream of its own for the oldest batch, so that it stays if the work is stopped later."""
    with observing("dream", skill.name), dream_transaction(skill) as this:
        if (end := dreams.end_of_batch(this.connection)) is not None:
            scope = dreams.claim_up_to(this.connection, this.id, end)
        elif only_if_full:
            return DreamReport(id=NO_DREAM, attempts=0, changes=[])
        else:
            scope = dreams.claim_pending(this.connection, this.id)
        report = this.run("dream", scope, runner)
    clear_memos()
    return report


def _as_one(batches: Sequence[DreamReport]) -> DreamReport:
    changes = _net(change for each in batches for change in each.changes)
    return DreamReport(id=batches[0].id, attempts=sum(each.attempts for each in batches), changes=changes)


def _net(changes: Iterable[Change]) -> list[Change]:
    """One for each lesson, where several batches changed it: the last that was more than routine."""
    net: dict[str, Change] = {}
    for change in changes:
        earlier = net.get(change.lesson)
        if earlier and (change.what in _ROUTINE or (change.what == "revised" and earlier.what in _NEWS)):
            is_recount = (earlier.what, change.what) == ("created", "credited")
            change = replace(earlier, text=change.text, why=change.why if is_recount else earlier.why)
        net[change.lesson] = change
    return list(net.values())


def apply_rulings(
    skill: Skill,
    cause: str,
    rulings: Sequence[model.Ruling],
    pending_on: Collection[str] = (),
    by: Signer | None = None,
) -> DreamReport:
    """Rulings take effect at once, in a pass of their own that leaves other pending evidence pending."""
    with dream_transaction(skill) as this:
        about = {ruling.lesson for ruling in rulings if episodes.add_ruling(this.connection, ruling)}
        only = DreamScope(items=pending_on, lessons=about)
        return _decided(this, cause, dreams.claim_pending(this.connection, this.id, only), by)


def set_held(
    skill: Skill, dream: str, action: Literal["revert", "release"], by: Signer | None
) -> DreamReport:
    """A revert derives the lessons again without the dream's evidence. A release lets it count again."""
    if dream == NO_DREAM:
        return DreamReport(id=NO_DREAM, attempts=0, changes=[])
    with dream_transaction(skill) as this:
        scope = dreams.set_held(this.connection, dream, action == "revert")
        return _decided(this, f"{action} {dream}", scope, by)


def _decided(this: DreamTransaction, cause: str, scope: DreamScope, by: Signer | None) -> DreamReport:
    report = this.run(cause, scope)
    if by and report.id != NO_DREAM:
        decisions.sign(this.connection, report.id, *by)
    return report


def stored_report(skill: Skill, dream: str) -> DreamReport:
    if dream == NO_DREAM:
        return DreamReport(id=NO_DREAM, attempts=0, changes=[])
    with skill.database.transaction(all_users=True, snapshot=True) as connection:
        attempts = dreams.find(connection, dream).attempts
        entries = lessons.journal_of_dream(connection, dream)
    changes = [
        Change(
            lesson=entry.lesson_id,
            what=entry.what,
            why=entry.why,
            text=entry.text,
            successor=entry.successor,
            successor_reason=entry.successor_reason,
        )
        for entry in entries
    ]
    return DreamReport(id=dream, attempts=attempts, changes=_net(changes))


def update_graph(skill: Skill, erased: Erased | None = None) -> bool:
    """False, with a warning, if Neo4j cannot be reached or refuses: the graph catches up later."""
    from forge_memory.graph.sync import sync

    try:
        check_old_shapes(skill)  # An export or a backup may have been loaded since it was opened.
        sync(skill.database, skill.settings, erased=erased)
    except (UnavailableError, AccessError, GraphError) as error:
        warnings.warn(f"The graph was not updated, and will catch up later. {error}", stacklevel=3)
        return False
    return True
