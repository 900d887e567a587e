"""What a read's output is shortened to, and when a note begins and ends."""

import random

import pytest

from dream.actions.reader import read
from dream.notes.answers import LONGEST, answer_of
from tests.dream.test_properties import but_for_ids, live_through
from tests.dream.world import World, call, failed, item, ok

LISTING = """total 12
drwxr-xr-x 4 ann ann 4096 Mar  3 09:00 .
drwxr-xr-x 9 ann ann 4096 Mar  3 09:00 ..
-rw-r--r-- 1 ann ann  120 Mar  3 09:00 Read me.txt
drwxr-xr-x 2 ann ann 4096 Mar  3 09:00 tests"""
MYSQL = """+-------+------+
| Field | Type |
+-------+------+
| id    | int  |
| title | text |
+-------+------+"""
PSQL = """           Table "public.book"
 Column |  Type   | Nullable
--------+---------+----------
 id     | integer | not null
 title  | text    |"""


@pytest.mark.parametrize(
    ("step", "output", "digest"),
    [
        ("DESCRIBE book", "[('id', b'int', 'NO'), ('title', b'text', 'YES')]", "id, title"),
        ("mysql -e 'DESCRIBE book'", MYSQL, "id, title"),
        (r"psql -c '\d book'", PSQL, "id, title"),
        ("sqlite3 a.db 'PRAGMA table_info(book)'", "0|id|INT|0||1\n1|title|TEXT|0||0", "id, title"),
        (
            "sqlite3 a.db .schema",
            "CREATE TABLE book (\n id INT,\n price DECIMAL(5, 2),\n PRIMARY KEY (id));",
            "book(id, price)",
        ),
        ("SELECT DISTINCT state FROM book", "[('lent',), ('lost',)]", "lent, lost"),
        ("list_boards()", '{"boards": [{"name": "Design"}, {"name": "Back end"}]}', "Design, Back end"),
        ("ls -la", LISTING, "Read me.txt, tests/"),
        ("ls", "\x1b[34msrc\x1b[0m  tests\nsetup.cfg", "src, tests, setup.cfg"),
        (
            "SELECT sql FROM sqlite_master",
            str([("CREATE TABLE a (id int, n text)",), ("CREATE TABLE b (k int)",)]),
            "a(id, n), b(k)",
        ),
        (
            "SHOW CREATE TABLE a",
            str([("a", "CREATE TABLE `a` (\n `id` int COMMENT 'x, y; z',\n `s` enum('a','b')\n)")]),
            "a(id, s)",
        ),
        ("sqlite3 a.db .schema", 'CREATE TABLE a (id, -- x, y\n "first name" text);', "a(id, first name)"),
        ("list_columns()", '[{"type": "int", "name": "id"}, {"type": "text", "name": "title"}]', "id, title"),
        ("list_boards()", r'["De\u0000sign", "O\ud800ps"]', "Design, Ops"),
        ("find . -name 'test_*.py'", "./tests/test_a.py", "./tests/test_a.py"),
        ("ls", "a\n[CUT]\nz", "a, z, …"),
        ("python3 --version", "Python 3.12.1\n", "Python 3.12.1"),
    ],
)
def test_an_output_is_shortened_to_what_stays_true(step, output, digest):
    assert answer_of(read(step)[-1], output) == digest


@pytest.mark.parametrize(
    ("step", "output"),
    [
        ("SELECT title FROM book", "[('Emma',), ('Ulysses',)]"),
        ('find_user({"name": "Ann"})', '["ann@example.org"]'),
        ('get_order({"shop": "north"})', '{"id": "00412233", "placed": "2026-01-04"}'),
        ('search_events({"query": "lunch"})', "No events found."),
        ('list_rooms({"free_on": "2026-01-04"})', '["Oak", "Elm"]'),
        ('get_ticket({"id": 7})', '{"status": "open", "tags": ["bug", "ui"]}'),
        ("ls -R", ".:\nsrc\n\n./src:\napp"),
        ("wc -l < list", "42"),
        ("cat app/views.py", "def index():\n    return 1"),
        ("cat LICENSE", "Permission is granted to all. " * 40),
        ("ls -la", LISTING.split("\n", 3)[-1]),
    ],
)
def test_data_code_and_long_or_cut_texts_are_no_note(step, output):
    assert answer_of(read(step)[-1], output) == ""


