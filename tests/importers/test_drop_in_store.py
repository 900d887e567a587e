import asyncio
import json
from contextlib import closing

import pytest

from forge_memory import ConflictError
from forge_memory.gemma_forge import ForgeMemoryStore

RULE = "sysctl_dmesg_restrict"
LESSON = "Write the setting to a file as well."


@pytest.fixture
def store(skill):
    opened = ForgeMemoryStore(skill)
    opened.initialize()
    yield opened
    opened.close()


def save_failure(store, run, rule, number, lesson):
    summary = "health=True rule=False journal=True"
    store.save_attempt(
        run, rule, number, "Tried it.", False, summary, f"DISTILLED: {lesson}", lesson, "", 0.0
    )


def test_the_whole_interface_inside_an_event_loop(store):
    async def harness():
        run = store.start_run("stig-rhel9", {"limit": float("nan"), "vm": {"ip": "192.0.2.7"}})
        store.save_item_outcome(run, RULE, "Restrict dmesg", "kernel", "completed", 2, 30.0)
        store.save_lesson("kernel", LESSON, run, RULE)
        save_failure(store, run, RULE, 1, LESSON)
        for seconds in (1.0, 90.0):
            store.save_item_outcome(run, "fips", "Enable FIPS", "kernel", "escalated", 2, seconds)
        for number, lesson in enumerate(("Reboot first.", "Mind \0 bytes."), 1):
            save_failure(store, run, "fips", number, lesson)
        store.save_lesson("kernel", "Reboot first.", run, "fips")
        store.end_run(run, {"remediated": 1})
        for ban in ("rm -rf", "rm -rf", "^dd "):
            store.save_attempt(run, "_global_ban", 0, "", False, "", "", "", ban, 0.0)
        return run

    run = asyncio.run(harness())
    ids = {each.lesson: each.id for each in store.load_lessons("kernel")}
    store.update_lesson_weight(ids[LESSON], success=True)
    store.update_lesson_weight(ids["Reboot first."], success=False)
    best, worst = store.load_all_lessons()
    assert (best.lesson, best.weight, best.success_count, best.source_item_id) == (LESSON, 0.6, 1, RULE)
    assert (worst.weight, worst.failure_count, worst.source_run_id) == (0.45, 1, run)
    assert best.confidence is not None and store.load_lessons("kernel", min_weight=0.5, limit=5) == [best]
    assert store.load_lessons("audit") == [] and store.load_global_bans() == ["^dd ", "rm -rf"]
    prior = store.query_prior_attempts("fips", limit=5)
    assert [(each.attempt_num, each.eval_passed, each.approach) for each in prior] == [
        (2, False, "Tried it."),
        (1, False, "Tried it."),
    ]
    (stats,) = store.get_category_stats()
    assert tuple(vars(stats).values()) == ("kernel", 2, 1, 1, 0.5, 2.0, 60.0, 1)
    assert store.get_run_count() == 1 and "1 runs, 2 items, 2 lessons, 2 bans" in store.summary()
    in_order = sorted(store.memory.attempts(item=RULE), key=lambda each: each.at)
    assert [(each.passed, each.reflections) for each in in_order] == [(False, []), (True, [LESSON])]


def test_handed_over_scripts_come_back_whole(store):
    script = f"echo 'kernel.dmesg_restrict = 1' > /etc/sysctl.d/{'long-' * 40}.conf"
    run = store.start_run("stig-rhel9", {})
    assert store.recall(run, RULE, "Restrict dmesg", "kernel").text == ""
    store.record(run, RULE, 1, "sysctl -w kernel.dmesg_restrict=1", {"passed": False, "health": "HEALTHY"})
    store.record(run, RULE, 2, script, {"passed": True, "health": "HEALTHY"}, {"result": "APPLIED: done"})
    store.save_item_outcome(run, RULE, "Restrict dmesg", "kernel", "completed", 2, 30.0)
    store.save_lesson("kernel", LESSON, run, RULE)
    save_failure(store, run, RULE, 1, LESSON)
    store.end_run(run, {})
    packet = store.recall(store.start_run("stig-rhel9", {}), RULE)
    assert (packet.lessons[0].text, packet.lessons[0].procedure) == (LESSON, [script])
    assert len(list(store.memory.attempts())) == 2


