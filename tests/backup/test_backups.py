import errno
import gzip
import itertools
import json
import os
import shutil
import stat
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from forge_memory import ConflictError, ForgeMemoryError, InvalidInputError, Memory, VersionError
from forge_memory.admin.backup import archives, restoring
from forge_memory.admin.health.verifying import verify
from forge_memory.facts.upkeep import set_retention, tend
from forge_memory.postgres import reembedding, schema, snapshots, upgrades
from forge_memory.postgres.connections import connect
from forge_memory.postgres.skills import drop_skill, list_skills, skill_url
from tests.postgres.helpers import downgrade_skill
from tests.server.story import NEEDED, WAY_OUT, book_rooms, new_booking, new_task, stumble

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")


@pytest.fixture
def back_up(command, skill):
    return lambda *more: command("backup", "--skill", skill, *more)["backups"][0]


@pytest.fixture
def small(memory):
    with memory.run({"os": "rocky"}) as run:
        run.item("disk", "Free the disk \u2028 🙂").record(["rm -r /tmp/cache"], passed=True, score=0.1 + 0.2)
        run.item("mail", user="ann").record(
            [{"tool": "send", "args": {"n": 1e300, "to": "\\n'"}}], passed=True
        )
    memory.dream(graph=False)
    memory.facts(user="ann").remember("The appointment is on Friday", id="day", key="day", value="Friday")
    return memory


def is_sound(memory):
    return verify(memory._skill, graph=False).damage == []


def test_a_backup_is_private_checked_and_restores_every_row(small, back_up, command, copy, rows_of, folder):
    made = back_up()
    assert made["restored"] and made["rows"]["attempts"] == 2
    assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())} == {0o700, 0o600}
    before = rows_of(small.skill)

    assert command("restore", "--as", copy, "--dry-run")["restored"][0]["rows"]["attempts"] == 2
    assert copy not in list_skills(small._skill.settings.postgres_url)
    command("restore", made["path"], "--as", copy)
    assert rows_of(copy) == before

    with pytest.raises(ConflictError, match="--replace"):
        command("restore")
    with pytest.raises(InvalidInputError, match="use --as"):
        command("restore", made["path"], "--skill", copy)
    with pytest.raises(InvalidInputError, match="forge-memory restore"):
        command("import", made["path"], "--skill", copy)
    assert rows_of(small.skill) == before


def test_running_clients_and_the_graph_follow_a_restore(graph_memory, command):
    memory, facts = graph_memory, graph_memory.facts(user="ann")
    kept = memory.teach("Check the disk quota.", ["quota -s"])
    facts.remember("My desk is in Oslo", key="desk", value="Oslo", id="desk")
    command("backup", "--skill", memory.skill, "--no-check")
    memory.retire(kept.id)
    memory.teach("Wipe the disk.", ["wipefs -a /dev/sda"])
    facts.correct("desk", "My desk is in Rome")
    assert [each.text for each in memory.search("disk")] == ["Wipe the disk."]
    assert facts.search("desk")[0].text.endswith("Rome") and memory.recall("disk").lessons

    assert command("restore", "--replace")["restored"][0]["graph_updated"]
    assert verify(memory._skill).same
    # Another client writes first, so that the version is again the one that this client has cached.
    Memory(memory.skill).facts(user="ann").remember("My cat is called Tom")
    assert facts.search("desk")[0].text.endswith("Oslo")
    assert [each.id for each in memory.recall("disk quota").lessons] == [kept.id]


def test_backup_and_restore_among_writers_and_dreams(memory, back_up, command, copy):
    stop, done, errors = threading.Event(), [], []

    def repeat(work):
        try:
            for n in itertools.takewhile(lambda _: not stop.wait(0.01), itertools.count()):
                work(n)
        except Exception as error:
            errors.append(error)

    def write(n, name):
        attempt = run.item(f"{name}{n % 3}", "Rotate a log").record(f"logrotate -f {n % 3}", passed=n % 4 > 0)
        memory.facts(user=name).remember(f"Visit {n} went well", key="visit", value=str(n))
        done.append(attempt.id)

    run = memory.run()
    write(1, "ann")
    works = [lambda n: write(n, "ann"), lambda n: write(n, "bob"), lambda _: memory.dream(graph=False)]
    threads = [threading.Thread(target=repeat, args=[work]) for work in works]
    for thread in threads:
        thread.start()
    try:
        acknowledged, made = set(done), back_up()
        meanwhile = set(done) - acknowledged
        command("restore", "--as", copy)
        command("restore", "--replace")
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert errors == [] and meanwhile and made["restored"]
    for restored in (Memory(copy), memory):
        assert acknowledged <= {each.id for each in restored.attempts() if each.passed is not None}
        assert is_sound(restored)