def test_a_long_list_says_how_much_is_left_out():
    digest = answer_of(read("ls")[0], "\n".join(f"module_{number}" for number in range(300)))
    assert len(digest) <= LONGEST and digest.startswith("module_0, ") and digest.endswith("… (300 in all)")


def describe(*columns):
    return call("sql", str([(each, "text") for each in columns]), query="DESCRIBE book")


def reads(world, *tasks, step=None, **options):
    for task in tasks:
        world.record(task, [step or describe("id", "title")], None, **options)


def answers(world):
    return [each.examples[0].answer for each in world.present("note")]


def test_it_takes_two_tasks_and_no_verdict(world):
    reads(world, "one", "one")
    assert answers(world) == []
    reads(world, "two")
    assert answers(world) == ["id, title"]


def test_a_private_task_neither_makes_nor_ends_one(world):
    reads(world, "one", item("mine", user="ann"))
    assert answers(world) == []
    reads(world, "two")
    reads(world, item("mine", user="ann"), step=describe("secret"))
    assert answers(world) == ["id, title"]


@pytest.mark.parametrize(
    ("later", "reason"),
    [
        (describe("id", "name"), "a later read disagreed"),
        (describe() | {"ok": False, "output": "no such table: book"}, "a later read disagreed"),
        (call("sql", query="ALTER TABLE book ADD isbn text"), "a step changed what it describes"),
    ],
)
def test_it_ends(world, later, reason):
    reads(world, "one", "two")
    (note,) = world.present("note")
    reads(world, "three", step=later)
    assert answers(world) == []
    assert (world.stored[note.id].state, world.stored[note.id].reason) == ("withdrawn", reason)


@pytest.mark.parametrize(
    "later",
    [
        call("sql", query="INSERT INTO book VALUES (1, 'Emma')"),
        call("sql", query="ALTER TABLE reader ADD age int"),
        call("sql", "Access denied", query="DROP TABLE book") | {"ok": False},
    ],
)
def test_a_write_that_leaves_its_subject_alone_ends_nothing(world, later):
    reads(world, "one", "two")
    reads(world, "three", step=later)
    assert answers(world) == ["id, title"]


def test_a_new_table_ends_the_list_of_tables_and_a_new_column_does_not(world):
    reads(world, "one", "two", step=call("sql", "[('book',), ('loan',)]", query="SHOW TABLES"))
    reads(world, "three", step=call("sql", query="ALTER TABLE book ADD isbn text"))
    assert answers(world) == ["book, loan"]
    reads(world, "four", step=call("sql", query="CREATE TABLE fine (id int)"))
    assert answers(world) == []


def test_a_new_file_ends_a_listing_and_an_edit_does_not(world):
    reads(world, "one", "two", step=ok("ls etc", "hosts\nweb.conf"))
    reads(world, "three", step="sed -i s/a/b/ etc/web.conf")
    assert answers(world) == ["hosts, web.conf"]
    reads(world, "four", step="touch etc/cron")
    assert answers(world) == []


