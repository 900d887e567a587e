from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from forge_memory.graph.timeline import timeline
from forge_memory.postgres.lessons import JournalEntry


def day(number):
    return datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=number)


def versions(*steps):
    """Each step is a state, the day on which it became true, and a text."""
    entries = [
        JournalEntry(
            position=number,
            dream_id=f"D-{number}",
            lesson_id="L-1",
            user_id=None,
            what="created" if number == 1 else "revised",
            why="",
            version=number,
            new_version=True,
            state=state,
            text=text,
            procedure=[],
            quoted_items=[],
            valid_at=day(valid),
            at=day(100 + number),
        )
        for number, (state, valid, text) in enumerate(steps, 1)
    ]
    return timeline(entries, since=day(0))


def test_a_revived_lesson_has_a_gap():
    first, second = versions(("live", 0, "a"), ("superseded", 5, "a"), ("live", 9, "a"))
    assert (first.valid_at, first.invalid_at, first.expired_at) == (day(0), day(5), day(102))
    assert (second.valid_at, second.invalid_at, second.expired_at) == (day(9), None, None)


def test_a_withdrawal_unmakes_every_earlier_version_and_keeps_when_each_was_believed():
    found = versions(("live", 0, "a"), ("live", 5, "b"), ("withdrawn", 9, "b"))
    assert [(each.invalid_at, each.expired_at) for each in found] == [(day(0), day(102)), (day(5), day(103))]


def test_an_erased_version_is_gone_and_its_successor_dates_from_the_first_evidence():
    (only,) = versions(("live", 0, ""), ("live", 5, "b"))
    assert (only.entry.version, only.valid_at) == (2, day(0))


STATES = st.sampled_from(["live", "superseded", "retired", "held", "merged", "withdrawn", "forgotten"])


@given(st.lists(st.tuples(STATES, st.integers(0, 6), st.sampled_from(["", "a"])), min_size=1, max_size=8))
def test_at_most_one_version_is_true_at_a_time_or_believed_now(steps):
    found = versions(*steps)
    assert all(sum(each.is_true_at(day(number)) for each in found) <= 1 for number in range(8))
    believed = [each.entry.version for each in found if each.expired_at is None]
    assert believed == ([len(steps)] if steps[-1][0] == "live" and steps[-1][2] else [])
