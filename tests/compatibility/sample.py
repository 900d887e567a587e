"""A little skill with every table in use. Run this file at a release, to store it under samples/.

It writes the skill as SQL, its export, and this version's answers about it. It needs pg_dump.
"""

import dataclasses
import gzip
import json
import os
import re
import shutil
import subprocess
import tempfile
import warnings
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psycopg
from click.testing import CliRunner

from benchmarks.migration.writer import RunWriter, open_database
from dream.batch import WIDELY_SHARED
from forge_memory import Memory
from forge_memory.cli.main import cli
from forge_memory.core.settings import Settings
from forge_memory.postgres import connections, schema, skills
from forge_memory.stack import local, postgres_server
from tests.server.story import new_task, stumble

SAMPLES = Path(__file__).with_name("samples")
NAME = "stored_sample"
VECTORS = "schema_of_pgvector"
"""In the SQL, these two stand for the names where it is loaded."""

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
OLD, NEW = {"os": "rocky-8.9"}, {"os": "rocky-9.4"}
RECALLS = [
    {"id": "sudo_nopasswd", "environment": NEW},
    {"id": "disk_full", "environment": NEW},
    {"id": "install_aide", "environment": NEW},
    {"id": "ntp_sync", "environment": NEW},
    {"id": "restrict_dmesg"},
    {"id": "refund", "user": "ann"},
    {"id": "refund", "user": "bob"},
    {"id": "var_full", "title": "The disk is full again", "environment": NEW},
]
SEARCHES = [("ann", "appointment"), ("ann", "where does she live"), ("bob", "allergy"), (None, "backups")]
# The rest of a fact changes with the clock.
_FACT_FIELDS = (
    "id",
    "text",
    "state",
    "key",
    "value",
    "user",
    "statements",
    "created_at",
    "valid_from",
    "links",
)


def answers(memory, ids):
    """What the skill says about its past, and then what it recalls."""
    given = {
        "attempts": list(memory.attempts()),
        "why": {id: memory.why(id) for id in ids},
        "report": memory.report(),
        "facts": {
            str(user): [
                {key: getattr(fact, key) for key in _FACT_FIELDS} for fact in memory.facts(user).list()
            ]
            for user in (None, "ann", "bob", "eve")
        },
        "inbox": [fact.id for fact in memory.inbox()],
        "published": [each.text for each in memory.published(skills=[memory.skill])],
        "found": [memory.facts(user).search(query)[0].text for user, query in SEARCHES],
        "recalled": recalled(memory),
        "briefed": _briefed(memory),
    }
    return plain(given)


def plain(data):
    return json.loads(json.dumps(data, default=_plain))


def recalled(memory):
    packets = [memory.run().item(**each).recall() for each in RECALLS]
    return [
        {"first": [each.procedure for each in packet.lessons[:1]], "dead_ends": packet.dead_ends}
        for packet in packets
    ]


def _briefed(memory):
    packet = new_task(memory).recall()
    return {
        "requirements": [each.steps for each in packet.requirements],
        "pitfalls": [[each.error, each.way_out] for each in packet.pitfalls],
    }


def _plain(value):
    return dataclasses.asdict(value) if dataclasses.is_dataclass(value) else value.isoformat()


