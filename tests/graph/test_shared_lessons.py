"""One attempt or one erasure touches little of a widely shared lesson, and leaves all as a rebuild would."""

from dataclasses import replace

import pytest

from benchmarks.dreaming import counting, sharing
from benchmarks.dreaming.loading import load
from dream.model import item_key
from forge_memory.admin.health.verifying import verify
from forge_memory.graph import group as graph_group
from forge_memory.graph import sync as syncing
from forge_memory.graph import writer
from forge_memory.postgres import evidence

ITEMS = 160


def attempts(number):
    """Together they make a procedure, a pitfall and a note, and a workflow that waits for more evidence."""
    install, missing, listing = (sharing.attempts_on(k, number)[0] for k in ("procedure", "pitfall", "note"))
    looking = replace(missing, id=f"look-{number}", actions=listing.actions + missing.actions)
    return [install, looking]


def test_a_pitfall_that_was_held_gets_all_its_edges_back(graph_memory):
    met = [sharing.attempts_on("pitfall", number)[0] for number in range(ITEMS)]
    load(graph_memory, [met[:2]])
    first = graph_memory.dream(graph=False).id
    load(graph_memory, [met[2:]])
    graph_memory.dream(graph=False)
    for decide in (graph_memory.revert, graph_memory.release):
        decide(first)
        graph_memory.dream()
    assert verify(graph_memory._skill).same


def test_only_the_changed_items_are_read_and_written(graph_memory, group, monkeypatch):
    load(graph_memory, [[each for number in range(ITEMS) for each in attempts(number)]])
    with monkeypatch.context() as patch:
        patch.setattr(syncing, "ATTEMPTS_PER_WRITE", 100)
        save, sizes = writer.save, []
        patch.setattr(writer, "save", lambda *given: (sizes.append(len(given[1].roles)), save(*given)))
        assert sorted(each.text[:7] for each in graph_memory.dream().changes) == [
            "Worked ",
            "`ls /sr",
            "`python",
        ]
        assert (max(sizes), sum(sizes)) == (100, 3 * ITEMS)

    with monkeypatch.context() as patch:
        read = evidence.read
        patch.setattr(evidence, "read", lambda *given: pytest.fail("All rows.") if read(*given) else {})
        for whole in ("evidence", "edges", "items"):
            patch.setattr(graph_group, whole, lambda *_: pytest.fail("All edges or items."))
        load(graph_memory, [attempts(ITEMS)])
        with counting.counting() as counts:
            report = graph_memory.dream()
        assert sorted(each.why for each in report.changes) == [
            "161 tasks got this answer",
            "met 161 times, and got past this way 161 times",
            "passed 161 of 161 times that it was followed",
        ]
        assert counts[counting.WRITTEN] < 50
        # The first is quoted by every lesson, and the other is among no lesson's witnesses.
        for name in map(sharing.name_of, (0, 80)):
            graph_memory.forget(item=name)

    with group.database.transaction(all_users=True) as connection:
        kept = connection.execute("SELECT string_agg(body::text, '') FROM synopses").fetchone()[0]
    assert item_key(sharing.name_of(1), None) in kept
    for name in map(sharing.name_of, (0, 80)):
        assert item_key(name, None) not in kept and name not in kept + group.text()
    assert verify(graph_memory._skill).same
