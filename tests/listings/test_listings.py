import asyncio
import json

import pytest
from click.testing import CliRunner

from forge_memory import AsyncMemory, InvalidInputError, Memory, NotFoundError
from forge_memory.cli.main import cli
from forge_memory.engine.listings import failures
from tests.client.helpers import attempt, failed
from tests.server.conftest import serving

MONDAY = "2025-03-17T04:00Z"


def error(listing, words):
    (found,) = [each for each in listing.failures if words in each.error]
    return found


def printed(memory, *arguments):
    return CliRunner().invoke(cli, [*arguments, "--skill", memory.skill], catch_exceptions=False).stdout


def test_runs_are_scored_against_the_one_before_also_across_pages(week):
    (last,) = week.runs(limit=1).runs
    assert (last.id, last.previous, last.won, last.lost) == ("night-7", "night-6", 1, 2)
    assert (last.tasks, last.passed, last.steps) == (13, 10, 23) and last.tokens > 0
    page = week.runs(offset=6)
    assert [(run.id, run.passed, run.first_try, run.attempts) for run in page.runs] == [
        ("night-1", 10, 8, 14)
    ]
    assert str(page).endswith("Shown: 7 to 7 of 7 runs.")
    assert [run.id for run in week.runs(since=MONDAY).runs] == ["night-7", "night-6"]
    assert (week.runs(offset=9).total, week.runs(until=MONDAY).total) == (7, 5)


def test_lessons_by_time_kind_state_run_task_and_words(week):
    def steps(**wanted):
        return sorted(step for each in week.lessons(**wanted).lessons for step in each.procedure)

    assert steps(since=MONDAY, kind="procedure") == ["alembic upgrade head", "podman image prune -af"]
    assert steps(run="night-7") == steps(since=MONDAY, kind="procedure")
    assert steps(state="retired") == ["reboot"]
    assert steps(item="migrate-schema", kind="procedure") == steps(query="HEAD alembic")
    whole, page = week.lessons(limit=500), week.lessons(offset=2, limit=3)
    assert page.lessons == whole.lessons[2:5]
    assert page.total == len(whole.lessons) == sum(page.kinds.values()) == sum(page.states.values())
    passes = [each.passes for each in week.lessons(order="passes", state="live").lessons]
    assert passes == sorted(passes, reverse=True) and passes[0] > passes[-1]


def test_errors_of_steps_and_of_verdicts_come_with_cost_trend_and_way_out(week):
    found = week.failures()
    gone = error(found, "command not found")
    assert (gone.source, gone.tasks, gone.attempts, gone.failed, gone.steps) == ("step", 3, 12, 3, 12)
    assert (gone.trend, gone.way_out, sum(gone.counts)) == ("rising", ["systemctl restart <value>"], 12)
    assert error(found, "Unable to locate").trend == "stopped"
    behind = error(found, "schema is behind")
    assert (behind.source, behind.attempts, behind.way_out) == ("verdict", 5, ["alembic upgrade head"])
    assert error(found, "chain is incomplete").way_out == []
    assert week.why(error(found, "Connection refused").lesson).kind == "incident"
    assert (found.total, found.rare, len(found.periods)) == (6, 1, len(gone.counts))
    assert [(each.item, each.failures) for each in found.tasks[:2]] == [
        ("renew-cert", 7),
        ("migrate-schema", 6),
    ]
    assert error(week.failures(run="night-7"), "version mismatch").items == ["backup-db"]


def test_errors_count_the_same_with_no_verifier_before_a_dream_and_after(memory, monkeypatch):
    for number in range(3):
        attempt(memory, f"t{number}", [failed(f"tool sync {number}", f"error: lock {number} is held")], None)
        said = f"error: port 80{number} is closed\nfatal: the probe gave up"
        attempt(memory, f"v{number}", ["open"], False, output=said)
    early = memory.failures()
    assert sorted((each.source, each.tasks) for each in early.failures) == [("step", 3), ("verdict", 3)]
    monkeypatch.setattr(failures, "MOST_PENDING", 4)
    assert "Left out until a dream: the errors of 2 attempts." in str(memory.failures())
    memory.dream(graph=False)
    assert [(e.id, e.error, e.counts) for e in memory.failures().failures] == [
        (e.id, e.error, e.counts) for e in early.failures
    ]