@pytest.mark.parametrize(
    ("step", "write"),
    [
        (describe("id"), call("sql", query="alter table book add isbn text")),
        (describe("id"), call("sql", query="BEGIN; ALTER TABLE book ADD isbn text; COMMIT")),
        (describe("id"), call("sql", query="-- for the shop\nALTER TABLE ONLY public.book ADD isbn text")),
        (describe("id"), call("sql", query="DROP TABLE loan, book")),
        (describe("id"), "psql <<EOF\nALTER TABLE book ADD isbn text;\nEOF"),
        (call("sql", "CREATE TABLE a (id int)", query="SHOW CREATE TABLE a"), "DROP TABLE a"),
        (call("get_schema", "CREATE TABLE a (id int)"), "DROP TABLE a"),
        (call("projects.list", '["Oak", "Elm"]'), call("projects.create", name="Ash")),
        (call("list_directory", '["a", "b"]', path="src"), call("delete_file", path="src/a")),
        (call("list_directory", '["a", "b"]', path="src"), call("move_file", source="src/a", to="lib/a")),
        (ok("ls", "src\ntests"), "mkdir -p docs/api"),
        (ok("ls", "src\ntests"), "git mv src lib"),
        (ok("ls tests/*.py", "tests/test_a.py"), "touch tests/test_b.py"),
    ],
)
def test_a_write_ends_it_however_it_is_spelled(world, step, write):
    reads(world, "one", "two", step=step)
    assert len(answers(world)) == 1
    reads(world, "three", step=write)
    assert answers(world) == []


def test_a_quote_in_a_tools_name_stops_no_dream(world):
    reads(world, "one", "two", step=call('get"\\q', "Oak", action="GET"))
    assert answers(world) == ["Oak"]


def test_the_new_answer_takes_over_once_two_tasks_agree(world):
    reads(world, "one", "two")
    reads(world, "three", "four", step=describe("id", "name"))
    assert answers(world) == ["id, name"]


def test_an_answer_that_keeps_changing_is_no_note_when_it_repeats_by_chance(world):
    for number, state in enumerate(["idle", "busy", "down", "idle", "busy", "busy"]):
        reads(world, f"task{number}", step=call("get_state", state))
    assert answers(world) == []


def test_it_outlives_writes_where_each_task_starts_afresh(world):
    for task in ("one", "two", "three", "four"):
        world.record(task, [ok("ls", "src\ntests"), f"touch {task}.txt"], True)
    assert answers(world) == ["src, tests"]


def test_a_look_at_an_attempts_own_change_is_no_evidence(world):
    for task in ("one", "two"):
        world.record(task, ["echo on > mode", ok("cat mode", "switched on")], True)
    assert answers(world) == []


def history(seed):
    dice, scribe, runs = random.Random(seed), World(), []
    usual = [describe("id", "title"), ok("ls", "src\ntests"), ok("cat mode", "fast mode")]
    rare = [
        describe("id"),
        failed("cat mode", "No such file"),
        "touch new",
        call("sql", query="DROP TABLE book"),
    ]
    for run in range(dice.randint(2, 5)):
        env, events = {"os": dice.choice("12")}, []
        for _ in range(dice.randint(2, 8)):
            steps = dice.choices(usual + rare, [6] * len(usual) + [1] * len(rare), k=dice.randint(1, 3))
            id = f"T{dice.randint(100, 999)}"
            steps += [call("find_ticket", id, about="it"), call("close", ticket_id=id)] * dice.randint(0, 1)
            on = item(dice.choice("abcdef"), user="u" if dice.random() < 0.1 else None)
            attempt = scribe.record(on, steps, dice.random() < 0.7, run=f"run-{run}", env=env)
            events.append((attempt, attempt.passed))
        revised = dice.sample(list(scribe.recorded.values()), dice.randint(0, 2))
        runs.append(events + [(attempt, dice.choice([True, False, None])) for attempt in revised])
    return runs


def briefing(world):
    return {
        id: each for id, each in but_for_ids(world.present()).items() if each.kind == "workflow"
    }, world.present("note")


@pytest.mark.parametrize("seed", range(60))
def test_notes_and_workflows_depend_on_the_evidence_alone(seed):
    runs = history(seed)
    often = live_through(runs, dream_each_run=True)
    assert briefing(often) == briefing(live_through(runs, dream_each_run=False))
    often.read_again()
    assert often.dream() == []
    erased = runs[0][0][0].item
    often.erase(erased)
    others = [[event for event in events if event[0].item.key != erased.key] for events in runs]
    assert briefing(often) == briefing(live_through(others, dream_each_run=False))
