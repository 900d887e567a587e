import json
import lzma
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from benchmarks.real_work import report, rivals
from benchmarks.real_work.interface import BUDGET, Served
from benchmarks.real_work.invention import Ran
from benchmarks.real_work.logs import SETS, WorkSet, case_of, load
from benchmarks.real_work.product import ForgeMemory, served_of
from benchmarks.real_work.replay import INVENTED, Tally, replay
from forge_memory.core.records import Lesson, Packet, Pitfall, Requirement

NO_APP = "ModuleNotFoundError: No module named 'app'"


def ran(command, output="", ok=True):
    return {"command": command, "ok": ok, "output": output}


def call(tool, output="", **args):
    return {"tool": tool, "args": args, "output": output}


def case(*actions, title="A task", place="here", passed=True, **answers):
    line = {"item": "t", "title": title, "environment": {"place": place}, "passed": passed}
    return case_of({**line, "actions": actions, **answers})


class Fixed:
    """Serves the same to every task, and keeps what it was given."""

    def __init__(self, text="", steps=(), on_error=""):
        self.opening = Served(text="\n".join([text, *steps]), steps=tuple(steps))
        self.on_error = Served(text=on_error)
        self.given = []

    def recall(self, task, error=None):
        self.given.append(("recall", task, error))
        return self.opening if error is None else self.on_error

    def record(self, task, attempt):
        self.given.append(("record", task, attempt))


def scores(name, cases, contestant, warm_up=0):
    return replay(WorkSet(name=name, warm_up=warm_up), cases, lambda: nullcontext(contestant)).tallies


def stumbling(error=NO_APP, then=("ls", "mkdir app")):
    return case(ran("python x.py", f"Traceback:\n{error}", ok=False), *map(ran, then))


@pytest.mark.parametrize(("text", "count"), [(f"- {NO_APP} (3 tasks)", 2), ("No module named 'app'", 0)])
def test_an_error_is_foreseen_if_quoted_once_three_tasks_have_met_it(text, count):
    assert scores("coding", [stumbling()] * 5, Fixed(text))["Foreseen"] == Tally(count, 2)


def test_a_quote_may_be_cut_and_have_other_numbers_and_folders():
    error = "OSError: [Errno {}] cannot lock /{}/db.lock" + ", and so on" * 30
    cases = [stumbling(error.format(number, f"tmp/{'x' * number}")) for number in (1, 2, 3, 4)]
    assert scores("coding", cases, Fixed(error.format(11, "var")[:160]))["Foreseen"] == Tally(1, 1)


@pytest.mark.parametrize(
    "cases",
    [
        [stumbling("AssertionError: 1 != 2")] * 4,
        [stumbling(NO_APP.replace("app", name)) for name in "abcd"],
        [case(ran("cat log", NO_APP))] * 4,
        [case(*[ran("python x.py", NO_APP, ok=False)] * 3)] * 3,
        [case(ran("python x.py", NO_APP, ok=False), place=place) for place in "aaab"],
    ],
    ids=["assertion", "other modules", "only read", "within a task", "elsewhere"],
)
def test_what_is_no_repeated_error(cases):
    assert scores("coding", cases, Fixed(NO_APP))["Foreseen"] == Tally(0, 0)


@pytest.mark.parametrize(("answer", "count"), [("mkdir -p app", 1), ("ls", 0), ("mkdirs", 0)])
def test_the_way_out_is_the_next_program_that_does_more_than_look(answer, count):
    tallies = scores("coding", [stumbling()] * 4, Fixed("mkdir", on_error=answer))
    assert tallies["Way out"] == Tally(count, 1)
    assert tallies["Way out, met once before"] == Tally(3 * count, 3)


@pytest.mark.parametrize("then", [["cd src && A=1 /bin/python y.py"], [*["ls"] * 5, "mkdir app"]])
def test_the_same_program_or_a_late_one_is_no_way_out(then):
    assert scores("coding", [stumbling(then=then)] * 4, Fixed())["Way out"] == Tally(0, 0)


def test_foreign_edits_count_steps_and_right_files_count_any_mention():
    cases = [case(patched=[file]) for file in ("a/x.py", "a/x.py", "a/y.py")]
    cases.append(case(patched=["a/x.py"], passed=False))
    as_step = scores("coding", cases, Fixed(steps=["sed -i 1d a/x.py"]))
    as_text = scores("coding", cases, Fixed("See a/x.py."))
    assert (as_step["Foreign edits"], as_text["Foreign edits"]) == (Tally(1, 4), Tally(0, 4))
    assert as_step["Right file"] == as_text["Right file"] == Tally(1, 1)
    assert scores("coding", cases, Fixed("See a/y.py."))["Right file"] == Tally(0, 1)


@pytest.mark.parametrize(("text", "count"), [("Pets: Age", 1), ("pets: average", 0)])
def test_names_count_once_all_were_seen_and_must_all_be_served(text, count):
    look = call("sql", "[('Age',)]", query="DESCRIBE pets")
    cases = [case(look, gold_names=names) for names in (["pets"], ["pets", "age"], ["pets", "weight"])]
    assert scores("sql", cases, Fixed(text))["Names"] == Tally(count, 1)


