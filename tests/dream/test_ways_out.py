"""What got an attempt past its first error."""

import pytest

from dream.traces.steps import LONG_EXPLORATION, trace
from dream.traces.ways_out import way_out
from tests.dream.world import call, failed, ok

NO_PYTEST = failed("pytest tests/test_a.py", "bash: pytest: command not found")
NO_YAML = failed(
    "python app.py", "Traceback (most recent call last):\nModuleNotFoundError: No module named 'yaml'"
)
CLOSED = failed("storectl push", "error: store is closed")
BAD_LOCALE = failed("python report.py", "UnicodeEncodeError: 'ascii' codec can't encode character")
LOOKS = [ok(f"grep -n x{n} app.py") for n in range(LONG_EXPLORATION)]


def way(world, *actions):
    found = trace(world.record("t", actions, None))
    at = next(at for at, step in enumerate(found.steps) if step.failed)
    return [step.text for step in way_out(found, at).steps]


@pytest.mark.parametrize(
    "runner",
    [
        ok("bin/test core"),
        ok("python -m pytest tests/test_a.py"),
        ok("python3 -m unittest discover"),
        ok("./tests/runtests.py core"),
        ok(".venv/bin/pytest tests/test_a.py"),
        failed("python -m pytest tests/test_a.py", "1 failed in 0.1s"),
    ],
    ids=lambda each: each["command"],
)
def test_another_way_to_run_the_tests(world, runner):
    looks = [ok("cat tests/test_a.py"), failed("which pytest"), ok("ls bin"), ok("wc -l tests/test_a.py")]
    assert way(world, NO_PYTEST, *looks, runner) == [runner["command"]]


@pytest.mark.parametrize(
    ("command", "error", "instead"),
    [
        ("python a.py", "python: command not found", "python3 /srv/a.py"),
        ("pip install lxml", "pip: command not found", "python3 -m pip install lxml"),
        ("apt-get install -y jq", "bash: apt-get: command not found", "apk add jq"),
        ("docker-compose up -d", "docker-compose: command not found", "docker compose up -d"),
        ("rg todo src", "bash: rg: command not found", "grep -rn todo src"),
        ("deploy", "bash: deploy: command not found", "./deploy"),
        ("service web restart", "service: command not found", "systemctl restart web"),
        ("systemctl restart web", "Failed to restart web: Access denied", "sudo systemctl restart web"),
        ("cat /etc/shadow", "cat: /etc/shadow: Permission denied", "sudo cat /etc/shadow"),
        ("echo 1 > /etc/a", "bash: /etc/a: Permission denied", "echo 1 | sudo tee /etc/a"),
        ("git push", "fatal: The current branch has no upstream branch.", "git push -u origin fix"),
        ("npm install", "npm ERR! unable to resolve dependency tree", "npm install --legacy-peer-deps"),
        ("deploy -e prod", "error: unknown environment", "deploy -e production"),
        ("storectl open", "unknown command 'open'", "storectl unlock"),
        ("pytest -q", "RuntimeError: no profile chosen", "APP_PROFILE=ci pytest -q"),
    ],
)
def test_another_spelling_or_program(world, command, error, instead):
    assert way(world, failed(command, error), ok("pwd"), ok(instead)) == [instead]


@pytest.mark.parametrize(
    "later",
    [
        [ok("cat tests/test_a.py")],
        [ok("sed -i s/a/b/ tests/test_a.py")],
        [ok("rm tests/test_a.py")],
        [ok("git add tests/test_a.py")],
        [ok("pip install pytest")],
        [ok("python --version")],
        [failed("python -m pytest tests/test_a.py", "python: No module named pytest")],
    ],
    ids=lambda each: each[0]["command"],
)
def test_a_look_a_chore_or_another_failure_is_no_way_out(world, later):
    assert way(world, NO_PYTEST, *later) == []


@pytest.mark.parametrize("before", [[], LOOKS], ids=["short", "long"])
def test_a_missing_module_is_installed(world, before):
    steps = [ok("cat setup.py"), ok("pip install pyyaml"), ok("python app.py")]
    assert way(world, *before, NO_YAML, *steps) == ["pip install pyyaml", "python app.py"]


