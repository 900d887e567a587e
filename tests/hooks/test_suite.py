import subprocess
import sys

import pytest

from forge_memory import InvalidInputError
from forge_memory.hooks.suite import check_test_command, complaint, suite_run


@pytest.mark.parametrize(
    ("configured", "script", "succeeded", "output", "passed", "whole"),
    [
        ("pytest", "pytest", True, "", True, True),
        ("pytest", "cd app && CI=1 .venv/bin/python -m pytest -q --tb=short 2>&1", False, "", False, True),
        ("uv run pytest", "timeout 60 pytest -x", True, "", True, True),
        ("pytest", "pytest tests/test_a.py", True, "", True, False),
        ("pytest tests/", "pytest tests/test_a.py", True, "", True, False),
        ("pytest", "pytest 2>&1 | tail -5", True, "1 failed, 3 passed in 0.1s", False, True),
        ("pytest", "pytest | tail -5", True, "4 passed, 1 xfailed in 0.1s", True, True),
        ("pytest", "pytest | head -1", True, "test session starts", None, True),
        ("pytest", "pytest || true", True, "", None, True),
        ("pytest", "pytest; echo done", True, "", None, True),
        ("pytest", "pytest &", True, "", None, True),
        ("pytest", "pytest && git push", False, "4 passed\nfatal: no remote", True, True),
        ("npm test", "npm run test --silent", True, "", True, True),
        ("go test ./...", "go test ./... | cat", True, "ok  \tapp/a\t0.1s\nFAIL\tapp/b\t0.2s", False, True),
        ("cargo test", "cargo test | tail", True, "test result: ok. 3 passed; 0 failed", True, True),
        ("pytest", "pytest && git diff --stat", False, "1 failed, 2 passed in 0.1s", False, True),
        ("pytest", "pytest && grep -r TODO .", False, "3 passed in 0.1s", True, True),
        ("pytest", "pytest && grep -r TODO .", False, "Segmentation fault", None, True),
        ("npm test", "npm test", True, "Tests: 1 failed, 2 passed, 3 total", False, True),
        ("pytest", "pytest -s", True, "parsed with 2 errors\n3 passed in 0.1s", None, True),
        ("pytest", "pytest >/dev/null; echo OK", True, "OK", None, True),
        ("pytest", "pytest >/dev/null && echo bad || echo '3 passed'", True, "3 passed", None, True),
        ("pytest", "pytest | grep -E 'passed|failed'", True, "=== 3 passed in 0.1s ===", True, True),
        ("pytest", "pytest | grep -oE '[0-9]+ passed'", True, "3 passed", None, True),
        ("pytest", "pytest | tail -3", True, "!!!! KeyboardInterrupt !!!!\n3 passed in 9s", False, True),
        ("python -m unittest", "python -m unittest 2>&1 | tail -1", True, "OK (skipped=1)", True, True),
        ("npm test", "npm test | grep passing", True, "  3 passing (2ms)", None, True),
        ("npm test", "npm test | grep Tests", True, "Tests:  1 skipped, 3 passed, 4 total", True, True),
        ("go test ./...", "go test ./... | head -1", True, "ok  \tapp/a\t0.1s", None, True),
        ("go test ./...", "go test ./... && echo done", False, "ok  \tapp/a\t0.1s\nKilled", None, True),
        ("cargo test", "cargo test | tail", True, "ok. 3 passed\nerror: 1 target failed:", False, True),
        ("make test", "make test | tail", True, "3 passed\nmake: *** [test] Error 139", False, True),
    ],
)
def test_how_the_tests_went(configured, script, succeeded, output, passed, whole):
    run = suite_run(script, configured, succeeded=succeeded, output=output)
    assert (run.passed, not run.selection) == (passed, whole)


@pytest.mark.parametrize(
    ("configured", "script"),
    [
        ("pytest", "pip install pytest"),
        ("pytest", "echo pytest; git commit -m 'pytest'"),
        ("pytest", "pytest --collect-only"),
        ("npm test", "npm install"),
        ("go test ./...", "go build ./..."),
        ("make test-unit", "make build"),
        ("python run_tests.py", "python app.py"),
    ],
)
def test_what_does_not_run_the_tests(configured, script):
    assert suite_run(script, configured, succeeded=True, output="3 passed") is None


def test_the_complaint_of_a_real_run_names_the_test_and_is_the_same_each_time(tmp_path):
    (tmp_path / "test_vat.py").write_text("def test_rate():\n    assert 0.19 == 0.2\n")
    output = subprocess.run(
        [sys.executable, "-m", "pytest"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
    ).stdout
    assert suite_run("pytest | cat", "pytest", succeeded=True, output=output).passed is False
    assert (
        complaint(f"Exit code 1\n{output}")
        == "FAILED test_vat.py::test_rate - assert 0.19 == 0.2 test_vat.py:2: AssertionError"
    )


def test_the_configured_command_is_a_single_one():
    with pytest.raises(InvalidInputError, match="one command"):
        check_test_command("make && make test")
