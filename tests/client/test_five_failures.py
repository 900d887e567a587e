"""The five ways in which memories of written lessons fail, end to end, on databases and releases."""

from tests.client.helpers import attempt, procedures, recall

DAMAGED, REBUILT = {"db": "postgres-16", "volume": "damaged"}, {"db": "postgres-16", "volume": "rebuilt"}
SERVICES = ["orders", "search", "billing", "emails", "avatars", "reports", "invoices", "comments"]


def test_environment_fidelity_a_workaround_from_a_damaged_machine_is_not_served_on_a_rebuilt_one(
    memory, settle
):
    workaround, plain = ["pg_dump --exclude-table=events app > app.sql"], ["pg_dump app > app.sql"]
    for _ in range(5):
        attempt(memory, "backup", workaround, title="Back up the database", env=DAMAGED)
    attempt(memory, "backup", plain, title="Back up the database", env=REBUILT)
    settle()
    assert procedures(recall(memory, "backup", env=REBUILT))[0] == plain
    assert procedures(recall(memory, "backup", env=REBUILT | {"zone": "b"}))[0] == plain
    assert procedures(recall(memory, "backup", env=DAMAGED)) == [workaround]


def test_abstraction_loss_the_lesson_gets_its_steps_back(memory, settle):
    attempt(memory, "publish", ["npm publish"], False, title="Publish the package", output="E401")
    won = attempt(
        memory, "publish", ["npm run login-ci", "npm publish"], reflection="Be somebody when you publish."
    )
    settle()
    packet = recall(memory, "publish")
    (lesson,) = packet.lessons
    assert lesson.text == "Be somebody when you publish."
    assert lesson.procedure == ["npm run login-ci", "npm publish"]
    assert lesson.matters == ["npm run login-ci"]
    assert packet.dead_ends == []
    assert won.id in [each.id for each in memory.why(lesson.id).attempts]


def test_coarse_credit_advice_that_was_shown_but_not_followed_is_not_blamed(memory):
    attempt(memory, "slow_orders", ["psql -c 'ANALYZE orders'"], title="Speed up the orders report")
    memory.dream()
    with memory.run() as run:
        for name in SERVICES[1:]:
            item = run.item(f"slow_{name}", f"Speed up the {name} report")
            shown = item.recall().lessons[0]
            assert shown.procedure == [f"psql -c 'ANALYZE {name}'"]
            item.record(shown.procedure if name == "search" else ["reboot-db"], passed=name == "search")
    memory.dream()
    (evidence,) = memory.why(shown.id).evidence
    assert (evidence.passes, evidence.failures) == (2, 0)


def test_cascades_an_outage_is_nobodys_evidence(memory, settle):
    outage = "Error response from daemon: registry is unavailable (503)"
    for passed in (True, False):
        with memory.run(target="ci-1") as run:
            for name in SERVICES:
                item = run.item(f"ship_{name}", f"Ship the {name} image", category=name)
                tried = item.record([f"docker push {name}"], passed, output="" if passed else outage)
                if not passed:
                    tried.reflect(f"Use a tarball instead of the registry for {name}.")
    settle()
    packet = recall(memory, "ship_orders")
    assert procedures(packet) == [["docker push orders"]]
    assert (packet.dead_ends, packet.lessons[0].confidence > 0.8) == ([], True)
    assert "tarball" not in packet.text
    memory.dream()
    note = recall(memory, "ship_orders", error=outage).lessons[0]
    assert (note.kind, len(memory.why(note.id).attempts)) == ("incident", len(SERVICES))


def test_poison_failures_are_short_dead_ends_and_do_not_crowd_out_what_worked(memory, settle):
    attempt(memory, "import", ["iconv -f latin1 in.csv > out.csv"], title="Load the supplier's file")
    for n in range(30):
        attempt(
            memory,
            "import",
            [f"load --mode={n % 10}"],
            False,
            reflection=f"Mode {n} failed to load the file.",
        )
    settle()
    packet = recall(memory, "import")
    assert procedures(packet) == [["iconv -f latin1 in.csv > out.csv"]]
    assert [each.failures for each in packet.dead_ends] == [3] * 5
    assert "failed to load" not in packet.text
