import pytest

from dream.actions.shell import statements
from dream.adapt import swaps_between
from dream.model import CUT, Action, Item
from dream.steps import action_text, steps_of
from tests.dream.world import item

HEREDOC = "cat > /etc/motd <<'EOF'\nhello\nrm -rf is only text here\nEOF"
LOOP = 'for f in a b; do\n  gzip "$f"\ndone'
PIPELINE = "grep x log \\\n  | sort > out"


def test_a_script_splits_into_whole_statements():
    script = f"# comment\nwhoami\n{HEREDOC}\n{LOOP}\n{PIPELINE}; sleep 1 &"
    assert [each.text for each in statements(script)] == ["whoami", HEREDOC, LOOP, PIPELINE, "sleep 1 &"]


@pytest.mark.parametrize("text", ["Search[Arthur's Magazine]", "if true; then", f"ls\nsed -i s/a {CUT}"])
def test_what_does_not_parse_stays_in_one_piece_and_counts_as_acting(text):
    (only,) = statements(text)
    assert (only.text, only.read_only) == (text, False)


def test_deep_nesting_is_parsed_without_recursion():
    assert len(statements("echo " + "$(echo " * 3000 + ")" * 3000)) == 1


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("chmod  600 'a.key'  # private", 'chmod 600 "a.key"', True),
        ("a|b", "a | b", True),
        ("tar -c \\\n  x", "tar -c x", True),
        ("echo '$HOME' > f", 'echo "$HOME" > f', False),
        ("chmod 600 a.key", "chmod 644 a.key", False),
        ("echo x > f", "echo x >> f", False),
    ],
)
def test_layout_and_quotes_do_not_tell_steps_apart(one, other, same):
    first, second = steps_of([Action(command=one), Action(command=other)])
    assert (first.literal == second.literal) is same


@pytest.mark.parametrize(
    "command",
    [
        "whoami",
        "sudo cat /etc/shadow | grep root 2>/dev/null",
        "cd /app && git diff 2>&1",
        "sed -n 1,5p f",
        "find . -name '*.py' -exec grep -l x {} +",
        "systemctl --failed",
        "python -m pytest -q",
        "python -c 'import x; print(x.y)'",
    ],
)
def test_commands_that_only_read(command):
    assert statements(command)[0].read_only


@pytest.mark.parametrize(
    "command",
    [
        "cat a > b",
        "sed -Ei s/a/b/ f",
        "echo $(rm x)",
        "ls | xargs rm",
        "find . -exec rm {} +",
        "cd /app",
        "export A=1",
        "A=1",
        "sysctl a.b=1",
        "hostname web",
        "some-unknown-tool --list",
        "python -c \"open('f', 'w').write('x')\"",
    ],
)
def test_commands_that_may_act(command):
    assert not statements(command)[0].read_only


def test_tool_calls_read_the_same_whatever_the_order_of_their_arguments():
    assert action_text(Action(tool="book", args={"b": 1, "a": "é"})) == 'book({"a": "é", "b": 1})'
    assert action_text(Action(tool="bash", args={"command": "ls"})) == "ls"


@pytest.mark.parametrize(
    ("tool", "said", "acts"),
    [("get_user", None, False), ("get_or_create", None, True), ("listen", None, True), ("book", True, False)],
)
def test_a_tool_acts_unless_its_name_or_its_caller_says_otherwise(tool, said, acts):
    assert steps_of([Action(tool=tool, read_only=said)])[0].acts is acts


@pytest.mark.parametrize(
    ("source", "target", "step", "expected"),
    [
        (("rm_telnet", ""), ("rm_rsh", ""), "dnf remove telnet telnetd", "dnf remove rsh telnetd"),
        (("a", "Stop telnet now"), ("b", "Stop rsh-server now"), "stop telnet", "stop rsh-server"),
        (("set_net_ip", ""), ("set_vm_swap", ""), "sysctl net.ip=0; NET_IP=1", "sysctl vm.swap=0; VM_SWAP=1"),
        (("drop_foo", ""), ("drop_bar", ""), "tool --keep-foo foo", "tool --keep-foo bar"),
        (("log_open", ""), ("log_read", ""), "x open", "x open"),
        (("log_chown", ""), ("log_chmod", ""), 'A=chown\nB="chown chmod"', 'A=chmod\nB="chown chmod"'),
        (("a", "Delete the file old"), ("b", "Delete the file x; reboot"), "rm old", "rm old"),
        (
            ("a", "Delete the file old"),
            ("b", "Delete the file ../../etc"),
            "rm -r /srv/old",
            "rm -r /srv/etc",
        ),
    ],
)
def test_names_are_swapped_whole_and_never_into_syntax(source, target, step, expected):
    assert swaps_between(item(*source), item(*target)).apply(step) == expected


def test_values_come_from_descriptions_too():
    one, other = (
        Item(key=k, id=k, description=f"Write it to {p} today") for k, p in [("p", "/a/b"), ("q", "/x/y")]
    )
    assert swaps_between(one, other).apply("touch /a/b") == "touch /x/y"
