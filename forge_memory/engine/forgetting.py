"""Erase something, and derive again whatever rested on it."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from dream import model
from dream.batch import DreamScope
from dream.decide import changes_of
from dream.lessons.identity import keys_of
from dream.synopses.batch import MOST_ITEMS
from forge_memory.core import inputs, remains
from forge_memory.core.errors import NotFoundError
from forge_memory.core.reading import sessions
from forge_memory.core.records import Receipt
from forge_memory.engine.dreaming import update_graph
from forge_memory.engine.explain import current_lesson
from forge_memory.engine.transaction import DreamTransaction, dream_transaction
from forge_memory.facts.search.cache import indexes_of
from forge_memory.postgres import erasure, erasure_files, erasure_list, evidence, lessons, packets, synopses
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.context import Skill
from forge_memory.postgres.erasure import Doomed
from forge_memory.postgres.facts import control, publications
from forge_memory.postgres.graph_feed import Erased
from forge_memory.spool.erasing import home_copies

_AGAIN = "derived again after an erasure"
_ERASED = "what it rested on was erased"


def forget(skill: Skill, subject: dict[str, str], *, dry_run: bool) -> Receipt:
    with home_copies(skill.settings.home, skill.name) as copies:
        receipt, attempts, names, erased = _from_postgres(skill, subject, dry_run)
        receipt = copies.erase(receipt, subject, attempts, names)
    return receipt if dry_run else remains.with_graph(receipt, update_graph(skill, erased))


def _from_postgres(
    skill: Skill, subject: dict[str, str], dry_run: bool
) -> tuple[Receipt, Collection[str], Collection[str], Erased]:
    """With the ids of the attempts and of the lessons that went, and what the graph must drop."""
    with dream_transaction(skill, erasing=True) as this:
        is_user = subject.keys() == {"user"}
        facts = control.erase_user(this.connection, subject["user"]) if is_user else {}
        doomed = doomed_by(this.connection, subject)
        attempts = erasure.attempts_going(this.connection, doomed)
        around = remains.of_attempts(**erasure.left_around(this.connection, doomed, attempts))
        erased = Erased(this.id, {*doomed.items, *erasure.attempts_within(this.connection, doomed).values()})
        receipt = erase(this, doomed)
        stays = [*around, *[remains.TOKENS] * is_user, *remains.ALWAYS]
        receipt = replace(receipt, removed=receipt.removed | facts, stays=stays, dry_run=dry_run)
        if dry_run:
            this.connection.rollback()
            return receipt, attempts, doomed.lessons, erased
        erasure.keep_receipt(
            this.connection, receipt.id, " ".join(subject), model.digest(subject), receipt.removed
        )
        if "lesson" in subject:
            aliases = set(doomed.lessons) - {subject["lesson"]}
            parts = {"lesson": aliases, "attempt": doomed.attempts, "reflection": doomed.reflections}
            erasure_list.add_parts(this.connection, receipt.id, parts)
        elif "attempt" not in subject:
            # Logs hold these with no user, and a fork under another item. Each recall counts the list's rows.
            logged = [*filter(sessions.is_derived, attempts)]
            erasure_list.add_parts(this.connection, receipt.id, {"attempt": logged})
        listed = erasure_list.of_this_transaction(this.connection)
    erasure_files.note(skill.settings, skill.name, listed)
    skill.clear_caches()
    indexes_of(skill).clear()
    return receipt, attempts, doomed.lessons, erased


def doomed_by(connection: Connection, subject: dict[str, str]) -> Doomed:
    if "attempt" in subject:
        return Doomed(attempts=[subject["attempt"]])
    if "lesson" not in subject:
        items = erasure.items_of(connection, user=subject.get("user"), item=subject.get("item"))
        return Doomed(user=None if "item" in subject else subject["user"], items=items)
    lesson = current_lesson(connection, subject["lesson"])
    if lesson is None:
        raise NotFoundError(
            f"There is no lesson {subject['lesson']!r} to forget. Check the id and the skill."
        )
    # Its sources hold its text and steps, and would teach it again.
    return Doomed(
        lessons=_names_of(connection, [lesson]),
        attempts=[
            *(source.attempt for source in lesson.sources if source.reflection is None),
            *(example.attempt for example in lesson.examples if example.attempt and not lesson.sources),
        ],
        reflections=[source.reflection for source in lesson.sources if source.reflection],
    )


def _names_of(connection: Connection, going: Collection[model.Lesson]) -> list[str]:
    """A part of a stopped lesson bears that one's id, and what was said of that one must stay."""
    aliases = sorted({name for each in going for name in each.aliases})
    others = {each.id for each in lessons.by_id(connection, aliases) if each.state not in model.GONE}
    return [*(each.id for each in going), *(name for name in aliases if name not in others)]