def test_what_was_missing_is_installed_and_then_used_for_something_else(world):
    assert way(world, NO_YAML, ok("conda install yaml"), ok("python other.py")) == ["conda install yaml"]


def test_a_missing_program_is_installed(world):
    no_jq = failed("jq .a x.json", "bash: jq: command not found")
    assert way(world, no_jq, ok("sudo apt install jq"), ok("jq .b x.json")) == [
        "sudo apt install jq",
        "jq .b x.json",
    ]


def test_what_did_not_help_is_left_out(world):
    steps = [ok("sync"), CLOSED, ok("storectl status"), ok("storectl open"), ok("storectl push")]
    assert way(world, CLOSED, *steps) == ["storectl open", "storectl push"]


def test_a_retry_with_nothing_changed_teaches_nothing(world):
    assert way(world, CLOSED, ok("cat store.log"), ok("storectl push")) == []


def test_going_on_to_other_work_is_no_way_out(world):
    assert way(world, failed("render intro.md", "error: out of memory"), ok("render outro.md")) == []


def test_in_a_long_search_the_tasks_own_edits_and_scripts_are_no_way_out(world):
    own = [ok("cat > fix.py <<E\nx\nE"), ok("python fix.py"), ok("git checkout app.py"), ok("rm notes")]
    assert way(world, *LOOKS, BAD_LOCALE, *own, ok("python report.py")) == []
    assert way(world, *LOOKS, BAD_LOCALE, *own, ok("export LANG=C.UTF-8"), ok("python report.py")) == [
        "export LANG=C.UTF-8",
        "python report.py",
    ]


def test_a_call_fails_until_another_is_made(world):
    steps = [call("get_cart", "[]"), call("log_in", "Welcome", user="shop"), call("pay", "Paid", cart="a")]
    assert way(world, call("pay", "Error: no session", cart="a"), *steps) == [
        'log_in({"user": "shop"})',
        'pay({"cart": "a"})',
    ]


def test_a_look_is_the_way_out_where_the_tool_asks_for_it(world):
    refused = call("Edit", "Error: File has not been read yet. Read it first.", file_path="a")
    steps = [call("Read", "text", file_path="a"), call("Edit", "Done", file_path="a")]
    assert way(world, refused, *steps) == ['Read({"file_path": "a"})', 'Edit({"file_path": "a"})']


def test_a_call_is_put_right_by_what_a_look_showed(world):
    looks = [call("list_users", "ann"), call("list_boards", "Design, Backlog")]
    assert way(
        world, call("add", "Board not valid.", board="Todo"), *looks, call("add", "7", board="Backlog")
    ) == [
        "list_boards()",
        'add({"board": "Backlog"})',
    ]


def test_another_call_on_the_same_record_is_no_way_out(world):
    refused = call("refund_order", "Error: the order is too old", order="A17")
    assert (
        way(world, refused, call("get_order", "{}", order="A17"), call("add_note", "ok", order="A17")) == []
    )


def test_each_way_of_saying_that_a_program_is_gone_is_one_pitfall_and_each_program_another(world):
    for program in ("oldctl", "jq"):
        world.record("a", [failed(f"{program} x", f"bash: {program}: command not found")], None)
        world.record(
            "b", [failed(f"sudo /bin/{program} x", f"sudo: /bin/{program}: command not found")], None
        )
        world.record(
            "c", [failed(f"/bin/{program} x", f"sh: /bin/{program}: No such file or directory")], None
        )
    assert [len(each.sources) for each in world.present()] == [3, 3]


def test_a_step_of_many_lines_is_told_in_one(world):
    for name in "ab":
        world.record(name, [failed('python -c "\nimport app\n"', "RuntimeError: no profile chosen")], None)
    assert world.present()[0].examples[0].action == 'python -c "<value>"'


def test_what_was_done_while_trouble_passed_by_itself_is_no_way_out(world):
    assert way(world, failed("fetch a", "429 Too Many Requests"), ok("notify team"), ok("fetch a")) == []