def test_a_comparison_says_what_differed_for_each_loss(week):
    found = week.compare()
    assert found == week.compare("night-6", "night-7")
    assert found.counts == {"lost": 2, "won": 1, "not_compared": 1, "still_failing": 1, "still_passing": 8}
    backup, rotate, won, new = found.tasks
    said = {each.kind: each.text for each in backup.differences}
    assert said["environment"] == "os was rocky-9.4 and is rocky-9.5"
    assert said["steps"].startswith("now fails `pg_dump") and "version mismatch" in backup.reason
    assert rotate.differences[-1].text == "left out `gzip /var/log/app.log.1`"
    assert (won.item, new.item, new.reason) == ("migrate-schema", "prune-images", "not tried in night-6")
    outage = week.compare(after="night-3", change="lost", offset=1, limit=2)
    assert [each.differences[0].kind for each in outage.tasks] == ["incident"] * 2
    assert "Shown: 2 to 3 of 4 tasks" in str(outage)
    assert week.compare(offset=50).counts == found.counts


def test_a_withheld_packet_is_a_difference_and_the_report_scores_both_arms(memory):
    for id, holdout in (("first", 0), ("second", 0), ("third", 0.5)):
        with memory.run(id=id, holdout=holdout) as run:
            for number in range(8):
                item = run.item(f"t{number}", "Mend it")
                is_withheld = item.recall().withheld
                item.record(["look", "fix"] if is_withheld else ["fix"], not is_withheld)
    losses = memory.compare(change="lost").tasks
    assert losses and all("withheld by the holdout" in each.differences[0].text for each in losses)
    served, withheld = (memory.report().scores[arm] for arm in ("served", "withheld"))
    assert (withheld.tasks, withheld.steps, withheld.tokens) == (len(losses), 2 * len(losses), 0)
    assert served.first_try == served.steps == 8 - len(losses) and served.tokens > 0


def test_with_no_holdout_the_report_gives_the_trend_as_no_proof(week):
    report = week.report()
    assert [run.id for run in report.trend] == [f"night-{n}" for n in range(1, 8)]
    assert "no proof" in str(report) and "0 of 0" not in str(report)
    assert [run.id for run in week.report(run="night-2").trend] == ["night-2"]


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda m: m.report(run="night-9"), NotFoundError, "no run 'night-9'"),
        (lambda m: m.failures(run="night-9"), NotFoundError, "no run 'night-9'"),
        (lambda m: m.lessons(run="night-9"), NotFoundError, "no run 'night-9'"),
        (lambda m: m.compare("night-9"), NotFoundError, "no run 'night-9'"),
        (lambda m: m.compare(after="night-1"), NotFoundError, "No run came before"),
        (lambda m: m.compare("night-1", "night-1"), InvalidInputError, "two different runs"),
        (lambda m: m.lessons(kind="tip"), InvalidInputError, "one of procedure"),
        (lambda m: m.runs(limit=501), InvalidInputError, "500 at most"),
        (lambda m: m.runs(since="2025-02-02", until="2025-01-01"), InvalidInputError, "Swap"),
    ],
)
def test_what_cannot_be_answered_is_refused(week, call, kind, words):
    with pytest.raises(kind, match=words):
        call(week)


def test_why_takes_every_kind_of_id(week):
    failure = error(week.failures(), "command not found")
    for id, kind, words in [
        ("night-7", "run", "version mismatch"),
        ("renew-cert", "item", "0 passed, 7 failed"),
        ("A-7-backup-db-1", "attempt", "failed: pg_dump: error"),
        (failure.id, "failure", "A-7-restart-nginx-1"),
        ("D-1", "dream", "read 14 new attempts"),
    ]:
        told = week.why(id)
        assert (told.id, told.kind) == (id, kind) and words in str(told)
    assert week.why(failure.id).failure == failure


