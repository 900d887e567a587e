"""Which step of an action failed, and with what error."""

import pytest

from dream.traces.signatures import error_in, is_own_mistake, quotes, signature
from dream.traces.steps import steps_of
from tests.dream.world import action, call, failed, ok

TRACEBACK = 'Traceback (most recent call last):\n  File "app.py", line 3\nRuntimeError: no profile chosen'
REFUSED = 'psql: error: connection to server at "db", port 5432 failed: Connection refused'


def went(given):
    names = {True: "ok", False: "failed", None: "unknown"}
    return " ".join("skipped" if step.skipped else names[step.ok] for step in steps_of([action(given)]))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("make && make install", "unknown unknown"),
        (ok("make && make install"), "ok ok"),
        (ok("make", "error: but the status is the program's own"), "ok"),
        (ok("pytest 2>&1 | tail -5", TRACEBACK), "failed"),
        (ok("cd app && pytest 2>&1 | tail -5", "== 1 failed, 3 passed in 0.1s =="), "ok failed"),
        (ok("pytest | tail", "ValueError: expected\n3 passed in 0.1s"), "ok"),
        (ok("migrate || true", TRACEBACK), "failed"),
        (ok("oldctl a || newctl a", "bash: oldctl: command not found"), "ok"),
        (ok("migrate; echo done", f"{TRACEBACK}\ndone"), "failed unknown"),
        (ok("migrate | tail && push", "migrate: error: locked"), "failed unknown"),
        (ok("migrate; echo 'Error: none'", "Error: none"), "ok ok"),
        (ok("cat app.log | tail", TRACEBACK), "ok"),
        (ok("cat app.log | tail", "bash: jq: command not found"), "ok"),
        (ok("cat a.json | jq . | head", "bash: line 1: jq: command not found"), "failed"),
        (ok("oldctl a\nls", "bash: oldctl: command not found\na\nb\nc\nd"), "failed unknown"),
        ({"command": "python app.py", "output": TRACEBACK}, "failed"),
    ],
)
def test_a_status_that_is_hidden_is_read_from_the_output(given, expected):
    assert went(given) == expected


@pytest.mark.parametrize(
    ("script", "output", "expected"),
    [
        ("touch a && oldctl a && push", "sh: 1: oldctl: not found", "ok failed skipped"),
        ("cd app && make", "bash: line 1: cd: app: No such file or directory", "failed skipped"),
        ("cd profile && python app.py", TRACEBACK, "ok failed"),
        ("cat > app.py <<E\nprofile = None\nE\npython app.py", TRACEBACK, "ok failed"),
        ("echo 1 > /etc/a && reload", "bash: /etc/a: Permission denied", "failed skipped"),
        ("migrate && echo done", TRACEBACK, "failed skipped"),
        ("pkg add ant && pkg add bee", "error: there is no package ant", "failed skipped"),
        ("sh -c 'oldctl a && push'", "sh: 1: oldctl: not found", "failed skipped"),
        ("build && deploy", "it went wrong", "unknown failed"),
    ],
)
def test_the_step_that_the_error_points_to_is_the_one_that_failed(script, output, expected):
    assert went(failed(script, output)) == expected


@pytest.mark.parametrize(
    ("output", "without_status", "with_ok"),
    [
        ("Error: user not found", "failed", "failed"),
        ("Error: ValueError('no seat')\n Please fix your mistakes.", "failed", "failed"),
        ("Error executing query: no such column", "failed", "failed"),
        ("<tool_use_error>Read it first.</tool_use_error>", "failed", "failed"),
        ('{\n  "error": "no seat"\n}', "failed", "failed"),
        ('{"ok": false, "reason": "no seat"}', "failed", "failed"),
        ("Board not valid. Please choose from: 'Design'.", "failed", "ok"),
        ("Missing task details.", "failed", "ok"),
        ('{"error": null, "seat": "4A"}', "ok", "ok"),
        ('[{"subject": "Invoice not found"}]', "ok", "ok"),
        ("Booked. Note: you must be early", "ok", "ok"),
        ("No errors.", "ok", "ok"),
        ("unknown", "ok", "ok"),
    ],
)
def test_a_tool_may_return_its_error_as_text(output, without_status, with_ok):
    given = call("book", output, note="you must be early")
    assert (went(given), went(given | {"ok": True})) == (without_status, with_ok)


