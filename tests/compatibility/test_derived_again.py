"""What the last release without evidence rows stored, by its own code, is derived again and loses nothing."""

import inspect

import pytest

from forge_memory import Memory
from tests.client.helpers import attempt, dump, procedures, recall
from tests.postgres.helpers import command

pytestmark = [
    pytest.mark.filterwarnings("ignore:The graph was not updated"),
    pytest.mark.parametrize("released", ["6d5961f"], indirect=True),
]


def story(memory):
    """The release runs this. Returns ids by name."""
    ids = {}

    def tried(item, steps, passed=True, user=None):
        return memory.run().item(item, user=user).record(steps, passed)

    def served(item, kind="procedure", error=""):
        lessons = memory.run().item(item).recall(error=error).lessons
        return next(each.id for each in lessons if each.kind == kind and error in each.text)

    def stumble(item, program, passed=True):
        error = f"bash: {program}: command not found"
        steps = [{"command": f"{program} -q", "ok": False, "output": error}]
        tried(item, [*steps, {"command": f"python -m {program} -q", "ok": True}, f"touch {item}"], passed)
        return error

    tried("plain", ["rm -r -f /srv/cache"])
    tried("respelled", ["sudo /bin/rm -fr /srv/cache"])
    tried("unsafe", ["chmod -R 777 /srv"])
    tried("mail", [{"tool": "send", "args": {"to": "quillfeather"}}], user="ann")
    tried("lock", [], False).reflect("Check the lock file of the worker first.")
    for what in ("stash", "clean"):  # One lesson to the release, which took the subcommand for a name.
        tried(what, [f"git {what}"])
    errors = {"repair": stumble("suite", "pytest"), "retired repair": stumble("style", "flake8")}
    for item in ("ant", "bee"):
        stumble(item, "mypy", None)
    memory.dream()
    ids |= {item: served(item) for item in ("plain", "respelled", "unsafe", "stash", "clean")}
    ids |= {name: served("new", "repair", error=error) for name, error in errors.items()}
    ids["advice"] = served("lock", "advice")
    ids["taught"] = memory.teach("Take a snapshot first.", ["lvcreate -s vg/root"]).id
    ids["untaught"] = memory.teach("Turn SELinux off.", ["setenforce 0"]).id
    for name in ("unsafe", "stash", "retired repair", "untaught"):
        memory.retire(ids[name], "against policy")
    tried("motd", ["echo hello > /etc/motd"])
    ids["doubted dream"] = memory.dream().id
    ids["held"] = served("motd")
    memory.revert(ids["doubted dream"])
    error = stumble("format", "black")
    tried("swap", ["swapon -a"])
    return ids | {
        "early": served("format"),
        "early repair": served("new", "repair", error=error),
        "early swap": served("swap"),
    }


@pytest.fixture
def ids(released):
    return released(f"exec({inspect.getsource(story)!r}, globals()) or story(memory)")


def test_every_id_resolves_and_what_people_said_holds(ids, skill, postgres_url):
    assert ids["plain"] != ids["respelled"] and ids["stash"] == ids["clean"]
    memory, doubted = Memory(skill), ids.pop("doubted dream")
    states = {name: memory.why(id).state for name, id in ids.items()}
    assert [states[name] for name in ("unsafe", "held", "taught")] == ["retired", "held", "live"]
    assert "python -m black -q" in memory.why(ids["early repair"]).procedure
    memory.dream()

    command("verify", "--skill", skill, "--no-graph")
    assert memory.dream().changes == []
    why = {name: memory.why(id) for name, id in ids.items()}
    assert {name: each.state for name, each in why.items()} == states
    assert why["plain"].id == why["respelled"].id == ids["plain"] and why["plain"].evidence[0].passes == 2
    assert (why["repair"].id, why["repair"].kind) == (ids["repair"], "pitfall")
    assert (why["early"].kind, why["early repair"].kind) == ("procedure", "pitfall")
    assert why["advice"].id == ids["advice"] and why["unsafe"].reason == "against policy"
    # Attempts with no verdict were no evidence to that release.
    assert [each.way_out for each in recall(memory, "new").pitfalls] == [["python -m mypy -q"]]
    tables = dump(postgres_url, skill)
    assert tables["sources"] and tables["trials"] and "trials" not in str(tables["lessons"])

    again = {
        "unsafe": "sudo chmod 777 -R /srv",
        "motd": "echo hello > /etc/motd",
        "stash": "git stash",
        "clean": "git clean",
    }
    for item, step in again.items():
        attempt(memory, item, [step])
    memory.dream()
    served = str([recall(memory, item, error="bash: flake8: command not found").text for item in again])
    assert [word for word in ("777", "motd", "git ", "-m flake8") if word in served] == []
    memory.release(doubted)
    assert recall(memory, "motd").lessons[0].id == ids["held"]
    assert memory.why(ids["held"]).evidence[0].passes == 2


def test_a_ruling_or_an_erasure_may_come_before_the_first_dream(ids, skill, postgres_url):
    memory = Memory(skill)
    assert procedures(recall(memory, "plain"))[0] == ["rm -r -f /srv/cache"]
    memory.retire(ids["early swap"], "no swap here")
    memory.forget(user="ann")
    memory.dream()
    assert "quillfeather" not in str(dump(postgres_url, skill))
    assert memory.why(ids["early swap"]).state == "retired"
    assert ["swapon -a"] not in procedures(recall(memory, "swap"))


def test_the_release_takes_the_skill_back_and_hands_it_over_again(ids, released, skill):
    memory = Memory(skill)
    memory.dream()
    command("upgrade", "--skill", skill, "--to", "0005")
    assert released("Memory(skill).dream() and recall('suite')") == ["python -m pytest -q", "touch suite"]
    assert released(f"memory.why({ids['unsafe']!r}).state") == "retired"
    memory = Memory(skill)
    memory.dream()
    states = [memory.why(ids[name]).state for name in ("plain", "unsafe", "clean", "retired repair", "held")]
    assert states == ["live", "retired", "retired", "retired", "held"]
    command("verify", "--skill", skill, "--no-graph")
