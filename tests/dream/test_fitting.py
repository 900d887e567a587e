"""Nothing served is invented: a part ran before, is this task's value in a slot, or is a placeholder."""

import json

import pytest

from dream.fitting.slots import fitted
from dream.lessons.examples import examples_on
from dream.lessons.procedures import is_summary
from dream.text.words import is_unspaced, search_set
from tests.dream.world import World, call, examples, failed, item, ok

UUID = "0a1b2c3d-0000-4000-8000-0123456789ab"


def served(target, *passes):
    """The first pass's steps for the target. All the passes are one lesson."""
    world = World()
    for on, *actions in passes:
        world.record(on, actions, True)
    (lesson,) = world.present("procedure")
    source = passes[0][0]
    (example,) = examples_on(lesson, source.key)
    others = tuple("\n".join(each.procedure) for each in examples(lesson) if each.item != source.key)
    return "\n".join(fitted(example, source, target, others, len(passes)).example.procedure)


def between_titles(theirs, ours, *actions):
    return served(item("T-2", ours), (item("T-1", theirs), *actions))


@pytest.mark.parametrize(
    ("source", "target", "step", "expected"),
    [
        ("rm_telnet", "rm_rsh", "dnf remove telnet telnetd", "dnf remove rsh telnetd"),
        ("set_net_ip", "set_vm_swap", "sysctl net.ip=0; NET_IP=1", "sysctl vm.swap=0; VM_SWAP=1"),
        ("drop_foo", "drop_bar", "rm --keep-foo foo", "rm --keep-foo bar"),
        ("log_open", "log_read", "x open", "x open"),
        ("log_chown", "log_chmod", 'A=chown\nB="chown chmod"', 'A=chmod\nB="chown chmod"'),
        ("mount_tmp", "mount_data", "mount /tmp; touch /var/tmp/a", "mount /data; touch /var/tmp/a"),
        ("cancel-booking", "cancel-trip", "python cancel_booking.py", "python cancel_booking.py"),
        ("fix-ant", "fix-bee", "echo 1 > ant.py; python ant.py", "echo 1 > bee.py; python bee.py"),
        ("own_passwd", "own_group", "chown 0 /etc/passwd", "chown 0 /etc/group"),
        ("task-1", "task-2", "sysctl a.b=1", "sysctl a.b=1"),
    ],
)
def test_names_from_ids_are_swapped_whole(source, target, step, expected):
    assert served(item(target), (item(source), step)) == expected


@pytest.mark.parametrize(
    ("theirs", "ours", "step", "expected"),
    [
        ("Stop telnet now", "Stop rsh-server now", "systemctl stop telnet", "systemctl stop rsh-server"),
        ("Tune nginx", "Tune redis", "chown nginx /etc/nginx/a", "chown redis /etc/redis/a"),
        ("Allow 3 tries", "Allow 5 tries", "tries=3; retry 3; apply", "tries=5; retry 3; apply"),
        ("Drop user ann", "Drop user bob", "psql -c \"DELETE FROM u WHERE n = 'ann'\"", None),
        ("Fly to Oslo", "Fly to Rome", 'book({"to": "Oslo"})', 'book({"to": "Rome"})'),
        ("重启 nginx 服务", "重启 redis 服务", "systemctl restart nginx", "systemctl restart redis"),
    ],
)
def test_a_value_from_the_title_is_a_slot(theirs, ours, step, expected):
    assert between_titles(theirs, ours, step) == (expected or step.replace("ann", "bob"))


@pytest.mark.parametrize(
    ("theirs", "ours", "step"),
    [
        ("Count distinct names", "Count different names", "SELECT DISTINCT name FROM t"),
        ("Show the age", "Show the height", "SELECT age FROM t"),
        ("Show the age", "Show the height", 'SELECT "age" FROM t'),
        ("Show the age", "Show the height", "psql -c 'SELECT age FROM t'"),
        ("Cancel a booking", "Cancel a trip", "cancel_booking()"),
        ("Change the seat", "Change the meal", 'change({"seat": true})'),
        ("Change the seat", "Change the meal", "curl -d '{\"seat\": true}' host"),
        ("Please gzip logs", "Please shred logs", "gzip a.log"),
        ("Please gzip logs", "Please shred logs", "ls | xargs gzip"),
        ("Please gzip logs", "Please shred logs", "find . -exec gzip {} +"),
        ("Please gzip logs", "Please shred logs", "ssh web 'cd logs && gzip a'"),
        ("Now pop the stash", "Now clear the stash", "git stash pop"),
        ("Now push it", "Now wipe it", "storectl push"),
        ("The models are slow", "The admins are slow", "touch app/models/base.py"),
        ("Delete the file old", "Delete the file x; reboot", "rm old"),
        ("Delete the file old", "Delete the file ../../etc", "rm -r /srv/old"),
    ],
)
def test_a_word_of_the_title_goes_nowhere_else(theirs, ours, step):
    assert between_titles(theirs, ours, step) == step


def test_values_come_from_descriptions_too():
    one, other = (item(k, description=f"Write it to {p} today") for k, p in [("p", "/a/b"), ("q", "/x/y")])
    assert served(other, (one, "touch /a/b")) == "touch /x/y"


def test_what_was_seen_to_vary_is_a_slot_and_what_never_did_is_none():
    passes = [(item(name, f"Mend {name} on disk"), f"mend {name} disk") for name in ("ant", "bee", "cow")]
    assert served(item("dog", "Mend dog on tape"), *passes) == "mend dog disk"


