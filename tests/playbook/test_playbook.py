"""What a playbook says, and what it leaves out."""

import re
from contextlib import closing

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from forge_memory import InvalidInputError, Memory
from forge_memory.cli.main import cli
from forge_memory.core import masking
from forge_memory.postgres.skills import drop_skill
from tests.client.helpers import call, failed
from tests.client.test_briefing import CONFIG
from tests.server.conftest import serving

HERE, THERE = {"host": "a"}, {"host": "b"}
NAMES = ("parser", "cache", "mailer")
HOSTILE = "error: ``` <script>x</script> [a](http://b) !`id` @/etc/passwd <!-- in /home/ann/x \u202e $1"


def record(memory, id, steps, passed=None, *, env=HERE, title=None, **item):
    memory.run(environment=env).item(id, title or f"Mend the {id}", **item).record(steps, passed)


def meets_missing_python(memory, names=NAMES, **options):
    for name in names:
        steps = [failed(f"python {name}.py", "bash: python: command not found"), f"python3 {name}.py"]
        record(memory, name, steps, **options)


def lines(playbook):
    return [re.sub(r"; L-\w+\)$", ")", line) for line in playbook.text.splitlines() if line.startswith("- ")]


def with_every_kind(memory):
    meets_missing_python(memory)
    for id, (title, edit) in CONFIG.items():
        item = memory.run(environment=HERE).item(id, title, category="config")
        item.record([edit], passed=False)
        item.record([edit, "storectl push"], passed=True)
    for number, name in enumerate(("Ann", "Bob", "Cy")):
        found = call("find_user", name=name) | {"output": f'{{"id": "U-10{number}7"}}'}
        steps = [{"command": "cat VERSION", "output": "release candidate"}, found]
        record(memory, name, [*steps, call("lock", user_id=f"U-10{number}7")], True, title=f"Lock {name} out")
    for name in ("nginx", "redis", "chrony"):
        record(memory, name, [f"systemctl enable {name}"], True, title=f"Start {name} at boot")
    memory.teach("Never edit `vendor/` by *hand*", environment=HERE)
    memory.dream(graph=False)


def test_each_kind_has_a_line_with_its_evidence_and_an_id_that_resolves(memory):
    with_every_kind(memory)
    found = memory.playbook()
    assert lines(found) == [
        "- For `config` tasks: After your own steps, run `storectl push`. "
        "(3 tasks failed without it and passed with it)",
        "- Never edit `vendor/` by \\*hand\\* (taught by a person)",
        "- `bash: python: command not found` from `python <value>`. Way out: `python3 <value>`. "
        "(met in 3 of 12 tasks; 3 got past it)",
        "- `cat VERSION` showed `release candidate`. (read in 3 tasks)",
        '- `find_user(name="<from the task>")`, then `lock(user_id="<from step 1>")`. '
        "(passed in 3 of 3 tasks that ran it)",
        "- `systemctl enable <value>`. (passed in 3 of 3 tasks that ran it)",
    ]
    assert re.findall(r"L-\w+", found.text) == found.ids
    assert {memory.why(id).state for id in found.ids} == {"live"}

    sizes = [memory.playbook(max_tokens=most) for most in (0, 130, found.tokens - 1, found.tokens)]
    assert [(len(each.ids), each.left_out) for each in sizes] == [(0, 6), (1, 5), (5, 1), (6, 0)]
    assert sizes[0].text == "" and "Never edit" in sizes[1].text and sizes[1].tokens <= 130

    memory.retire(found.ids[2])
    memory.options(notes=False)
    assert lines(memory.playbook()) == [
        each for each in lines(found) if not re.search("python|VERSION", each)
    ]


def test_the_same_evidence_gives_the_same_bytes_and_more_of_it_moves_no_line(memory, postgres_url):
    def meets_missing_jq(memory, names):
        for name in names:
            record(memory, name, [failed(f"jq . {name}", "bash: jq: command not found"), f"yq . {name}"])
            memory.dream(graph=False)

    meets_missing_python(memory)
    meets_missing_jq(memory, ["one", "two"])
    first = memory.playbook()
    try:
        with closing(Memory(f"{memory.skill}_b")) as other:
            meets_missing_jq(other, ["two", "one"])
            meets_missing_python(other, NAMES[::-1])
            other.dream(graph=False)
            assert other.playbook().text.replace(other.skill, memory.skill) == first.text
    finally:
        drop_skill(postgres_url, f"{memory.skill}_b")
    meets_missing_jq(memory, ["three", "four"])
    assert memory.playbook().ids == first.ids and len(first.ids) == 2


def test_it_is_for_one_environment_whatever_differs_in_every_run(memory):
    for number, name in enumerate((*NAMES, "queue")):
        meets_missing_python(memory, [name], env=HERE | {"build": str(number)})
    for name in ("one", "two"):
        record(memory, name, [failed(f"make {name}", "fatal: the disk is read-only")], env=THERE)
    memory.teach("Always sign your commits", environment=THERE | {"team": "red"})
    memory.dream(graph=False)
    record(memory, "late", ["make"], True, env=THERE)

    usual, there = memory.playbook(), memory.playbook(THERE)
    assert (usual.environment, usual.tasks, usual.other_environments) == (HERE, 4, [THERE])
    assert len(lines(usual)) == 1 and "met in 4 of 4 tasks" in usual.text
    assert (there.tasks, there.pending) == (2, 1)
    assert lines(there) == [
        "- For tasks where `team=red`: Always sign your commits (taught by a person)",
        "- `fatal: the disk is read-only` from `make one`. (met in 2 of 2 tasks)",
    ]
    with pytest.raises(InvalidInputError, match=r"'hots'.*host=a; host=b"):
        memory.playbook({"hots": "a"})