def test_a_verifiers_error_is_listed_though_the_attempt_also_missed_a_command(memory):
    steps = [failed("python m.py", "bash: python: command not found"), "python3 m.py"]
    for id in ("one", "two"):
        memory.run().item(id).record(steps, False, output="Error: schema mismatch in table orders")
    for _ in ("pending", "dreamt"):
        assert {(each.source, each.tasks) for each in memory.failures().failures} == {
            ("step", 2),
            ("verdict", 2),
        }
        memory.dream(graph=False)


def test_why_tells_namesakes_apart_and_takes_facts_and_receipts(memory):
    memory.run(id="7").item("7").record(["fix"], True)
    assert "also names: item:7" in str(memory.why("7"))
    assert (memory.why("7").kind, memory.why("item:7").kind) == ("run", "item")
    shared, own = (memory.facts(user).remember("The sofa is grey") for user in (None, "ann"))
    assert str(memory.why(shared.id)) == str(memory.facts().why(shared.id))
    assert "The sofa is grey" in printed(memory, "why", own.id)
    with pytest.warns(match="graph"):
        receipt = memory.forget(item="7")
    assert "attempts: 1" in str(memory.why(receipt.id))


def test_why_says_why_a_packet_was_empty(memory):
    def reason(holdout=0.0, **options):
        packet = memory.run(holdout=holdout).item("disk", "Free the disk").recall(**options)
        return str(memory.why(packet.id)).partition("It was empty: ")[2]

    assert "nothing had been learned" in reason()
    attempt(memory, "disk", ["journalctl --vacuum-size=1G"], title="Free the disk")
    assert (reason(), "budget of 5" in reason(max_tokens=5)) == ("", True)
    assert "limit=0" in reason(limit=0)
    assert "holdout" in reason(holdout=1.0)
    memory.dream(graph=False)
    memory.retire(memory.lessons().lessons[0].id)
    assert "1 retired" in reason()


def test_the_commands_and_the_async_client_give_the_same(week):
    assert printed(week, "compare", "night-4") == f"{week.compare('night-3', 'night-4')}\n"
    assert printed(week, "failures", "--run", "night-4") == f"{week.failures(run='night-4')}\n"
    assert json.loads(printed(week, "runs", "--json", "--limit", "1"))["runs"][0]["id"] == "night-7"
    recent = json.loads(printed(week, "lessons", "--since", "7d", "--json"))
    assert recent["kinds"] == {"taught": 2}
    assert asyncio.run(AsyncMemory(week.skill).lessons(kind="pitfall")) == week.lessons(kind="pitfall")


def test_a_bound_token_counts_only_shared_rows_and_its_own(memory):
    for user in (None, "ann", "bob"):
        name = user or "all"
        for night, passed in (("one", True), ("two", False), (f"only-{name}", False)):
            item = memory.run(id=night).item(f"task-{name}", user=user)
            steps = [failed(f"{name}ctl go", f"error: {name}ish store is locked"), f"{name}ctl open"]
            item.record(steps, passed, output=f"{name}ish is down", id=f"A-{night}-{name}")
    memory.dream(graph=False)
    bobs = [each.id for each in memory.failures().failures if "bob" in each.error]
    fact = memory.facts("bob").remember("Bob has a cat").id

    def seen(reader):
        calls = reader.runs, reader.lessons, reader.failures, reader.report
        return [*(call() for call in calls), reader.compare("one", "two"), *map(reader.why, ("two", "D-1"))]

    with serving(memory.skill, auto_dream=False) as server:
        assert seen(Memory(url=server.url, token=server.token())) == seen(memory)
        ann = Memory(url=server.url, token=server.token(user="ann"))
        for answer, whole in zip(seen(ann), seen(memory), strict=True):
            assert "bob" not in repr(answer) and "bob" in repr(whole) and "ann" in repr(answer)
        assert ann.compare("one", "two").counts["lost"] == 2
        skills_own = memory.facts().remember("The office has a dog").id
        for id in ("only-bob", "task-bob", "A-one-bob", fact, skills_own, *bobs):
            with pytest.raises(NotFoundError):
                ann.why(id)
        assert len(bobs) == 2 and ann.why("task-ann").kind == "item"