def test_a_damaged_backup_is_refused_before_anything_changes(
    small, back_up, command, copy, rows_of, tmp_path
):
    packed, before = Path(back_up("--no-check")["path"]).read_bytes(), rows_of(small.skill)
    text = gzip.decompress(packed)
    lines = text.splitlines(keepends=True)
    flipped = bytearray(packed)
    flipped[len(packed) // 2] ^= 4
    edited = [
        text.replace(b"/tmp/cache", b"/tmp/cachE"),
        text.replace(small.skill.encode(), b"other"),
        b"".join(lines[:-1]),
        b"".join(lines[:3] + lines[4:]),
        b"".join([*lines, lines[2]]),
        b"[]\n",
    ]
    path = tmp_path / "damaged.jsonl.gz"
    for content in (b"", packed[:20], packed[:-200], packed[:-1], flipped, text, *map(gzip.compress, edited)):
        path.write_bytes(content)
        for target in (small.skill, copy):
            with pytest.raises(InvalidInputError, match=r"damaged or cut short|does not start as a backup"):
                command("restore", path, "--as", target, "--replace")
    path.write_bytes(
        gzip.compress(text.replace(f'"schema": "{schema.revisions()[-1]}'.encode(), b'"schema": "9'))
    )
    with pytest.raises(VersionError, match="Upgrade Forge Memory"):
        command("restore", path, "--replace")
    assert rows_of(small.skill) == before and copy not in list_skills(small._skill.settings.postgres_url)


def test_a_failure_leaves_no_half(small, back_up, command, copy, rows_of, folder, postgres_url, monkeypatch):
    back_up("--no-check")
    small.teach("Check the quota.")
    before, files = rows_of(small.skill), sorted(folder.iterdir())

    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(restoring, "erase_again", full_disk)
    for arguments in (["--replace"], ["--as", copy]):
        with pytest.raises(OSError, match="No space"):
            command("restore", *arguments)
    assert rows_of(small.skill) == before and copy not in list_skills(postgres_url)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        assert "free space" in command("backup", "--skill", small.skill, exit_code=1)["failed"][small.skill]
    insert = snapshots.insert_json
    monkeypatch.setattr(
        snapshots, "insert_json", lambda *given: insert(*given[:3], given[3].replace("Fri", "Mon"))
    )
    assert (
        "does not read back" in command("backup", "--skill", small.skill, exit_code=1)["failed"][small.skill]
    )
    with small._skill.database.transaction() as connection:
        reembedding.begin(connection, "another model")
    assert "reembed" in command("backup", "--skill", small.skill, exit_code=1)["failed"][small.skill]
    assert sorted(folder.iterdir()) == files
    with connect(postgres_url) as connection:
        assert not connection.execute("SELECT FROM pg_namespace WHERE nspname ~ '^_forge_check'").rowcount


def test_rotation_deletes_only_our_own_files(memory, back_up, folder, tmp_path):
    first = Path(back_up("--no-check")["path"])
    header = gzip.decompress(first.read_bytes()).splitlines()[0]

    def dated(days, skill=memory.skill, into=folder):
        at = datetime.now(UTC) - timedelta(days=days)
        path = into / archives.name_of(skill, at)
        path.write_bytes(
            gzip.compress(json.dumps(json.loads(header) | {"at": at.isoformat(), "skill": skill}).encode())
        )
        return path

    future, old = dated(-400), dated(30)
    spared = [
        dated(31, "other"),
        dated(32),
        dated(33),
        shutil.copy(old, folder / "before the upgrade.jsonl.gz"),
    ]
    spared[1].write_text("Somebody's notes")
    spared[2].write_bytes(old.read_bytes())
    linked = dated(34, into=tmp_path)
    (folder / linked.name).symlink_to(linked)
    made = back_up("--no-check", "--keep-daily", 0, "--keep-weekly", 0, "--keep-monthly", 0)
    assert sorted(map(Path, made["deleted"])) == [old, first] and not old.exists()
    assert all(Path(each).exists() for each in (*spared, future, folder / linked.name, made["path"]))


SECRETS = ("ulla", "kumquat", "sapphire", "tangerine", "walrus", "zeppelin", "quokka", "marzipan", "obsidian")


def record_secrets(memory):
    with memory.run() as run:
        run.item("mail", user="ulla").record(["mail -s hello"], passed=True)
        run.item("fruit", "Order fruit").record(["order kumquat"], passed=True)
        run.item("gems", user="bob").record(["buy sapphire"], passed=True)
        run.item("gems", user="cat").record(["buy granite"], passed=True)
        run.item("juice").record(["press tangerine"], passed=True, id="pressed")
        run.item("disk", "Free the disk").record(["rm -r /tmp/cache"], passed=True)
        memory.dream(graph=False)
        # The backup holds this attempt, but not the lesson by which it will be forgotten.
        run.item("zoo", "Feed the animals").record(["feed walrus"], passed=True).reflect(
            "The walrus eats first."
        )
    memory.facts(user="ulla").remember("I live in Oslo")
    facts = memory.facts(user="bob")
    facts.remember("I own a zeppelin", id="ship")
    facts.remember("My quokka is ill", kind="rumour")
    facts.remember("I like toffee", id="sweet")
    facts.forget("sweet")
    facts.remember("I like marzipan", id="sweet")
    facts.remember("My bike is green")
    return memory.teach("Knap the obsidian.")


def erase_secrets(memory, taught):
    memory.dream(graph=False)
    memory.forget(user="ulla")
    memory.forget(item="fruit")
    memory.forget(user="bob", item="gems")
    memory.forget(attempt="pressed")
    memory.forget(lesson=memory.recall("Feed the animals").lessons[0].id)
    memory.forget(lesson=taught.id)
    memory.forget(item="disk", dry_run=True)
    memory.facts(user="bob").forget("ship")
    memory.facts(user="bob").forget("sweet")
    set_retention(memory._skill, "any", 0, "rumour")
    assert tend(memory._skill).erased == 1


def test_later_erasures_are_repeated(memory, back_up, command, copy, rows_of, folder, postgres_url, tmp_path):
    def secrets_in(name):
        stored = json.dumps(rows_of(name))
        assert all(word in stored for word in ("/tmp/cache", "granite", "My bike is green"))
        return [word for word in SECRETS if word in stored]

    taught = record_secrets(memory)
    path = back_up("--no-check")["path"]
    assert secrets_in(memory.skill) == list(SECRETS)
    erase_secrets(memory, taught)
    listed = folder / f"{memory.skill}.erasures.jsonl"
    assert not [word for word in (*SECRETS, "bob", "fruit") if word in listed.read_text()]

    # From the database alone.
    elsewhere = listed.rename(tmp_path / "another machine's list")
    with pytest.warns(UserWarning, match="may come back"):
        command("restore", path, "--as", copy)
    assert secrets_in(copy) == [] and is_sound(Memory(copy))

    # From the list alone, which the erasures wrote themselves.
    drop_skill(postgres_url, memory.skill)
    command("restore", "--erasures", elsewhere)
    restored = Memory(memory.skill)
    restored.dream(graph=False)
    assert secrets_in(memory.skill) == [] and is_sound(restored)

    # The restored skill lists them again. Whoever came back after an erasure stays.
    assert command("backup", "--skill", memory.skill, "--erasures-only")["backups"][0]["erasures"] >= 9
    restored.facts(user="ulla").remember("I am back")
    back_up("--no-check")
    assert command("restore", "--replace", "--erasures", elsewhere)["restored"][0]["erasures"] == 0
    assert secrets_in(memory.skill) == ["ulla"]


def test_the_list_of_an_earlier_skill_has_no_say_and_a_damaged_one_is_refused(
    memory, back_up, command, folder, postgres_url
):
    memory.forget(user="ann")
    drop_skill(postgres_url, memory.skill)
    anew = Memory(memory.skill)
    anew.facts(user="ann").remember("I live in Oslo")
    back_up("--no-check")
    command("restore", "--replace")
    assert len(anew.facts(user="ann").list()) == 1

    listed = folder / f"{memory.skill}.erasures.jsonl"
    listed.write_text(listed.read_text() + '{"id": "E-')
    anew.forget(user="ann")
    with pytest.raises(InvalidInputError, match="line 2, is no erasure"):
        command("restore", "--replace")
    lines = listed.read_text().splitlines()
    listed.write_text("\r\n".join([lines[0], "", *lines[2:]]), encoding="utf-8-sig")
    drop_skill(postgres_url, memory.skill)
    command("restore")
    assert Memory(memory.skill).facts(user="ann").list() == []


def test_an_erasure_stands_though_its_list_cannot_be_written(memory, folder):
    fact = memory.facts().remember("The door code is blue")
    folder.write_text("A file is in the way.")
    with pytest.warns(UserWarning, match="FORGE_MEMORY_BACKUPS"):
        memory.facts().forget(fact.id)
    assert memory.facts().list() == []


def test_pitfalls_and_rules_come_back_without_what_was_erased_since(memory, back_up, command, copy, rows_of):
    stumble(memory)
    memory.teach("Look first.", ["git status"], category="chores")
    for name in ("tapir", "okapi"):
        error = {"command": "push", "ok": False, "output": f"Error: the store is closed, see /log/{name}"}
        memory.run({"os": "rocky"}).item(name).record([error])
    memory.dream(graph=False)
    command("restore", back_up()["path"], "--as", copy)
    assert rows_of(copy) == rows_of(memory.skill) and "okapi" in str(rows_of(copy)["lessons"])

    memory.forget(item="okapi")
    command("restore", "--skill", memory.skill, "--replace")
    assert "okapi" not in str(rows_of(memory.skill)) and is_sound(memory)
    packet = new_task(memory).recall()
    assert [each.steps for each in packet.requirements] == [["git status"], [NEEDED]]
    assert [each.way_out for each in packet.pitfalls] == [[WAY_OUT]]


@pytest.mark.parametrize("way", ["backup", "export"])
def test_options_and_an_attempts_packets_come_back(memory, back_up, command, copy, tmp_path, way):
    note, _ = book_rooms(memory)
    item = new_booking(memory)
    served = [item.recall().id, item.recall(only_new=True).id]
    item.record("ask Dana", False)
    memory.options(notes=False)
    if way == "backup":
        command("restore", back_up()["path"], "--as", copy)
    else:
        command("export", tmp_path / "all.jsonl", "--skill", memory.skill)
        command("import", tmp_path / "all.jsonl", "--skill", copy)
    with Memory(copy) as restored:
        assert [each.packets for each in restored.attempts(item="Dana")] == [served]
        assert (restored.options().notes, new_booking(restored).recall().notes) == (False, [])
        restored.dream(graph=False)
        assert restored.why(note).state == "withdrawn" and is_sound(restored)


def test_a_backup_of_an_older_format_is_migrated(small, back_up, command, postgres_url):
    downgrade_skill(postgres_url, small.skill, "0002")
    made = back_up()
    assert made["restored"] and archives.opened(Path(made["path"])).header["schema"] == "0002"
    assert upgrades.revision_of(postgres_url, small.skill) == "0002"
    Memory(small.skill).forget(item="mail")
    command("restore", "--replace")
    assert upgrades.revision_of(postgres_url, small.skill) == schema.revisions()[-1]
    assert [each.item for each in small.attempts()] == ["disk"] and is_sound(small)
    assert small.recall("Free the disk").lessons[0].procedure == ["rm -r /tmp/cache"]
    assert small.facts(user="ann").search("appointment")[0].id == "day"
    small.run().item("swap").record("swapon -a", passed=True)
    assert small.dream(graph=False).changes


def test_a_skills_own_credential_is_enough(small, command, postgres_url, monkeypatch):
    monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", skill_url(postgres_url, small.skill))
    (made,) = command("backup")["backups"]
    assert (made["skill"], made["restored"], made["rows"]["facts"]) == (small.skill, False, 1)
    small.forget(user="ann")
    small.teach("Check the quota.")
    command("restore", "--replace")
    assert [each.item for each in small.attempts()] == ["disk"] and small.recall("quota").lessons == []
    with pytest.raises(ForgeMemoryError, match="bootstrap credential"):
        command("restore", "--dry-run")
