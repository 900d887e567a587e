"""One write to one user's log: lock, decide, append, and derive again the threads that it touched."""

import contextlib
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from dream.memos import clear_memos
from dream.model import digest
from forge_memory.core import inputs
from forge_memory.core.errors import ConflictError, NotFoundError
from forge_memory.core.fact_entries import UNDATED, Entry
from forge_memory.core.fact_records import BELIEVED, Fact, Link, document
from forge_memory.facts import corrections, echoes, intake, packets, same_day
from forge_memory.facts.beliefs.decay import as_of, is_live, state_at
from forge_memory.facts.beliefs.derive import derive
from forge_memory.facts.beliefs.lapsing import next_due
from forge_memory.facts.beliefs.timeline import same_value
from forge_memory.facts.english.wording import read
from forge_memory.facts.matching import finder
from forge_memory.facts.matching.filing import Filing, filed_in, keys_of
from forge_memory.facts.search.cache import indexes_of
from forge_memory.facts.search.index import Index
from forge_memory.facts.search.packing import pack
from forge_memory.postgres import erasure_files, erasure_list
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.context import Skill
from forge_memory.postgres.facts import log, projection

_TICK = timedelta(microseconds=1)
_MOST_COMPARED = 100
# A word that more facts have says too little about which one is meant.
_MOST_SHARING = 20


@contextlib.contextmanager
def writing(
    skill: Skill, user: str, entries: int = 1, written_at: datetime | None = None
) -> Iterator["Ledger"]:
    """Commits on leaving; on an error nothing is stored."""
    with skill.database.transaction(user=user, by_index=True) as connection:
        ledger = Ledger(skill, connection, user, entries, written_at)
        yield ledger
        rows = ledger.save()
        erased = erasure_list.of_this_transaction(connection) if ledger.deleted else []
    if ledger.deleted:
        erasure_files.note(skill.settings, skill.name, erased)
        indexes_of(skill).drop(user)
        clear_memos()
    else:
        indexes_of(skill).written(user, ledger.before, ledger.version, rows)