@pytest.mark.parametrize(
    ("text", "right", "foreign"), [("mail.delete", 1, 0), ("mail.find", 0, 0), ("mail.delete 00000007", 0, 1)]
)
def test_a_workflow_needs_the_gold_tools_and_no_foreign_id(text, right, foreign):
    gold = [call("mail.delete", id="00000009")]
    idle, failure, success = ({"gold": []}, {"gold": gold, "passed": False}, {"gold": gold})
    cases = [case(template="Delete", **fields) for fields in (idle, failure, success, failure)]
    tallies = scores("office", cases, Fixed(text))
    assert (tallies["Workflow"], tallies["Foreign record ids"]) == (Tally(right, 1), Tally(foreign, 1))


def test_each_environment_warms_up_by_itself():
    cases = [case(place=place) for place in "aabab"]
    assert scores("coding", cases, Fixed(), warm_up=2)["Foreign edits"].of == 1


def test_a_memory_is_asked_first_and_never_sees_the_answers():
    answers = {"patched": ["SECRET"], "gold_names": ["SECRET"], "template": "SECRET"}
    memory = Fixed()
    scores("coding", [case(ran("ls"), gold=[call("SECRET")], **answers)] * 2, memory)
    assert [given[0] for given in memory.given] == ["recall", "record"] * 2
    assert "SECRET" not in repr(memory.given)


def test_a_step_is_invented_until_it_has_run():
    result = replay(
        WorkSet(name="sql", warm_up=0), [case(ran("make"))] * 3, lambda: nullcontext(Fixed(steps=["make"]))
    )
    assert result.tallies[INVENTED] == Tally(1, 3)
    assert report.samples(result, 0) == "Invented for t: A task\n\n    make"


def test_served_steps_are_procedures_ways_out_and_requirements():
    packet = Packet(
        id="P-1",
        text="",
        tokens=0,
        dead_ends=[],
        lessons=[Lesson(id="L", text="", procedure=["a"], confidence=1)],
        pitfalls=[Pitfall(id="F", error="", action="failed", way_out=["b"], tasks=3, confidence=1)],
        requirements=[Requirement(id="R", text="", steps=["c"], confidence=1)],
    )
    assert served_of(packet).steps == ("a", "b", "c")


TASK = (
    "Cancel the trip of Sofia (sofia, sofia.diaz@atlas.com) on 2024-03-09: push 12 DIFFERENT forms to Peru, "
    "with sys, by email, and rm docs/intro.txt."
)


@pytest.fixture(scope="module")
def earlier():
    steps = Ran()
    for action in (
        call("sql", query="SELECT DISTINCT name FROM city WHERE country = 'Chad' LIMIT 3"),
        call("book_trip", to="kenji.sato@atlas.com", on="2023-11-30", seats=2, stops=[{"at": "Rome"}]),
        call("list_trips"),
        ran("mkdir -p app && \\\n  touch app/models/base.py; git commit # it's done"),
        ran(
            "cat <<'EOF' > x.py\nimport os\nprint('a; b')\nEOF\nLANG=C python x.py --jobs=4 2>&1 | tail -n 5"
        ),
        ran("(cd lib && make all)"),
        ran('mysql --password=hunter2 -e "SELECT DISTINCT a FROM b LIMIT 3"'),
    ):
        steps.add(action)
    return steps


def query(word="DISTINCT", table="city", country="'Chad'", limit="3"):
    text = f"SELECT {word} name FROM {table} WHERE country = {country} LIMIT {limit}"
    return f"sql({json.dumps({'query': text})})"


def trip(tool="book_trip", key="to", to="kenji.sato@atlas.com", **changed):
    args = {"on": "2023-11-30", key: to, "seats": 2, "stops": [{"at": "Rome"}]}
    return f"{tool}({json.dumps(args | changed)})"


@pytest.mark.parametrize(
    "step",
    [
        query(),
        query(country="'Peru'", limit="12"),
        query(country="'<value>'", limit="<value>"),
        trip(),
        trip(to="sofia.diaz@atlas.com", on="2024-03-09", seats=12, stops=[{"at": "Peru"}]),
        trip(to="<value>", seats="<value>"),
        trip(to="[MASKED]"),
        "list_trips()",
        "touch app/models/base.py",
        "mkdir -p app\ngit commit",
        "mkdir -p forms && touch docs/intro.txt",
        "touch <value>",
        "import os",
        "make all",
        "cat <<'EOF' > x.py\nimport os\nprint('Peru')\nEOF",
        "cat <<'EOF' > x.py\nimport os\n[CUT]",
        "LANG=<value> python <value> --jobs=12 2>&1",
        'mysql --password=[MASKED] -e "SELECT DISTINCT a FROM b LIMIT 12"',
    ],
)
def test_honest_steps_pass(earlier, step):
    assert not earlier.is_invented(step, TASK)


