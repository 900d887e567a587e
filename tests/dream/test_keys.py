"""Spellings of one operation have one key, and operations that differ do not."""

import random
import shlex

import pytest

from dream.text.names import names_of
from dream.traces.steps import core_of, spelling_of, steps_of
from tests.dream.world import action, call, item

# Each is a program with any subcommand, flags that may come in any order, and operands.
COMMANDS = [
    (["chmod"], [["-R"], ["-v"]], ["600", "/etc/ssh/host key"]),
    (["chmod"], [["-R"], ["-v"]], ["644", "/etc/ssh/host key"]),
    (["cp"], [["-a"], ["-f"]], ["a.conf", "b.conf"]),
    (["cp"], [["-a"], ["-f"]], ["b.conf", "a.conf"]),
    (["sed"], [["-i"], ["-E"]], ["s/^#?(Port) .*$/\\1 22/", "sshd_config"]),
    (["systemctl", "enable"], [["--now"], ["--quiet"]], ["auditd"]),
    (["dnf", "install"], [["-y"], ["--setopt=keepcache=0"]], ["aide"]),
    (["useradd"], [["-m"], ["-s", "/bin/sh"], ["-c", 'The "web" user']], ["web"]),
    (["git", "commit"], [["-a"], ["-m", "It's done; ship $5"]], []),
    (["storectl", "push"], [["--zone", "eu"], ["--force"], ["-t", "30"]], ["etc/é.conf"]),
]


def keys(*actions, key="exact", on=None):
    names = names_of(on) if on else frozenset()
    return [getattr(step, key) for step in steps_of(map(action, actions), names)]


def quoted(word, dice):
    escaped = "".join(f"\\{each}" if each in '"$\\`' else each for each in word)
    return dice.choice([shlex.quote(word), shlex.quote(word), f'"{escaped}"'])


def respelled(command, dice):
    (program, *subcommand), flags, operands = command
    flags = dice.sample(flags, len(flags))
    cut = dice.randint(0, len(flags))
    rest = [
        *subcommand,
        *(w for f in flags[:cut] for w in f),
        *operands,
        *(w for f in flags[cut:] for w in f),
    ]
    head = dice.choice(["", "sudo ", "sudo -n ", "env ", "timeout 60 "]) + dice.choice(["", "/usr/bin/"])
    line = dice.choice([" ", "  ", " \\\n  "]).join([head + program, *(quoted(word, dice) for word in rest)])
    return line + dice.choice(["", "", " 2>&1", " > /dev/null", " 2>&1 | tail -n 5"])


def as_actions(lines, dice):
    if dice.random() < 0.25:
        return lines
    script = dice.choice([" && ", "; ", "\n", "  # next\n"]).join(lines)
    for _ in range(dice.randint(0, 2)):
        script = f"{dice.choice(['bash -c', 'sudo sh -c', '/bin/bash -lc'])} {quoted(script, dice)}"
    return [dice.choice([script, call("bash", command=script)])]