class Ledger:
    """Holds the user's lock from when it is made until its transaction ends."""

    def __init__(
        self,
        skill: Skill,
        connection: Connection,
        user: str,
        entries: int = 1,
        written_at: datetime | None = None,
    ) -> None:
        self.connection = connection
        self.user = user
        self.before, self.rules = log.lock(connection, user, max(entries, 1))
        self.now = self.before.now
        self.version = self.before.version + max(entries, 1)
        self.deleted = False
        self.erased: list[Entry] = []
        """The statements that a person had erased in this write, whose copies on disk must go too."""
        self._skill = skill
        self._delay = self.now - min(written_at or self.now, self.now)
        self._position = self.before.version
        self._threads: dict[str, list[Entry]] = {}
        self._stored: set[str] = set()
        """The threads that had entries before this write."""
        self._entries: dict[str, Entry] = {}
        self._sought: set[str] = set()
        """The ids that Postgres has been asked for."""
        self._derived: dict[str, list[Fact]] = {}
        self._new: list[Entry] = []
        self._plainly_said: dict[str, Entry] = {}
        """Saves deriving a thread again for each repeat in a batch."""
        self._corrected: dict[str, str] = {}
        """The statements that this write corrects, each with its correction."""
        self._touched: set[str] = set()
        self._unfiled: set[str] = set()
        self._filing = Filing()
        """Of the threads that this write touched, which the index does not have yet."""

    def load(self, threads: Iterable[str]) -> None:
        if missing := set(threads).difference(self._threads):
            self._threads.update({thread: [] for thread in missing})
            for entry in log.of_threads(self.connection, self.user, missing):
                self._threads[entry.thread].append(entry)
                self._entries[entry.id] = entry
                self._stored.add(entry.thread)

    def look_up(self, ids: Collection[str]) -> dict[str, Entry]:
        if missing := set(ids).difference(self._entries).difference(self._sought):
            self._sought |= missing
            self.load(entry.thread for entry in log.by_id(self.connection, self.user, missing))
        return {id: self._entries[id] for id in ids if id in self._entries}

    def entries(self, thread: str) -> Sequence[Entry]:
        self.load([thread])
        return self._threads[thread]

    def facts(self, thread: str) -> list[Fact]:
        if thread not in self._derived:
            self._derived[thread] = derive(self.entries(thread), self.user or None)
        return self._derived[thread]

    def fact(self, id: str) -> Fact:
        """The fact that holds this statement."""
        entry = self.look_up([id]).get(id)
        for fact in self.facts(entry.thread) if entry else ():
            if id in fact.statements:
                return fact
        raise missing(id, self.user)

    @property
    def touched(self) -> Collection[str]:
        """The threads that this write has changed so far."""
        return self._touched

    def statements(self, fact: Fact) -> list[Entry]:
        return list(self.look_up(fact.statements).values())

    def shown(self, ids: Sequence[str]) -> list[Fact]:
        threads = {self._entries[id].thread for id in ids}
        holders = {id: fact for thread in threads for fact in self.facts(thread) for id in fact.statements}
        return [as_of(holders[id], self.now) for id in ids]

    def remember(self, statements: Sequence[Entry], *, given_ids: Collection[str] = ()) -> list[str]:
        """Returns, for each, the id that it is logged under. Only `given_ids` can be retries."""
        self.look_up(given_ids)
        self.load(each.thread for each in statements if each.key)
        ids = []
        for each in statements:
            intake.require_past(each, self.now)
            if not self.is_retry(each):
                each = self._placed(self._dated(each))
                each = (each.proposed and self._already_proposed(each, given_ids)) or self.add(each)
            ids.append(each.id)
        return ids

    def fed_back(self, statements: Sequence[Entry], given_ids: Collection[str]) -> list[bool]:
        """For each, whether it is a served packet. A retry is not, since it was once acknowledged."""

        def holders(text: str) -> list[Fact]:
            found = self._candidates(Entry(id="", normalized=text))
            return [as_of(fact, self.now) for fact in found if fact.normalized == text]

        stored = self.look_up(given_ids)
        return [each.id not in stored and packets.is_fed_back(each, holders) for each in statements]

    def admit(self, proposal: Entry, agent: str | None) -> str:
        """Approve a statement with no key. What it is about may have been let in since it was proposed."""
        placed = self._placed(intake.worded(replace(proposal, key=None)))
        if placed.thread not in (proposal.thread, intake.worded(replace(proposal, key=None)).thread):
            self.rewrite(
                proposal.thread, [each for each in self.entries(proposal.thread) if each != proposal]
            )
            self.load([placed.thread])
            self.add(placed)
        self.mark("approve", self.fact(proposal.id), agent=agent)
        return proposal.id

    def is_retry(self, entry: Entry) -> bool:
        stored = self._entries.get(entry.id)
        if stored and not intake.is_same(stored, entry):
            raise ConflictError(
                f"The fact {entry.id!r} is already stored with other content. Give this one a new id, "
                "or use `correct`."
            )
        return stored is not None

    def add(self, entry: Entry) -> Entry:
        self._position += 1
        entry = replace(self._dated(entry), position=self._position, recorded_at=self.now)
        self._threads.setdefault(entry.thread, []).append(entry)
        self._entries[entry.id] = entry
        self._new.append(entry)
        if entry.op == entry.act == "state" and entry.unkeyed and not entry.proposed:
            self._plainly_said[entry.normalized] = entry
        self.touch(entry.thread)
        admitted = self._entries[entry.target] if entry.op == "approve" and entry.target else entry
        if (entry.op == "approve" or not entry.proposed) and admitted.act == "correct" and admitted.target:
            self._pass_links_on(admitted.target, admitted)
        return entry

    def mark(
        self,
        op: str,
        fact: Fact,
        *,
        agent: str | None = None,
        source: str | None = None,
        text: str = "",
        value: str | None = None,
    ) -> Entry:
        self.load([fact.thread])
        id = inputs.id_or_new(None, "M")
        return self.add(
            Entry(
                id=id,
                op=op,
                thread=fact.thread,
                target=fact.id,
                agent=agent,
                source=source,
                text=text,
                value=value,
            )
        )

    def rewrite(self, thread: str, entries: Sequence[Entry]) -> None:
        """For erasure, and to move a proposal to the thread that it turns out to belong to."""
        kept = {each.id: each for each in entries}
        gone = [each.id for each in self.entries(thread) if kept.get(each.id) != each]
        log.delete(self.connection, self.user, gone)
        self._new = [each for each in self._new if each.id not in gone]
        for id in gone:
            del self._entries[id]
            if id in kept:
                self._entries[id] = kept[id]
                self._new.append(kept[id])
        self._threads[thread] = list(entries)
        self.deleted = True
        self.touch(thread)

    def touch(self, thread: str) -> None:
        self._derived.pop(thread, None)
        self._touched.add(thread)
        self._unfiled.add(thread)

    def save(self) -> list[projection.FactRow]:
        """Store the new entries, and the facts that changed. Returns those."""
        self._link_to_corrections()
        log.append(self.connection, self.user, self._new)
        known = self._touched & self._stored
        old = {row.fact.id: row for row in projection.of_threads(self.connection, self.user, known)}
        changed = [row for thread in self._touched for row in self._changed(thread, old)]
        changed.sort(key=lambda row: row.fact.position)
        unembedded = [
            at for at, row in enumerate(changed) if row.vector is None and is_live(row.fact, self.now)
        ]
        vectors = self._skill.embed([document(changed[at].fact) for at in unembedded])
        for at, vector in zip(unembedded, vectors, strict=True):
            changed[at] = changed[at]._replace(vector=vector)
        if old:
            projection.delete(self.connection, self.user, old)
            self.deleted = True
        if self.deleted or self._position > self.version:
            self.version = max(self.version, self._position)
            log.set_version(self.connection, self.user, self.version, new_epoch=self.deleted)
        changed = [
            row._replace(packed=pack(row.fact, row.filed, row.vector, self.version)) for row in changed
        ]
        projection.store(self.connection, self.user, self.version, changed)
        return changed

    def _changed(self, thread: str, old: dict[str, projection.FactRow]) -> Iterator[projection.FactRow]:
        """The rows to store, with the vectors that still serve. Takes the thread's facts out of `old`."""
        facts = self.facts(thread)
        for fact in facts:
            before, live = old.pop(fact.id, None), is_live(fact, self.now)
            # A thread is due as a whole, so one of its rows is enough to say when.
            due = next_due(facts, self.rules, self.now) if fact is facts[-1] else None
            if not before or (before.fact, before.due, before.vector is not None) != (fact, due, live):
                vector = (
                    before.vector if live and before and document(before.fact) == document(fact) else None
                )
                yield projection.FactRow(fact, keys_of(fact), vector, due)

    def _pass_links_on(self, target: str, correction: Entry) -> None:
        wrong = self.fact(target)
        self._corrected.update(dict.fromkeys(wrong.statements, correction.id))
        for link in wrong.links:
            self.mark("link", self.fact(correction.id), agent=correction.agent, text=link.type, value=link.to)

    def _link_to_corrections(self) -> None:
        """What was linked to a wrong fact is linked to its correction too. One query serves a whole batch."""
        for link in log.links_to(self.connection, self.user, self._corrected) if self._corrected else ():
            to = link.value or ""
            while to in self._corrected:
                to = self._corrected[to]
            fact = self.fact(link.target or "")
            if Link(link.text, to) not in fact.links:
                self.mark("link", fact, agent=self._entries[to].agent, text=link.text, value=to)

    def _dated(self, entry: Entry) -> Entry:
        if entry.at != UNDATED:
            return replace(entry, at=self.now) if entry.at > self.now else entry
        if entry.batch is None:  # The rows of a file say nothing of which came later.
            self.now += _TICK
        return replace(entry, at=self.now - self._delay)

    def _placed(self, entry: Entry) -> Entry:
        if entry.target:
            return entry
        entry = self._threaded(entry)
        entry = echoes.no_stronger(entry, self._threads.get(entry.thread, ()), self.fact)
        entry = same_day.in_order(entry, self._threads.get(entry.thread, ()))
        if entry.act == "correct" and entry.target:
            wrong = self.fact(entry.target)
            if state_at(wrong, entry.at)[0] != "historical":  # Or it would end before it was said.
                return corrections.with_labels(entry, wrong, self.statements(wrong))
        return entry

    def _threaded(self, entry: Entry) -> Entry:
        if entry.key is None:
            alone = entry.thread
            if earlier := self._plainly_said.get(entry.normalized):
                return replace(
                    entry, thread=earlier.thread, key=earlier.key, value=entry.value or earlier.value
                )
            entry = finder.attach(entry, self._candidates(entry))
            if entry.thread == alone and entry.proposed and entry.position == 0:
                entry = replace(entry, thread=digest("proposal", entry.gist))
                self.load([entry.thread])
                return entry
            if entry.thread == alone:
                return entry
            return replace(
                entry, key=next((each.key for each in self.entries(entry.thread) if each.key), None)
            )
        if entry.act != "correct":
            return entry
        # It takes back what was believed when it was said.
        said = [each for each in self.entries(entry.thread) if each.at <= entry.at]
        rivals = [
            fact
            for fact in derive(said)
            if fact.state in BELIEVED
            and not fact.superseded_by
            and not same_value(entry, self._entries[fact.id])
        ]
        if not rivals or (entry.valid_from and not read(entry.text).forceful):
            return replace(entry, act="state")
        target = max(rivals, key=lambda fact: (entry.source in fact.sources, fact.confidence, fact.position))
        return finder.aimed_at(entry, target)

    def _already_proposed(self, entry: Entry, given_ids: Collection[str]) -> Entry | None:
        if entry.id in given_ids or entry.thread not in self._threads:
            return None
        waiting = [self._entries[f.id] for f in self.facts(entry.thread) if f.state == "proposed"]
        return next((each for each in waiting if each.fingerprint == entry.fingerprint), None)

    def _candidates(self, entry: Entry) -> list[Fact]:
        most = _MOST_COMPARED if entry.act == "state" else math.inf
        wanted = [(keys, most) for keys in finder.lookup_keys(read(entry.normalized))]
        wanted += [(keys, _MOST_SHARING) for keys in finder.likeness_keys(entry.normalized)]
        while self._unfiled:
            for fact in self.facts(self._unfiled.pop()):
                self._filing.add(fact.thread, keys_of(fact))
        from_postgres = partial(projection.facts, self.connection, self.user)

        def stored(index: Index, _: log.Stamp) -> list[Fact]:
            threads = {fact.thread for fact in index.facts(filed_in(index, wanted), from_postgres)}
            slots = (index.labelled("thread", thread).tolist() for thread in threads - self._touched)
            return index.facts((slot for each in slots for slot in each), from_postgres)

        found = indexes_of(self._skill).use(self.connection, self.user, stored, self.before)
        return found + [fact for thread in self._filing.find(wanted) for fact in self.facts(thread)]


def missing(id: str, user: str) -> NotFoundError:
    whose = f"the user {user!r}" if user else "the skill itself (no user was given)"
    return NotFoundError(f"There is no fact {id!r} for {whose}. Check the id and the user.")
