"""What is erased or dropped goes from this home's spools too."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from dream.model import digest
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.records import Receipt
from forge_memory.spool.files import Spool, spools_under
from forge_memory.spool.writes import subjects


def with_spooled(
    home: Path, skill: str, subject: Mapping[str, str], forget: Callable[[], Receipt]
) -> Receipt:
    """No replay runs meanwhile, which could store a copy just after the erasure."""
    with contextlib.ExitStack() as held:
        spools = [spool for spool in spools_under(home, skill) if any(spool.counts())]
        for spool in spools:
            held.enter_context(spool.replaying())
        receipt = forget()
        doomed = [(spool, number) for spool in spools for number in _about(spool, digest(subject))]
        for spool, number in () if receipt.dry_run else doomed:
            spool.remove(number)
    return replace(receipt, removed=receipt.removed | {"spooled": len(doomed)}) if doomed else receipt


def discard_all(spool: Spool) -> None:
    if not any(spool.counts()):
        return
    with spool.replaying():
        for number in [*spool.waiting(), *spool.refused()]:
            spool.remove(number)


def _about(spool: Spool, subject: str) -> list[int]:
    erased, found = {subject}, []
    for number in sorted([*spool.waiting(), *spool.refused()]):
        try:
            write = spool.read(number)
        except InvalidInputError:
            continue  # `spool show` tells of a damaged file.
        if write and erased.intersection(write.subjects):
            found.append(number)
            if write.kind == "record":
                erased.update(subjects(attempt=write.id))
    return found