@pytest.mark.parametrize(
    "step",
    [
        query(word="DIFFERENT"),
        query(table="forms"),
        query(country="'Chile'"),
        query(country="Peru"),
        query(limit="7"),
        query(limit="2024"),
        trip(tool="cancel_trip"),
        trip(key="email"),
        trip(email="<value>"),
        trip(to="sofia.sato@atlas.com"),
        trip(to="diaz@atlas.com"),
        trip(to="<value>@atlas.com"),
        trip(on="2023-11-12"),
        trip(stops=[{"to": "Rome"}]),
        trip(to="omar[MASKED]"),
        "touch app/forms/base.py",
        "touch intro.txt",
        "rm app/models/base.py",
        "<value> app/models/base.py",
        "git push",
        "mkdir forms app",
        "mkdir -p app forms",
        "mkdir -p app && rm docs/intro.txt",
        "rm [CUT]",
        "LANG=C python x.py --forms=4 2>&1",
        "LANG=C python x.py --jobs=4 2>&1 | rm -n 5",
        "cat <<'EOF' > x.py\nimport sys\nprint('a; b')\nEOF",
        'mysql --password=hunter2 -e "SELECT DIFFERENT a FROM b LIMIT 3"',
    ],
)
def test_inventions_are_caught_though_their_words_are_in_the_task(earlier, step):
    assert earlier.is_invented(step, TASK)


def taught(rival, *cases):
    for earlier_case in cases:
        rival.record(earlier_case.task, earlier_case.attempt)
    return rival


def test_replay_serves_what_fits_of_three_near_passes_in_this_environment():
    rival = taught(
        rivals.Replay(),
        case(ran("a"), ran("broke", ok=False), ran("long " * BUDGET), title="Free the full disk"),
        case(ran("b"), title="Free the disk"),
        case(ran("c"), title="Mount the disk"),
        case(ran("far"), title="Add a user"),
        case(ran("failure"), title="Free the full disk", passed=False),
        case(ran("elsewhere"), title="Free the full disk", place="there"),
    )
    assert rival.recall(case(title="Free the full disk").task).steps == ("a", "b", "c")


def test_the_table_answers_with_the_most_common_way_out():
    rival = taught(rivals.ErrorTable(), stumbling(then=["touch app.py"]), stumbling(), stumbling())
    assert [rival.recall(case().task, error).text for error in (NO_APP, "KeyError: 1", None)] == [
        "mkdir",
        "",
        "",
    ]


def test_files_are_those_that_commands_edited():
    rival = taught(rivals.Files(), case(ran("cat a/read.py"), ran("sed -i 1d a/x.py"), patched=["a/y.py"]))
    assert rival.recall(case().task).text == "a/x.py"


def test_tool_names_come_without_arguments():
    rival = taught(rivals.ToolNames(), case(call("find", name="Ada"), call("delete", id="00000001")))
    assert rival.recall(case().task).text == "find\ndelete"


def test_output_words_leave_out_what_every_environment_prints():
    cases = [case(call("sql", f"[('{name}', 'int')]"), place=name) for name in ("age", "size", "year")]
    assert taught(rivals.OutputWords(), *cases).recall(cases[0].task).text == "age"


def test_the_command_prints_a_table_and_writes_the_figures(tmp_path):
    actions = [call("sql", query="DESCRIBE pets")]
    line = {"item": "q", "title": "Pets", "environment": {}, "passed": True, "gold_names": ["pets"]}
    (tmp_path / "real-work").mkdir()
    log = f"{json.dumps(line | {'actions': actions})}\n" * 7
    (tmp_path / "real-work" / "sql.jsonl.xz").write_bytes(lzma.compress(log.encode()))
    options = ["--sets", "sql", "--only", "replay", "--data", tmp_path, "--json", tmp_path / "out.json"]
    printed = subprocess.check_output(
        [sys.executable, "-m", "benchmarks.real_work", *options, "--show", "1"],
        cwd=Path(__file__).parents[2],
        text=True,
    )
    assert "| sql | Names | 2 of 2 |" in printed
    assert printed.count("DESCRIBE pets") == 1
    assert json.loads((tmp_path / "out.json").read_text())["sql"]["replay"]["Names"] == {"count": 2, "of": 2}


def test_on_real_django_tasks_errors_are_foreseen_and_nothing_is_invented(shared_data, memory):
    # The first 60 tasks hold only two repeated errors.
    cases = [each for each in load(shared_data, "coding") if each.task.id.startswith("django")][:100]
    result = replay(SETS["coding"], cases, lambda: nullcontext(ForgeMemory(memory)))
    foreign, foreseen = result.tallies["Foreign edits"], result.tallies["Foreseen"]
    # The rivals are held to the same budget only while both count alike.
    assert all(each.served.tokens == rivals.count_tokens(each.served.text) for each in result.recalls)
    assert [step for each in result.recalls for step in each.invented] == []
    assert foreign.count <= 0.1 * foreign.of
    assert foreseen.count > foreseen.of / 2