@pytest.mark.parametrize(
    ("theirs", "ours", "arguments", "expected"),
    [
        ("Mail nadia", "Mail sofia", {"to": "nadia.sato@atlas.com"}, {"to": "<value>"}),
        ("Mail a@x.org", "Mail b@y.org", {"to": "a@x.org"}, {"to": "b@y.org"}),
        ("Close it", "Close that", {"task_id": 17, "state": "done"}, {"task_id": "<value>", "state": "done"}),
        ("Close it", "Close these", {"ids": ["a", "b"]}, {"ids": ["<value>", "<value>"]}),
        ("Close it", "Close that", {"path": f"/orders/{UUID}"}, {"path": "<value>"}),
        ("Meet soon", "Meet later", {"on": "2026-01-05"}, {"on": "<value>"}),
        ("Rate is 0.19", "Check the rate", {"factor": 0.19}, {"factor": 0.19}),
        ("Close QX12", "Reopen QX12", {"booking_id": "QX12"}, {"booking_id": "QX12"}),
        ("给张伟发一封邮件", "写一份周报", {"to": "张伟"}, {"to": "<value>"}),
    ],
)
def test_another_tasks_record_or_address_is_a_placeholder(theirs, ours, arguments, expected):
    step = between_titles(theirs, ours, call("act", **arguments))
    assert json.loads(step.removeprefix("act(").removesuffix(")")) == expected


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("mail -s hi ann@x.org", "mail -s hi <value>"),
        (f"curl -X DELETE host/orders/{UUID}", "curl -X DELETE host/orders/<value>"),
        ("orders close --order-id=17", "orders close --order-id=<value>"),
        ("git clone git@host.org:a/b", "git clone git@host.org:a/b"),
        ("systemctl start getty@tty1.service", "systemctl start getty@tty1.service"),
    ],
)
def test_so_it_is_in_a_shell(step, expected):
    assert between_titles("Do it", "Do that", step) == expected


def test_an_id_that_a_look_gave_is_a_placeholder_and_the_look_stays():
    steps = [ok("docker ps", "4f2a91 web"), ok("docker stop 4f2a91")]
    assert between_titles("Halt it", "Halt that", *steps) == "docker ps\ndocker stop <value>"


def test_an_address_stays_only_if_the_other_tasks_had_it_too():
    names, target = ("ann", "bob", "eve"), item("t", "Tell them")
    to_desk = [(item(name, f"Tell {name}"), "mail -s hi desk@x.org") for name in names]
    to_each = [(item(name, f"Tell them {name}@x.org"), f"mail -s hi {name}@x.org") for name in names]
    assert (served(target, *to_desk), served(target, *to_each)) == (
        "mail -s hi desk@x.org",
        "mail -s hi <value>",
    )


@pytest.mark.parametrize(
    ("step", "travels"),
    [
        ("sed -i '52s/a/b/' app.py", False),
        ("sed -i '10,12d' app.py", False),
        ("patch -p1 <<E\n@@ -3,2 +3,2 @@\n-a\n+b\nE", False),
        ('edit({"insert_line": 4, "path": "a"})', False),
        ("df | sed 1d > report", True),
        ('plan({"deadline": 4})', True),
    ],
)
def test_an_edit_by_line_number_is_left_out(step, travels):
    assert between_titles("Do it", "Do that", step) == (step if travels else "")


def test_a_procedure_loses_its_looks_and_failed_steps_but_not_its_check():
    red, green = failed("pytest", "1 failed"), ok("pytest", "1 passed")
    steps = [ok("ls"), red, failed("oldctl x", "no"), ok("cat a && touch b && git diff"), green]
    assert between_titles("Do it", "Do that", *steps) == "touch b\npytest"


@pytest.mark.parametrize(
    "step",
    ["cd app && make", "grep -q a f && echo b >> f", "set -e\nmake\nmake install", "sh -c 'ls && make'"],
)
def test_a_step_keeps_what_it_depends_on(step):
    assert between_titles("Do it", "Do that", step) == step


@pytest.mark.parametrize("first", ["cat > f <<E\na\nE", "serve &"])
def test_a_script_still_parses_with_a_look_left_out(first):
    assert between_titles("Do it", "Do that", f"{first}\nls && make") == f"{first}\nmake"


@pytest.mark.parametrize(
    ("text", "part", "unrelated"),
    [
        ("数据库连接超时后重启服务", "连接超时", "打印机缺纸"),
        ("データベースの接続がタイムアウトした", "タイムアウト", "紙詰まり"),
        ("การเชื่อมต่อฐานข้อมูลหมดเวลา", "ฐานข้อมูล", "กระดาษ"),
        ("重启nginx服务之后再试一次", "nginx", "redis"),
    ],
)
def test_text_without_spaces_is_found_by_its_parts(text, part, unrelated):
    assert is_unspaced(text)
    assert set() < search_set(part) <= search_set(text)
    assert len(search_set(unrelated) & search_set(text)) <= len(search_set(unrelated)) / 4


@pytest.mark.parametrize("written", [None, "Worked for: restarting nginx"])
def test_a_summary_is_told_by_its_source_and_not_by_its_words(written):
    world, source = World(), item("T-1", "Restart nginx")
    world.record(source, ["systemctl restart nginx"], True, reflection=written)
    (lesson,) = world.present("procedure")
    assert lesson.text.startswith("Worked for:")
    assert is_summary(lesson, lesson.examples[0], source) == (written is None)
