"""An action is read into operations: where each begins and ends, and whether it only looks."""

import pytest

from dream.actions.reader import action_text, read
from dream.actions.shell import MOST_PIPES
from dream.model import CUT, PLACEHOLDER, Action
from dream.traces.steps import steps_of

HEREDOC = "cat > /etc/motd <<'EOF'\nhello\nrm -rf is only text here\nEOF"
LOOP = 'for f in a b; do\n  gzip "$f"\ndone'
PIPELINE = "grep x log \\\n  | sort > out"


def texts(script):
    return [each.text for each in read(script)]


def test_a_script_splits_into_whole_statements():
    script = f"# comment\nwhoami\n{HEREDOC}\n{LOOP}\n{PIPELINE}; sleep 1 &"
    assert texts(script) == ["whoami", HEREDOC, LOOP, PIPELINE, "sleep 1 &"]


@pytest.mark.parametrize(
    "links",
    [
        ["cd app", "pytest 2>&1 | tail -5"],
        ["make > log", "sort a | uniq > b", "echo é > c"],
        ["mkdir -p etc", HEREDOC],
        ["! grep -q x f", "[ -f f ]", "(cd a && make)"],
        ["make && make install || echo no"],
        [f"touch {PLACEHOLDER}", "echo 完了"],
    ],
)
def test_a_chain_splits_into_its_links(links):
    assert texts(" && ".join(links)) == links


def test_what_a_shell_is_given_to_run_keeps_the_text_that_ran():
    script = "sudo bash -c 'cd /srv && make install'"
    assert [(each.text, each.inner) for each in read(script)] == [
        (script, "cd /srv"),
        (script, "make install"),
    ]


@pytest.mark.parametrize("text", ["Search[Arthur's Magazine]", "if true; then", f"ls\nsed -i s/a {CUT}"])
def test_what_does_not_parse_stays_in_one_piece_and_counts_as_acting(text):
    (only,) = read(text)
    assert (only.text, only.read_only) == (text, False)


@pytest.mark.parametrize(
    "text",
    [
        "echo " + "$(echo " * 3000 + ")" * 3000,
        "(" * 3000 + "ls" + " )" * 3000,
        "ls" + " | cat" * (MOST_PIPES + 1),
        "tool(" + "[" * 50_000 + "]" * 50_000 + ")",
    ],
    ids=["substitutions", "subshells", "pipes", "a call"],
)
def test_deep_nesting_is_read_without_recursion(text):
    assert texts(text) == [text]


@pytest.mark.parametrize(
    ("step", "values"),
    [
        ("echo 'é' && chmod 600 \"/etc/ü.key\"", ["é", "600", "/etc/ü.key"]),
        ("A=1 tool --mode='fast' > out", ["1", "fast", "out"]),
        ("bash -c 'touch f'", ["f"]),
        ("git stash pop", []),
        ("find . -name x -exec gzip {} +", [".", "x", "{}", "+"]),
        ("ls | xargs gzip", []),
        ("""SELECT "age" FROM t WHERE a = "b" AND c = 'd' LIMIT 3""", ["b", "d", "3"]),
        ('book({"seats": 2, "to": ["Oslo"], "window": true})', ["2", "Oslo"]),
    ],
)
def test_values_are_found_where_they_stand(step, values):
    assert [step[value.start : value.end] for each in read(step) for value in each.values] == values


@pytest.mark.parametrize(
    "command",
    [
        "whoami",
        "sudo cat /etc/shadow | grep root 2>/dev/null",
        "cd /app && git diff 2>&1",
        "cd /app && grep -r x . 2>&1 | head",
        "sed -n 1,5p f",
        "find . -name '*.py' -exec grep -l x {} +",
        "git ls-files | xargs -n 1 wc -l",
        "systemctl --failed",
        "command -v python3",
        "set -euo pipefail",
        "python -m pytest -q",
        "python tests/runtests.py admin",
        "bin/test core",
        "npm run test",
        "uv run pytest",
        "python -c 'import x; print(x.y)'",
        "select name from singer",
    ],
)
def test_commands_that_only_read(command):
    assert all(each.read_only for each in read(command))


@pytest.mark.parametrize(
    "command",
    [
        "cat a > b",
        "sed -Ei s/a/b/ f",
        "echo $(rm x)",
        "cat <<EOF\n$(rm x)\nEOF",
        "ls | xargs rm",
        "find . -exec rm {} +",
        "find . -exec ls {} + -exec rm {} +",
        "cd /app",
        "cd status",
        "touch list",
        "export A=1",
        "A=1",
        "sysctl a.b=1",
        "hostname web",
        "some-unknown-tool --list",
        "pip install pytest",
        "python -c \"open('f', 'w').write('x')\"",
        "WITH old AS (SELECT 1) DELETE FROM t",
    ],
)
def test_commands_that_may_act(command):
    assert not read(command)[0].read_only


def test_tool_calls_read_the_same_whatever_the_order_of_their_arguments():
    assert action_text(Action(tool="book", args={"b": 1, "a": "é"})) == 'book({"a": "é", "b": 1})'
    assert action_text(Action(tool="bash", args={"command": "ls"})) == "ls"


@pytest.mark.parametrize(
    ("tool", "args", "said", "acts"),
    [
        ("get_user", None, None, False),
        ("get_or_create", None, None, True),
        ("listen", None, None, True),
        ("search_replace", None, None, True),
        ("book", None, True, False),
        ("editor", {"command": "view", "path": "a"}, None, False),
        ("db", {"query": "SELECT 1", "timeout": 5}, None, False),
        ("search_db", {"query": "DROP TABLE t"}, None, True),
        ("write_file", {"path": "a.sql", "content": "SELECT 1"}, None, True),
    ],
)
def test_a_tool_acts_unless_its_name_its_query_or_its_caller_says_otherwise(tool, args, said, acts):
    assert steps_of([Action(tool=tool, args=args, read_only=said)])[0].acts is acts