def erase(this: DreamTransaction, doomed: Doomed) -> Receipt:
    connection = this.connection
    attempts = erasure.attempts_within(connection, doomed)
    items = {*doomed.items, *attempts.values()}
    quoting = {*doomed.lessons, *erasure.lessons_ever_from(connection, items, doomed.user)}
    filed, stored = set(lessons.ids_with(connection, items)), lessons.existing(connection, quoting)
    # One that still waits for more evidence is filed under no item, but its synopsis counts them.
    counting = synopses.resting_on(connection, attempts)
    loaded = synopses.in_part(connection, {*filed, *stored, *counting}, items)
    near = [each for each in loaded if each.id in filed]
    quoting |= {each.id for each in near if each.quoted_items & items}
    before = sorted((e for e in loaded if e.id in quoting and e.id in filed | stored), key=lambda e: e.id)
    packets.forget_early_lessons(connection, doomed.lessons)
    properties = erasure.unname_environments(connection, doomed)
    accessed = evidence.accessed_by(connection, attempts)
    is_calm = 0 < len(attempts) <= MOST_ITEMS and erasure.is_calm_around(connection, attempts)
    removed = erasure.delete(connection, doomed, attempts, quoting)

    touched = quoting.union(filed, counting)
    scope = DreamScope(items=items, lessons=touched, erased=quoting, accessed=accessed, is_calm=is_calm)
    batch = this.decide_on_synopses(scope, before_erasure=loaded)
    for lesson in list(batch.lessons.values()):
        if (mended_in := _without(properties, lesson.mended_in)) != lesson.mended_in:
            batch.put(replace(lesson, mended_in=mended_in))
    changes = {change.lesson.id: change for change in changes_of(batch)}
    for old in before:
        now = batch.lessons.get(old.id, old)
        change = changes.get(old.id) or model.Change(what="revised", why=_AGAIN, lesson=now, new_version=True)
        if doomed.user and now.user == doomed.user:
            now = replace(now, user=None)
        if now.state == "withdrawn" and now.sources:
            # With no text it gets no further entry, so it must stay findable whatever becomes of them.
            now = replace(now, keys=keys_of(now))
        elif now.state == "withdrawn":
            now = replace(now, state="forgotten", reason=_ERASED, keys=())
            change = replace(change, what="forgotten", why=_ERASED)
        # Its past versions are blank now, so it needs a new one whether or not it reads differently.
        changes[old.id] = replace(change, lesson=now, new_version=True)
    forgotten = sorted(id for id, change in changes.items() if change.what == "forgotten")
    publications.withdraw(connection, quoting)
    emptied = [
        old
        for old in before
        if not ((now := changes[old.id].lesson).examples or now.sources or now.merged_into)
        or (doomed.user and old.user == doomed.user)
    ]
    erasure.delete_unused_rulings(connection, _names_of(connection, emptied))
    if items or changes:
        this.publish("forget", batch, [changes[id] for id in sorted(changes)])
    synopses.store(connection, dict.fromkeys(set(counting) - batch.lessons.keys()))
    # One that lost only a trial which did not count reads as it did, but is still filed under that item.
    this.refile(batch, batch.load(each.id for each in near if each.id not in changes))
    return Receipt(
        id=inputs.id_or_new(None, "E"),
        removed=removed,
        lessons_forgotten=forgotten,
        lessons_rederived=sorted(changes.keys() - forgotten),
    )


def _without(properties: set[tuple[str, str]], environments: Iterable[str]) -> tuple[str, ...]:
    return tuple(each for each in environments if properties.isdisjoint(model.facts_of(each).items()))