@pytest.mark.parametrize(
    ("output", "error"),
    [
        (TRACEBACK, "RuntimeError: no profile chosen"),
        (f"{REFUSED}\n\tIs the server running?\n\tCheck the host.", REFUSED),
        (
            "a.c:1:2: error: no x.h\n  1 | #include\nmake: *** [Makefile:2: all] Error 1",
            "a.c:1:2: error: no x.h",
        ),
        ('npm ERR! Missing script: "ci"\nnpm ERR!\nnpm ERR! A complete log is in x', 'Missing script: "ci"'),
        ("ls: invalid option -- 'z'\nTry 'ls --help' for more information.", "ls: invalid option -- 'z'"),
        ("InputError: it was refused:\n`name` is needed", "InputError: it was refused: `name` is needed"),
        ("Exit code 1\nstore is closed", "store is closed"),
        ("one\nterraform override\nthree", ""),
    ],
)
def test_the_line_that_tells_the_error(output, error):
    assert error_in(output) == error


@pytest.mark.parametrize(
    ("error", "is_own"),
    [
        ("AssertionError: 1 != 2", True),
        ("NameError: name 'x' is not defined", True),
        ("=== 2 failed, 1 passed in 0.1s ===", True),
        ("Tests:       1 failed, 4 total", True),
        ("FAILED (failures=1)", True),
        (REFUSED, False),
        ("Failed to start web.service: Unit is masked.", False),
    ],
)
def test_a_failing_test_or_a_typo_is_the_tasks_own(error, is_own):
    assert is_own_mistake(error) is is_own


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("bash: line 3: jq: command not found", "sh: 1: jq: not found", True),
        ("error: /srv/a is locked by 412 (0x7f3a)", "error: /var/b/c is locked by 9 (0x11e0)", True),
        ("No module named 'yaml'", "No module named 'lxml'", False),
        ("cat: /a/x.conf: No such file or directory", "cat: /a/y.conf: No such file or directory", False),
        ("错误：数据库已锁定", "错误：磁盘已满", False),
    ],
)
def test_a_signature_leaves_out_paths_numbers_and_ids(one, other, same):
    assert (signature(one) == signature(other)) is same
    assert quotes(f"some output\n{other}", set(signature(one))) is same


def test_a_signature_leaves_out_the_tasks_names_but_not_the_values_that_are_allowed():
    own = frozenset({"front", "ant"})
    assert signature("ant: pick one of front, back", own) == ("pick", "one", "of", "front", "back")


@pytest.mark.parametrize(
    ("command", "error", "missing"),
    [
        ("sudo oldctl a", "sudo: oldctl: command not found", "oldctl"),
        ("/usr/bin/oldctl a", "bash: /usr/bin/oldctl: No such file or directory", "oldctl"),
        (".venv/bin/python a.py", "bash: .venv/bin/python: No such file or directory", ".venv/bin/python"),
        ("storectl open", "unknown command 'open'", "storectl open"),
        ("python -m pytest", "/usr/bin/python: No module named pytest", "python pytest"),
        ("ls --sort-by x", "ls: unrecognized option '--sort-by'", "ls --sort-by"),
        ("fd a", "fish: Unknown command: fd", "fd"),
        ("grep a b", "grep : The term 'grep' is not recognized as the name of a cmdlet", "grep"),
        ("ls a", "'ls' is not recognized as an internal or external command,", "ls"),
        ("cat a", "cat: a: No such file or directory", None),
        ("./build.sh", "./build.sh: line 2: cmake: command not found", None),
    ],
)
def test_what_an_error_says_is_not_there(command, error, missing):
    (step,) = steps_of([action(failed(command, error))])
    assert step.missing == missing
    assert missing in (None, *step.parts)