def _command(*arguments):
    result = CliRunner().invoke(cli, [*map(str, arguments), "--skill", NAME], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def _migrate_a_log(folder):
    with closing(open_database(folder / "stig.db")) as database:
        run = RunWriter(database, folder, "first", START - timedelta(days=9))
        run.rule("restrict_dmesg")
        run.attempt("sysctl -w dmesg=1", False, "Write the setting to a file under sysctl.d as well.")
        run.event("ban_added", "reflector", rule_id="restrict_dmesg", pattern="^sysctl -w dmesg")
        run.attempt("echo dmesg=1 > /etc/sysctl.d/9.conf", True)
        run.end_rule(True)
        run.end("^sysctl -w dmesg")
    _command("migrate", folder / "stig.db", "--logs", run.path)


def _work(memory):
    times = (START + timedelta(hours=hour) for hour in range(1000))

    def tried(item, actions, passed, **more):
        return item.record(actions, passed, at=next(times), **more)

    with memory.run(OLD, target="web-1", labels={"model": "small"}) as run:
        sudo = run.item("sudo_nopasswd", "Remove NOPASSWD from sudoers", category="sudo")
        tried(sudo, ["sed -i /NOPASSWD/d /etc/sudoers"], False, output="sudo: a password is required")
        tried(sudo, ["whoami", "sed -i '/^admin/s/NOPASSWD://' /etc/sudoers"], True).reflect(
            "Keep your own rights."
        )
        sudo.recall()
        disk = run.item("disk_full", "The disk is full", description="Größe: 100 % ✓ 'quoted' \\ %s :x")
        tried(disk, ["cat <<EOF > /etc/cap.conf\nSET size=1G;\nEOF", "journalctl --vacuum-size=1G"], True)
    for environment in (OLD, NEW):
        tried(memory.run(environment).item("install_aide", "Install AIDE"), ["yum install -y aide"], True)
    memory.dream()
    for _ in range(4):
        with memory.run(NEW) as run:
            aide = run.item("install_aide")
            aide.recall()
            tried(aide, ["yum install -y aide"], False, output="yum: command not found")
            tried(aide, ["dnf install -y aide"], True, score=0.9)
    with memory.run(NEW, holdout=0.5, id="held-out") as run:
        for id in ("disk_full", "sudo_nopasswd"):
            run.item(id).recall()
            tried(run.item(id), ["reboot"], False, output="token=ghp_" + "a1" * 18)
        tried(run.item("disk_full"), ["df -h"], None).verdict(void=True)
        tried(run.item("disk_full"), ["du -sh /var"], None)
        for user in ("ann", "eve"):
            call = {"tool": "refund", "args": {"order": f"{user}-17"}, "ok": True}
            tried(run.item("refund", "Refund an order", user=user), [call], True)
    memory.options(notes=False)
    memory.options(notes=True)
    with memory.run({"desk": "front"}) as run:
        for name in ("Ida", "Joe"):
            booking, address = run.item(name, f"Book a room for {name}"), f"{name.lower()}@example.org"
            booking.recall()
            booking.recall(only_new=True)
            calls = [
                {"tool": "list_wings", "output": '["Oak", "Elm"]'},
                {"tool": "find_email", "args": {"name": name}, "output": address},
                {"tool": "book_room", "args": {"email": address}},
            ]
            tried(booking, calls, True)
    memory.dream()
    memory.run({"desk": "front"}).item("Kim", "Book a room for Kim").recall()
    stumble(memory)
    memory.teach("Look at the working tree first.", ["git status"], category="chores")
    memory.publish(memory.teach("Take a snapshot before a kernel update.", ["lvcreate -s vg/root"]).id)
    memory.retire(memory.teach("Turn SELinux off.", ["setenforce 0"]).id, "against policy")
    tried(memory.run(NEW).item("motd", "Set the banner"), ["echo hello > /etc/motd"], True)
    memory.revert(memory.dream().id)


def share_a_pitfall_widely(memory):
    """So that it has a synopsis."""
    refused = {"command": "lp sheet.pdf", "ok": False, "output": "lp: Error - the printer is out of paper."}
    with memory.run({"desk": "print"}) as run:
        for number in range(WIDELY_SHARED + 30):
            run.item(f"sheet-{number}", "Print a sheet").record([refused], at=START - timedelta(hours=number))


def _drop_what_is_old(memory):
    """Retention is turned off again, or it would drop more of the sample as the years pass."""
    with memory._skill.database.transaction(all_users=True) as connection:
        connection.execute("UPDATE packets SET at = %s WHERE seq = (SELECT min(seq) FROM packets)", [START])
        connection.execute("UPDATE attempts SET recorded_at = at WHERE output LIKE 'sudo: a password%'")
    memory.options(keep_packets_days=30, keep_outputs_days=30)
    memory.dream()
    memory.options(keep_packets_days="forever", keep_outputs_days="forever")


def _state_facts(memory):
    ann, bob = memory.facts("ann"), memory.facts("bob")
    day = ann.remember("The appointment is on Friday", key="appointment.day", value="Friday", source="chat")
    day = ann.correct(day.id, "The appointment is on Thursday", value="Thursday")
    ann.remember("Ann lives in Oslo", key="home", value="Oslo", valid_from="2020-01-01")
    home = ann.remember(
        "Ann lives in Kraków", key="home", value="Kraków", valid_from="2025-06-01", entities=["Ann"]
    )
    ann.link(home.id, "causes", day.id)
    ann.archive(ann.remember("Ann likes green tea", tags=["drink"]).id)
    bob.remember("Bob has a peanut allergy", importance=1)
    for source, seat in (("mail", "aisle"), ("phone", "window")):
        bob.remember(f"Bob wants the {seat} seat", key="seat", value=seat, source=source, at=START)
    bob.forget(bob.remember("Bob's locker is number 12").id)
    memory.facts("bob", gate=True).remember("Bob is moving to Lisbon")
    memory.facts("eve").remember("Eve plays the oboe")
    memory.publish(memory.facts().remember("Backups run at two each night").id)
    _command("facts", "retention", "--state", "rejected", "--days", "30")


def _dump(url, home):
    folder = postgres_server.PROGRAMS.folder(home.resolve()) / "bin"
    program = shutil.which("pg_dump", path=f"{folder}:{os.environ['PATH']}")
    options = [
        f"--schema={NAME}",
        "--no-owner",
        "--no-privileges",
        "--column-inserts",
        "--rows-per-insert=500",
    ]
    text = subprocess.run([program, *options, url], check=True, stdout=subprocess.PIPE, text=True).stdout
    with psycopg.connect(url) as connection:
        text = text.replace(f"{connections.vector_schema(connection)}.vector", f"{VECTORS}.vector")
    # What comes before the schema is for psql and for one version of Postgres.
    return re.sub(r"\\unrestrict \w+\s*$", "", text.partition(f"CREATE SCHEMA {NAME};")[2]).replace(
        "SET default_", "SET LOCAL default_"
    )


def make():
    settings, folder = Settings.from_environment(), SAMPLES / schema.revisions()[-1]
    url = local.postgres_url(settings)
    if folder.exists() or NAME in skills.list_skills(url):
        raise SystemExit(f"{folder} or the skill {NAME} exists already. A stored sample is never made again.")
    os.environ["FORGE_MEMORY_POSTGRES_URL"] = url  # So that no graph is started.
    warnings.filterwarnings("ignore", "The graph was not updated")
    memory = Memory(NAME)
    try:
        with tempfile.TemporaryDirectory() as name:
            draft = Path(name) / "sample"
            draft.mkdir()
            _migrate_a_log(Path(name))
            _work(memory)
            share_a_pitfall_widely(memory)
            _drop_what_is_old(memory)
            _state_facts(memory)
            memory.forget(user="eve")
            # Left for the next version's dream.
            item = memory.run(NEW).item("ntp_sync", "Keep the clock in time")
            item.record(["systemctl enable --now chronyd"], True)
            item.recall()
            with memory._skill.database.transaction(all_users=True) as connection:
                ids = [
                    row.id
                    for row in connection.execute("SELECT id FROM lessons UNION SELECT id FROM packets")
                ]
            (draft / "skill.sql.gz").write_bytes(gzip.compress(_dump(url, settings.home).encode(), mtime=0))
            _command("export", draft / "export.jsonl.gz")
            given = json.dumps(answers(memory, sorted(ids)), indent=1, ensure_ascii=False)
            (draft / "answers.json.gz").write_bytes(gzip.compress(given.encode(), mtime=0))
            rows = json.loads(gzip.decompress((draft / "export.jsonl.gz").read_bytes()).splitlines()[-1])[
                "rows"
            ]
            shutil.copytree(draft, folder)
    finally:
        skills.drop_skill(url, NAME)
    print(f"Wrote {folder}. Tables with no rows: {[table for table in rows if not rows[table]]}")


if __name__ == "__main__":
    make()
