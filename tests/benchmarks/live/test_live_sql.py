import json
import lzma

import pytest

from benchmarks.live.__main__ import main
from benchmarks.live.arms import Written
from benchmarks.live.sql import questions
from benchmarks.live.sql.judge import Database
from benchmarks.live.sql.part import SqlPart, query_in

SCRIPT = """
CREATE TABLE pets (name TEXT, age INT);
INSERT INTO pets VALUES ('Rex', 3), ('Tom', 1), ('Ada', 3);
"""
PETS = Database(SCRIPT)


def sql(query, output="[]", ok=True):
    return {"tool": "sql", "args": {"query": query}, "ok": ok, "output": output}


DESCRIBE = sql("DESCRIBE pets", "[('name', b'text', 'YES'), ('age', b'int', 'YES')]")


def line(number, *actions, database="zoo", **fields):
    gold = f"SELECT age + {number} FROM pets"
    return {
        "item": f"sql-{number}",
        "title": f"How old is each pet in {number} years?",
        "environment": {"database": database},
        "actions": list(actions) or [DESCRIBE, sql(gold)],
        "passed": True,
        "gold": gold,
        **fields,
    }


def split(lines):
    return questions.split(lines, {"zoo": PETS, "farm": PETS})


def ids(records):
    return [int(each.task.id.removeprefix("sql-")) for each in records]


def briefing(model, arm, lines):
    part = SqlPart(model, split(lines))
    return part.arms[arm](part.past(), part.tasks)


@pytest.mark.parametrize(
    ("query", "gold", "right"),
    [
        ("SELECT age, name FROM pets ORDER BY name", "SELECT name, age FROM pets", True),
        ("SELECT 7.0 / 3 + 1e-9", "SELECT avg(age) FROM pets", True),
        ("SELECT name FROM pets", "SELECT name FROM pets ORDER BY name", False),
        ("SELECT DISTINCT age FROM pets", "SELECT age FROM pets", False),
        ("SELECT name, age FROM pets", "SELECT name FROM pets", False),
        ("SELECT name FROM pets", "SELECT name FROM pets LIMIT 2", False),
        ("VALUES (1, 'b'), (2, 'a')", "VALUES (1, 'a'), (2, 'b')", False),
        ("SELECT age, age FROM pets", "SELECT age, name FROM pets", False),
        ("SELECT title FROM pets", "SELECT name FROM pets", False),
        ("", "SELECT name FROM pets", False),
    ],
)
def test_a_query_is_right_if_it_returns_the_golds_rows(query, gold, right):
    assert (PETS.fault(query, gold) is None) == right


def test_a_query_can_change_nothing(tmp_path):
    for query in ("DELETE FROM pets", "DROP TABLE pets", f"ATTACH '{tmp_path}/new.db' AS new"):
        assert "not authorized" in PETS.fault(query, "SELECT 1")
    assert PETS.fault("SELECT count(*) FROM pets", "SELECT 3") is None
    assert list(tmp_path.iterdir()) == []


def test_a_query_that_outlasts_its_time_is_wrong():
    counting = "WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 9999) SELECT max(i) FROM n"
    assert PETS.fault(counting, "SELECT 9999") is None
    assert "interrupted" in Database(SCRIPT, seconds=0).fault(counting, "SELECT 9999")


@pytest.mark.parametrize(
    "reply",
    [
        "SELECT 1",
        "`SELECT 1`",
        "SQL: SELECT 1",
        "Here it is:\n```sql\nSELECT 1\n```\nIt selects.",
        "```sql\nSELECT 1",
        "SELECT 1\n\nThis selects one.",
    ],
)
def test_a_query_is_found_however_it_is_wrapped(reply):
    assert query_in(reply) == "SELECT 1"


def test_the_last_questions_of_each_database_are_scored_if_their_gold_has_rows():
    lines = [line(number, database="zoo" if number < 10 else "farm") for number in range(15)]
    found = split([*lines, line(15, gold="SELECT 1 WHERE 0"), line(16, gold="SELECT CURDATE()")])
    assert ids(found.scored) == [13, 14, 6, 7, 8, 9]
    assert ids(found.past) == [0, 1, 2, 3, 4, 5, 10, 11, 12, 15, 16]


def test_no_memory_holds_a_twin_of_a_scored_question():
    twins = [line(0, title="how old is each pet in 4 years"), line(1, gold="select  age+3 from `pets`;")]
    found = split([*twins, line(2), line(3), line(4)])
    assert (ids(found.scored), ids(found.past)) == ([3, 4], [2])