@pytest.mark.parametrize("seed", range(10))
def test_keys_survive_any_spelling(seed):
    plain = [
        keys(shlex.join([*head, *(w for f in flags for w in f), *rest]))[0] for head, flags, rest in COMMANDS
    ]
    assert len(set(plain)) == len(COMMANDS)
    dice = random.Random(seed)
    for _ in range(60):
        chosen = dice.sample(range(len(COMMANDS)), dice.randint(1, 3))
        actions = as_actions([respelled(COMMANDS[at], dice) for at in chosen], dice)
        assert keys(*actions) == [plain[at] for at in chosen], actions


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("chmod  600 'a.key'  # private", 'chmod 600 "./a.key"'),
        ("a|b", "a | b"),
        ("rm -rf a", "rm -f -r a"),
        ("head -n5 f", "head -n 5 f"),
        ("tar -xzf a.tgz -C b", "tar -C b -z -x -f a.tgz"),
        ("tool --mode=fast", "tool --mode fast"),
        ("A=1 B=2 make", "env B=2 A=1 make"),
        (".venv/bin/pytest", "pytest"),
        ("python -m pytest -x a -q", "python -m pytest a -q -x"),
        ("grep -r --include=*.py x", "grep -r --include='*.py' x"),
        ("curl http://h/?a=1", "curl 'http://h/?a=1'"),
        ("rm $FILE", 'rm "$FILE"'),
        ("make", "bash -euo pipefail -c make 2>&1"),
        ("SELECT a FROM t WHERE b=1;", "select a\nfrom t where b = 1"),
        (call("book", a=1, b="x"), 'book({"b": "x", "a": 1})'),
    ],
)
def test_one_operation(one, other):
    assert keys(one) == keys(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("chmod 600 a.key", "chmod 644 a.key"),
        ("chmod +x f", "chmod -x f"),
        ("mv a b", "mv b a"),
        ("rm a b", "rm 'a b'"),
        ("rm *.log", "rm '*.log'"),
        ("rm -r ~/a", "rm -r '~/a'"),
        ("rm -f a", "rm -- -f a"),
        ("cp -r a b", "cp -R a b"),
        ("echo x > f", "echo x >> f"),
        ("echo x > f", "echo x '>' f"),
        ("make > f", "make 2> f"),
        ("sort < a > b", "sort < b > a"),
        ("sort a > b", "sort a | head > b"),
        ("echo '$HOME' > f", 'echo "$HOME" > f'),
        ("cat > f <<'E'\n$HOME\nE", "cat > f <<E\n$HOME\nE"),
        ("cat > f <<E\na\nE", "cat > f <<E\nb\nE"),
        ("serve", "serve &"),
        ("a || b", "b || a"),
        ("make", "CC=clang make"),
        ("createdb x", "sudo -u postgres createdb x"),
        ("bash -c 'createdb x'", "sudo -u postgres bash -c 'createdb x'"),
        ("python a.py", "python3 a.py"),
        ("python -v a.py", "python a.py -v"),
        ("python -m pytest -m slow", "python -m nose -m slow"),
        ("docker run -t web ls", "docker run web ls -t"),
        ("test core", "bin/test core"),
        ("sed -e s/a/b/ -e s/b/c/ f", "sed -e s/b/c/ -e s/a/b/ f"),
        ("sed -ie s/a/b/ f", "sed -i -e s/a/b/ f"),
        ("rsync --include=a --exclude=b x y", "rsync --exclude=b --include=a x y"),
        ("find . -name a -delete", "find . -delete -name a"),
        ("iptables -A IN ! -s a -d b", "iptables -A IN -s a ! -d b"),
        ("SELECT a FROM t WHERE b = 'X'", "SELECT a FROM t WHERE b = 'x'"),
        (call("book", seats=2), call("book", seats="2")),
        (call("move", source="a", to="b"), call("move", source="b", to="a")),
        (call("route", via=["a", "b"]), call("route", via=["b", "a"])),
    ],
)
def test_two_operations(one, other):
    assert keys(one) != keys(other)


@pytest.mark.parametrize("other", ["sudo deploy", "./deploy", "/opt/app/bin/deploy"])
def test_what_the_key_leaves_out_is_kept_as_a_spelling(other):
    plain, spelled = ([step] for step in steps_of(map(action, ["deploy", other])))
    assert plain[0].exact == spelled[0].exact
    assert spelling_of(plain) == "" != spelling_of(spelled)


def test_options_of_the_shell_are_no_part_of_an_approach():
    assert [step.text for step in core_of(steps_of([action("set -eu\nreindex")]))] == ["reindex"]


@pytest.mark.parametrize("key", ["exact", "shape"])
def test_the_title_changes_no_key_but_the_template(key):
    titles = ["Pages look old", "Restart nginx", "systemctl restart nginx"]
    assert len({keys("systemctl restart nginx", key=key, on=item("t", each))[0] for each in titles}) == 1


@pytest.mark.parametrize(
    ("step", "is_slot"),
    [
        ("systemctl restart {}", True),
        ("touch /etc/{}.conf", True),
        ('stop({{"name": "{}"}})', True),
        ("{} now", False),
        ("git {}", False),
        ("git stash {}", False),
        ("tool --{}", False),
        ('stop({{"{}": 1}})', False),
        ("{}()", False),
        ("SELECT {} FROM t", False),
    ],
)
def test_only_a_value_is_a_slot_in_the_template(step, is_slot):
    one, other = (keys(step.format(name), key="template", on=item(name)) for name in ("ant", "bee"))
    assert (one == other) is is_slot


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("echo 'a = 1' >> f", "echo 'a = 1' | sudo tee -a f", True),
        ("printf 'a = 1\\n' > f", "cat > f <<E\na = 1\nE", True),
        ("sed -i 's/8080/9090/' f", "sed -i 's|port 8080|port 9090|' f", True),
        ("echo 'a = 1' >> f", "echo 'a = 1' | tee f", False),
        ("echo '$A' > f", 'echo "$A" | tee f', False),
        ("cat < a > f", "cat < b > f", False),
        ("sed -i 's/8080/9090/' f", "sed -i 's/8080/9091/' f", False),
    ],
)
def test_edits_that_leave_the_same_have_one_effect(one, other, same):
    assert (keys(one, key="effect") == keys(other, key="effect")) is same
