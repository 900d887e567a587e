"""What is erased or dropped goes from this home's spools and hooks' folders too."""

import contextlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from dream.model import digest
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.fact_entries import Entry
from forge_memory.core.plurals import counted
from forge_memory.core.records import Receipt
from forge_memory.core.terms import fold
from forge_memory.spool import hook_folders
from forge_memory.spool.files import Spool, spools_under
from forge_memory.spool.writes import Write, subjects

_CALLER_SECONDS = 1


@dataclass(frozen=True)
class HomeCopies:
    """Each method takes the receipt of an erasure, and adds what went from the home and what stays there."""

    home: Path
    skill: str
    spools: list[Spool]

    def erase(
        self,
        receipt: Receipt,
        subject: Mapping[str, str],
        attempts: Collection[str] = (),
        lessons: Collection[str] = (),
    ) -> Receipt:
        """`attempts` and `lessons` went with the subject."""
        parts = [*({"attempt": id} for id in attempts), *({"lesson": id} for id in lessons)]
        writes, stays = self._writes()
        named = _about(writes, {digest(subject)})
        # A verdict or a reflection from another process knows its attempt, but not whose that is.
        indirect = _about(writes, set(map(digest, parts))) - named
        for spool, number in () if receipt.dry_run else named | indirect:
            spool.remove(number)
        files = self._hook_files(subject, attempts, stays)
        for file in () if receipt.dry_run else files:
            try:
                hook_folders.remove(file)
            except OSError as error:
                stays.append(f"{file}, which could not be removed: {error.strerror}.")
        counts = {"spooled": len(named), "spooled_on_attempts": len(indirect), "hook_files": len(files)}
        return _adding(receipt, counts, stays)

    def erase_fact(
        self, receipt: Receipt, user: str | None, ids: Collection[str], said: Collection[Entry] = ()
    ) -> Receipt:
        """The statements with these ids, and those that repeat what was `said`, with no key or the same."""
        wordings, count = {_wording(key, each.text) for each in said for key in (None, each.key)}, 0
        writes, stays = self._writes()
        for spool, number, write in writes:
            facts = write.arguments.get("facts", []) if write.on.get("user") == user else []
            kept = [
                e
                for e in facts
                if e.get("id") not in ids and _wording(e.get("key"), e.get("text")) not in wordings
            ]
            count += len(facts) - len(kept)
            if receipt.dry_run or len(kept) == len(facts):
                continue
            if kept:
                spool.rewrite(number, replace(write, arguments=write.arguments | {"facts": kept}))
            else:
                spool.remove(number)
        return _adding(receipt, {"spooled": count}, stays)

    def _writes(self) -> tuple[list[tuple[Spool, int, Write]], list[str]]:
        """In order, and a word on those that cannot be read."""
        found, stays = [], []
        for spool in self.spools:
            numbers, damaged = sorted([*spool.waiting(), *spool.refused()]), len(spool.strays())
            for number in numbers:
                try:
                    found += [(spool, number, write)] if (write := spool.read(number)) else []
                except InvalidInputError:
                    damaged += 1
            if damaged:
                stays.append(f"{counted(damaged, 'files')} in {spool.folder} that cannot be read.")
        return found, stays

    def _hook_files(
        self, subject: Mapping[str, str], attempts: Collection[str], stays: list[str]
    ) -> list[Path]:
        user, files = subject.get("user"), list[Path]()
        for folder in hook_folders.hook_folders(self.home, self.skill):
            if subject.keys() != {"user"}:
                if user is None or not folder.config or folder.may_be_of(user):
                    files += folder.about(
                        {*attempts, *(id for kind, id in subject.items() if kind != "user")}
                    )
            elif folder.may_be_of(subject["user"]):
                files += folder.with_text()
                stays.append(f"The hooks' settings in {folder.path}, until `forge-memory hooks uninstall`.")
            elif not folder.config and folder.outbox():
                stays.append(f"The repairs that uninstalled hooks left in {folder.path}, which name no user.")
        return list(dict.fromkeys(files))


@contextlib.contextmanager
def home_copies(home: Path, skill: str, *, through_server: bool = False) -> Iterator[HomeCopies]:
    """No replay runs meanwhile, which could store a copy just after the erasure.

    A server may share the home with the client that is calling it. So that client holds only the spools for
    servers, and the server waits just a moment for those.
    """
    with contextlib.ExitStack() as held:
        spools = [spool for spool in spools_under(home, skill) if any(spool.counts()) or spool.strays()]
        for spool in spools:
            if spool.about().is_server:
                held.enter_context(spool.replaying(-1 if through_server else _CALLER_SECONDS))
            elif not through_server:
                held.enter_context(spool.replaying())
        yield HomeCopies(home, skill, spools)


def discard_all(spool: Spool) -> None:
    if not any(spool.counts()):
        return
    with spool.replaying():
        for number in [*spool.waiting(), *spool.refused()]:
            spool.remove(number)


def _about(writes: list[tuple[Spool, int, Write]], erased: set[str]) -> set[tuple[Spool, int]]:
    found = set()
    for spool, number, write in writes:
        if erased.intersection(write.subjects):
            found.add((spool, number))
            erased.update(subjects(attempt=write.id) if write.kind == "record" else ())
    return found


def _wording(key: object, text: object) -> tuple[str, str]:
    return fold(str(key or "")), fold(str(text))


def _adding(receipt: Receipt, counts: Mapping[str, int], stays: list[str]) -> Receipt:
    """A server with the same home has taken the same files, or on a dry run has counted them."""
    add = max if receipt.dry_run else sum
    more = {kind: add((count, receipt.removed.get(kind, 0))) for kind, count in counts.items() if count}
    return replace(receipt, removed=receipt.removed | more, stays=[*dict.fromkeys([*receipt.stays, *stays])])