def test_of_the_real_questions_a_hundred_are_scored_and_none_is_in_memory(shared_data):
    found = questions.load(shared_data)
    assert (len(found.scored), len(found.past)) == (100, 193)
    assert {each.task.title for each in found.scored}.isdisjoint(each.task.title for each in found.past)


def test_replay_serves_the_last_queries_of_passes_in_the_same_database(model):
    lines = [line(0, sql("SELECT wrong"), sql("SELECT right")), line(1, passed=False), line(2)]
    elsewhere = line(3, database="farm", gold="SELECT 1 WHERE 0")
    assert briefing(model, "replay", [elsewhere, *lines]).packets == [
        "Similar questions, answered correctly:\nQuestion: How old is each pet in 0 years?\nSQL: SELECT right"
    ]


def test_schema_serves_the_tables_that_were_listed_described_or_queried(model):
    actions = [
        sql("SHOW TABLES", "[('pets',), ('toys',), ('vets',)]"),
        DESCRIBE,
        sql("SELECT wrong FROM toys", ok=False),
        sql("SELECT table_name FROM information_schema.tables"),
        sql("SELECT v.phone AS number FROM vets v WHERE city = 'Old Town'"),
    ]
    served = briefing(model, "schema", [line(0, *actions, passed=False), line(1)])
    assert served.packets == ["Tables:\npets(name, age)\ntoys\nvets(phone, city)"]


def test_lessons_are_written_once_from_the_nearest_attempt_without_sight_of_the_task(model, endpoint):
    endpoint.reply = lambda *_: "Use pets.age."
    others = [line(0, title="Name the vets"), line(1, title="Count the toys")]
    served = briefing(model, "written", [line(2, passed=False), *others, line(3), line(4)])
    assert served.packets == ["Lessons from a similar task:\nUse pets.age."] * 2
    assert [request["messages"][1]["content"] for request in endpoint.requests] == [
        "Task: How old is each pet in 2 years?\n"
        "DESCRIBE pets -> name, age\nSELECT age + 2 FROM pets -> []\nIt failed."
    ]


@pytest.fixture
def command(endpoint, tmp_path):
    """The arguments for a run on ten questions, of which four are scored."""
    folder = tmp_path / "real-work"
    folder.mkdir()
    lines = "\n".join(json.dumps(line(number)) for number in range(10))
    (folder / "sql.jsonl.xz").write_bytes(lzma.compress(lines.encode()))
    (folder / "sql-databases.json.xz").write_bytes(lzma.compress(json.dumps({"zoo": SCRIPT}).encode()))
    return ["--url", endpoint.url, "--model", "small", "--parts", "sql", "--data", str(tmp_path)]


def reader(system, prompt):
    """Right only if the prompt names the column."""
    if system == Written.SYSTEM:
        return "Be careful."
    return f"SELECT {'age' if 'age' in prompt else 'years'} + {prompt.split()[-2]} FROM pets"


@pytest.mark.usefixtures("skill")
def test_one_command_scores_every_arm_and_a_second_run_asks_nothing(command, endpoint, tmp_path, capsys):
    endpoint.reply = reader
    command += ["--cache", f"{tmp_path}/answers", "--json", f"{tmp_path}/figures", "--wrong", "none"]
    main(command)
    printed, asked = capsys.readouterr().out, len(endpoint.requests)
    figures = json.loads((tmp_path / "figures").read_text())["parts"]["sql"]
    passes = {name: arm["passes"] for name, arm in figures["arms"].items()}
    assert passes == {"none": 0, "replay": 4, "schema": 4, "written": 0, "forge-memory": 4}
    assert "| none | +100.0 (+16.8 to +100.0) | 4, 0 |" in printed
    assert printed.count("Verdict: The query failed: no such column: years") == 4
    main(command)
    assert (capsys.readouterr().out, len(endpoint.requests)) == (printed, asked)


@pytest.mark.parametrize(
    ("more", "message"), [(["--data", "nowhere"], "Point --data at"), (["--cache", "."], "Is a directory")]
)
def test_what_is_wrong_is_said_before_the_model_is_asked(command, endpoint, more, message):
    with pytest.raises(SystemExit, match=message):
        main([*command, *more])
    assert endpoint.requests == []
