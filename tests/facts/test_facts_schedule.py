"""Upkeep looks at a thread only when it is due."""

import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from forge_memory.core.fact_records import RetentionRule
from forge_memory.facts import intake, upkeep
from forge_memory.facts.beliefs.decay import is_live
from forge_memory.facts.beliefs.derive import derive
from forge_memory.facts.beliefs.lapsing import next_due, to_archive, to_erase
from forge_memory.postgres.facts import log

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def days(first, last):
    return st.integers(first, last).map(lambda number: NOW + timedelta(number))


statements = st.fixed_dictionaries(
    {"text": st.sampled_from(["It is a", "It is b", "Correction: it is c"]), "at": days(-900, 0)},
    optional={
        "kind": st.sampled_from(["status", "deadline", "event", "price"]),
        "source": st.sampled_from(["ann", "bob"]),
        "reliability": st.sampled_from([0.3, 0.95]),
        "valid_from": days(-900, 50),
        "valid_until": days(51, 900),
        "expires_at": days(-50, 900),
    },
)
rules = st.builds(RetentionRule, state=st.sampled_from(upkeep.RETAINED_STATES), days=st.integers(0, 2_000))


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(statements, min_size=1, max_size=3), st.lists(rules, max_size=2))
def test_nothing_falls_due_before_the_time_that_was_set(said, rules):
    entries = [replace(intake.statement(each | {"key": "k"}), position=at) for at, each in enumerate(said)]
    thread, now, end = derive(entries), NOW, NOW + timedelta(20_000)

    def work(moment):
        return (
            to_archive(thread, moment),
            to_erase(thread, rules, moment),
            [is_live(f, moment) for f in thread],
        )

    while (due := next_due(thread, rules, now)) != now.timestamp() and now < end:
        until = end if due is None else datetime.fromtimestamp(min(due, end.timestamp()), UTC)
        span = max(until - now - timedelta(seconds=1), timedelta(0))
        assert work(now)[:2] == ([], [])
        assert all(work(now + span * step / 4) == work(now) for step in range(1, 5))
        now = until + timedelta(microseconds=1)


def test_upkeep_reads_only_what_is_due(shared, facts, ago, monkeypatch):
    facts.remember_many({"text": f"Locker {number} is blue", "key": f"k{number}"} for number in range(5))
    lapsed = facts.remember("Has a ski pass", at=ago(90), valid_until=ago(1))
    read, of_threads = [], log.of_threads
    monkeypatch.setattr(log, "of_threads", lambda *given: read.extend(given[2]) or of_threads(*given))
    assert [upkeep.tend(shared._skill).archived for _ in range(2)] == [1, 0]
    assert read == [lapsed.thread]


def test_a_fact_falls_due_with_no_further_write(shared, facts):
    fact = facts.remember("The lift is broken", expires_at=datetime.now(UTC) + timedelta(seconds=1))
    time.sleep(1.1)
    assert upkeep.tend(shared._skill).archived == 1
    assert facts.why(fact.id).state == "archived"


def test_a_rule_reaches_facts_written_before_it_and_after_it(shared, facts, ago):
    facts.remember("The fee is 5", kind="toll", at=ago(40))
    upkeep.set_retention(shared._skill, "any", 30, "toll")
    assert [upkeep.tend(shared._skill, dry_run=dry).erased for dry in (True, False, False)] == [1, 1, 0]
    facts.remember("The bridge costs 6", kind="toll", at=ago(35))
    kept = facts.remember("The tunnel is free", kind="toll", at=ago(5))
    assert upkeep.tend(shared._skill).erased == 1
    assert [each.id for each in facts.list()] == [kept.id]