def test_slips_and_listings_stay_out_and_one_error_under_many_names_is_one_line(memory):
    run = memory.run(environment=HERE)
    for number in range(80):
        steps = [f"echo {number}"]
        if number < 3:
            steps.append(failed("rm try.py", "rm: cannot remove 'try.py': No such file or directory"))
            steps.append({"command": "ls docs", "output": "index.md\nusage.md"})
        elif number < 8:
            table = ("shop_cart", "shop_cart", "shop_cart", "blog_post", "blog_post")[number - 3]
            steps.append(failed("./manage check", f"OperationalError: no such table: {table}"))
        elif number < 10:
            steps.append(failed("./manage lint", "IndexError: list index out of range"))
        run.item(f"task-{number}").record(steps)
    memory.dream(graph=False)
    assert lines(memory.playbook()) == [
        "- `OperationalError: no such table: shop_cart` from `./manage check`. "
        "(met in 3 of 80 tasks, and the like in 2 more)"
    ]


def test_the_way_out_is_the_step_that_most_tasks_ended_with(memory):
    for name, between in {
        "one": ["ls tests", "./run-tests form_tests"],
        "two": ["ls -F tests", "./run-tests form_tests"],
        "three": ["./run-tests models"],
    }.items():
        shown = [{"command": each, "ok": True, "output": "form_tests" * ("ls" in each)} for each in between]
        record(memory, name, [failed("./run-tests forms", "ImportError: No module named 'forms'"), *shown])
    memory.dream(graph=False)
    assert "`./run-tests form_tests`" in memory.playbook().text


def test_logs_stay_text_and_nothing_secret_or_private_gets_in(memory, monkeypatch):
    for name in NAMES:
        record(memory, name, [failed("deploy", HOSTILE), failed("sync", "error: ACME-TOP is over its quota")])
        record(memory, name, [failed("pay", "error: the card of Dora is blocked")], user="dora")
    memory.teach("# Always <b>read</b> @README.md, [this](x) and !`id`\n<!-- forge-memory -->")
    memory.dream(graph=False)
    monkeypatch.setattr(masking, "_added", [])
    masking.add_masker("ACME-[A-Z]+")

    found = memory.playbook()
    assert found.tasks == 3 and len(found.ids) == 3
    assert not re.search("Dora|ACME|/home/ann|\u202e|!`|`!", found.text)
    assert "~/x" in found.text and "[MASKED] is over its quota" in found.text
    parsed = MarkdownIt().parse(found.text)
    inline = [child for each in parsed for child in each.children or ()]
    assert {each.type for each in inline} == {"text", "code_inline"}
    assert sum(each.type == "heading_open" for each in parsed) == 3
    assert any("``` <script>x</script>" in each.content for each in inline if each.type == "code_inline")


def test_the_command_and_the_server_give_what_the_client_does(memory, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(
            cli, ["playbook", "--skill", memory.skill, *arguments], catch_exceptions=False
        )

    assert "no dream has read" in run().stderr
    meets_missing_python(memory)
    meets_missing_python(memory, ["lexer"], env={"host": "b c"})
    meets_missing_python(memory, ["diary", "taxes"], user="dora")
    memory.dream(graph=False)
    text, file = memory.playbook().text, tmp_path / "AGENTS.md"
    assert run().stdout == text and "--env 'host=b c'" in run().stderr
    assert "Wrote 1 line" in run("-o", str(file)).stderr and text in file.read_text()
    assert "up to date" in run("-o", str(file)).stderr
    with (
        serving(memory.skill, auto_dream=False) as server,
        closing(Memory(url=server.url, token=server.token("proposer", user="dora"))) as remote,
    ):
        assert remote.playbook() == memory.playbook()


def test_what_scripts_did_about_an_error_is_told_where_tasks_agree(memory):
    def ran(command, output=""):
        return {"command": command, "ok": True, "output": output}

    for name, own in {"offer": "total = 1", "lease": "pages = 2", "memo": "words = 3"}.items():
        unreadable = call("Read", "This tool cannot read binary files.", file_path=f"/work/{name}.docx")
        script = f"python3 -c \"\nfrom docx import Document\nd = Document('{name}.docx')\n{own}\n\""
        skill = call("load_skill", skill="docx") | {"output": "Loading skill: docx", "read_only": True}
        record(memory, f"read-{name}", [skill, unreadable, ran(f"ls -l {name}.docx"), ran(script)])
        record(
            memory,
            f"try-{name}",
            [
                ran("cat > try.py <<'EOF'\nimport shop\nshop.Cart.count()\nEOF"),
                failed("python3 try.py", "shop.NotReady: the apps are not loaded"),
                ran("cat > try.py <<'EOF'\nimport shop\nimport time\nshop.Cart.count()\nEOF"),
                failed("python3 try.py", "shop.NotReady: the apps are not loaded"),
                ran(f"cat > try.py <<'EOF'\nimport shop\nimport time\nshop.setup()\n{own}\nEOF"),
                ran("python3 try.py"),
                *(ran(f"cat notes/{number}.py") for number in range(8)),
            ],
        )
    memory.dream(graph=False)
    setup, binary = lines(memory.playbook())
    assert setup.endswith(
        "`python3 try.py`. Scripts that got past it had `shop.setup()`. (met in 3 of 6 tasks)"
    )
    assert (
        'Way out: `python3 -c "<value>"`. Scripts that got past it had `from docx import Document`.' in binary
    )