def test_migrated_history_is_served_without_the_lessons_of_an_incident(store, command, history):
    run = history.run()
    for number in range(6):
        run.rule(f"rule_{number}")
        run.attempt(
            f"fix {number}", False, f"Rebuild database {number} first.", rule_check="error: rpmdb is corrupt"
        )
        run.end_rule(False)
    run.rule(RULE)
    run.attempt("sysctl -w a=1", False, LESSON)
    run.attempt("echo a=1 > /etc/sysctl.d/a.conf", True)
    run.end_rule(True)
    run.end("rm -rf")
    command("migrate", *history.arguments)
    assert len(store.load_lessons("kernel")) == 7
    store.memory.dream(graph=False)
    (lesson,) = store.load_lessons("kernel")
    store.update_lesson_weight(lesson.id, success=True)
    assert [(each.lesson, each.weight) for each in store.load_all_lessons()] == [(LESSON, 0.6)]
    assert (store.get_run_count(), store.load_global_bans()) == (1, ["rm -rf"])
    assert store.query_prior_attempts(RULE)[0].lesson == LESSON


REBOOT = {"passed": False, "failure_mode": "needs_reboot", "summary": "reboot pending", "health": "HEALTHY"}


def verdicts(store):
    return {
        each.item: (each.passed, each.passed is None or each.verified) for each in store.memory.attempts()
    }


def test_an_attempt_that_needs_a_reboot_has_no_verdict_until_it_is_handed_one(store):
    run, script = store.start_run("cve-response", {}), "dnf upgrade --advisory=RLSA-2026:1 -y"
    store.record(run, "RLSA-2026:1", 1, script, REBOOT)
    assert verdicts(store) == {"RLSA-2026:1": (None, True)}
    assert store.recall(run, "RLSA-2026:1").dead_ends == []
    for evaluation in ({"passed": True}, {"passed": True}, REBOOT):
        store.record(run, "RLSA-2026:1", 1, script, evaluation)
    assert verdicts(store) == {"RLSA-2026:1": (True, True)}
    assert store.recall(run, "RLSA-2026:1").lessons[0].procedure == [script]
    store.record(run, "RLSA-2026:2", 1, script, {"passed": False})
    with pytest.raises(ConflictError):
        store.record(run, "RLSA-2026:2", 1, script, {"passed": True})


class Mirror:
    """Like gemma-forge's store, it names the run itself and takes only JSON."""

    def __init__(self):
        self.calls = []

    def start_run(self, skill_name, config):
        return "their-run"

    def __getattr__(self, name):
        return lambda *arguments: self.calls.append([name, *json.loads(json.dumps(arguments))])


def test_the_summary_settles_deferred_attempts_and_the_mirror_hears_of_them(skill):
    mirror = Mirror()
    with closing(ForgeMemoryStore(skill, mirror=mirror)) as store:
        run = store.start_run("cve-response", {})
        rule = {"title": "Update", "category": "kernel", "attempt": 1, "deferred_reason": "needs_reboot"}
        for id in ("fixed", "listed", "crashed", "unreached"):
            store.record(run, id, 1, {"tool": "apply_cve_fix", "args": {"advisory_id": id}}, REBOOT)
        store.save_lesson("kernel", LESSON, run, "listed")
        lost = [("listed", "family_still_listed"), ("crashed", "family_exception_runtimeerror")]
        summary = {
            "remediated_rules": [rule | {"rule_id": "fixed"}, rule | {"rule_id": "never handed over"}],
            "escalated_rules": [rule | {"rule_id": id, "reason": why, "_item": object()} for id, why in lost],
        }
        store.end_run(run, summary)
        assert verdicts(store) == {
            "fixed": (True, True),
            "listed": (False, True),
            "crashed": (False, False),
            "unreached": (None, True),
            "never handed over": (True, True),
        }
        assert [(each.completed, each.escalated) for each in store.get_category_stats()] == [(2, 2)]
    assert run == "their-run"
    assert [call[0] for call in mirror.calls] == [
        "save_lesson",
        *["save_item_outcome"] * 4,
        "end_run",
        "close",
    ]
    assert mirror.calls[1][1:] == [run, "fixed", "Update", "kernel", "completed", 1, 0.0]


def test_a_migrated_run_that_ended_before_its_reboot_has_no_verdict(store, command, history):
    run = history.run()
    run.rule("a")
    run.attempt("dnf upgrade", False, failure_mode="needs_reboot")
    run.end()
    command("migrate", *history.arguments)
    assert verdicts(store) == {"a": (None, True)}
