"""What was stored under the first release's masks: retrying it, importing it again, and masking it."""

import json
from contextlib import closing

import pytest

from forge_memory import ConflictError, Memory
from forge_memory.admin import masking
from forge_memory.admin.health.verifying import verify
from forge_memory.core.masking import PATTERNS_SETTING, earlier_masks
from forge_memory.postgres import events
from tests.client.helpers import attempt, dump, failed, recall
from tests.graph.conftest import Group
from tests.postgres.helpers import command

SECRET = "Zq7vN2xK9mTb4w"
MISSED = f"SECRET_KEY_BASE={SECRET}"
CODE = "token = lexer.next_token()"
CALL = {"tool": "exec", "args": {"argv": ["mysql", "-uroot", f"-p{SECRET}"]}}


def holding_it(postgres_url, skill):
    tables = dump(postgres_url, skill).items()
    spellings = (SECRET.lower(), SECRET.encode().hex(), SECRET.lower().encode().hex())
    return {table for table, rows in tables if any(each in str(rows).lower() for each in spellings)}


def write_everything(memory):
    run = memory.run(id="run", environment={"cmd": MISSED})
    long = f"{MISSED}\n" + "a line of output\n" * 2_000 + CODE
    recorded = run.item("i", MISSED).record([f"{MISSED} up", CODE, CALL], True, output=long, id="a")
    recorded.reflect(f"It needs {MISSED}")
    recorded.reflect(CODE)
    recorded.reflect(f"Still {MISSED}", id="r")
    memory.facts("ana").remember(f"We start it with {MISSED}", id="f", tags=["ops"])
    memory.facts("ana").remember(f"It is {SECRET}", id="g", key="db_password_prod", value=SECRET)
    return memory.teach(f"Set {MISSED}", [CODE], id="n").id


@pytest.mark.parametrize("masked_since", [False, True])
def test_a_write_from_before_the_masks_changed_is_known_when_it_is_retried(
    memory, postgres_url, masked_since
):
    with earlier_masks():
        taught = write_everything(memory)
    if masked_since:
        masking.mask_stored(memory._skill)
    before = dump(postgres_url, memory.skill)
    assert write_everything(memory) == taught
    after = dump(postgres_url, memory.skill)
    for table in ("attempts", "verdicts", "reflections", "notes", "fact_log"):
        assert len(after[table]) == len(before[table]) > 0


def test_another_write_with_the_same_id_still_conflicts(memory):
    item, facts = memory.run().item("i"), memory.facts()
    with earlier_masks():
        item.record([f"{MISSED} up"], True, id="a")
        facts.remember(f"We use {MISSED}", id="f")
    item.record([f"{MISSED} up", CODE], True, id="b")
    for other in (
        lambda: item.record([f"{MISSED} down"], True, id="a"),
        lambda: item.record([f"{MISSED} up"], False, id="a"),
        lambda: item.record([f"{MISSED} up"], id="a"),
        lambda: item.record([f"{MISSED} up"], True, at="2020-01-01", id="a"),
        lambda: memory.run().item("i").record([f"{MISSED} up"], True, id="a"),
        lambda: item.record([f"{MISSED} up", "token = lexer.peek()"], True, id="b"),
        lambda: facts.remember(f"We lost {MISSED}", id="f"),
        lambda: facts.remember(f"We use {MISSED}", id="f", source="bo"),
    ):
        with pytest.raises(ConflictError):
            other()


def test_importing_a_file_again_adds_nothing(skill, tmp_path):
    steps = [f"{MISSED} up", f"{MISSED} up", f"{MISSED}2 up", CODE, "ls"]
    rows = [{"item": "i", "actions": [step], "passed": True, "reflection": step} for step in steps]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "f.jsonl").write_text("\n".join(json.dumps({"text": f"We run {step}"}) for step in steps))

    def added():
        attempts = command("import", tmp_path / "a.jsonl", "--skill", skill, "--json")["added"]
        return attempts, command("facts", "import", tmp_path / "f.jsonl", "--skill", skill, "--json")["added"]

    with earlier_masks():
        assert added() == ({"attempts": 5, "verdicts": 5, "reflections": 5}, 5)
    nothing = ({"attempts": 0, "verdicts": 0, "reflections": 0}, 0)
    assert added() == nothing
    command("mask", "--skill", skill, exit_code=3)
    assert added() == nothing


def plant(memory):
    place = {"os": "rocky", "db_password_prod": SECRET}
    error = failed(f"deploy {MISSED}", f"Error: the vault refused {MISSED} today")
    for number, name in enumerate(("web", "mail", "cache")):
        title = f"Deploy {name} with {MISSED}"
        attempt(memory, name, [error], False, title=title, env=place, reflection=f"Never trust {MISSED} here")
        steps = [error, {"command": f"unseal {name}", "ok": True}, {**error, "ok": True, "output": ""}, CALL]
        attempt(memory, name, steps, title=title, env=place, output=MISSED)
        if number:
            memory.dream()
    attempt(memory, "lost", ["probe"], False, reflection=f"Next time, check that {MISSED} is exported first.")
    attempt(memory, "own", [f"rotate {MISSED}"], title=MISSED, user="ana")
    memory.dream()
    attempt(memory, "held", [f"purge {MISSED}"])
    command("dreams", "revert", memory.dream().id, "--skill", memory.skill)
    attempt(memory, "pending", [f"warm {MISSED}"])
    memory.run(labels={"note": MISSED})
    recall(memory, "web", env=place, query=MISSED)
    recall(memory, "pending")
    taught = memory.teach(f"Export {MISSED} first", [f"export {MISSED}"], environment=place)
    command("publish", taught.id, "--skill", memory.skill)
    memory.retire(memory.teach("Ask Bo").id, f"it leaked {MISSED}")
    for facts in (memory.facts(), memory.facts("ana")):
        wrong = facts.remember(f"The app runs with {MISSED}", entities=["app"], tags=[f"said {MISSED}"])
        right = facts.correct(wrong.id, f"The shop runs with {MISSED}")
        facts.remember(f"It is {SECRET}", key="db_password_prod", value=SECRET, entities=["db"])
    command("publish", memory.facts().remember(f"Bo knows {MISSED}").id, "--skill", memory.skill)
    with memory._skill.database.transaction() as connection:
        event = events.EventRow(id="E", run=None, kind="tool", data=CALL, at=None)
        events.add_events(connection, [event])
    return right


def lessons_of(memory):
    query = "SELECT id, kind, state FROM lessons WHERE state NOT IN ('withdrawn', 'merged')"
    return set(map(tuple, memory._skill.database.read(query, all_users=True)))


def test_the_command_leaves_no_copy_even_if_it_was_stopped(graph_memory, postgres_url, monkeypatch):
    memory, group = graph_memory, Group(graph_memory)
    with earlier_masks():
        fact = plant(memory)
    group.sync()
    planted, lessons = dump(postgres_url, memory.skill), lessons_of(memory)
    assert SECRET in group.text() and {kind for _, kind, _ in lessons} >= {"procedure", "pitfall", "advice"}
    assert holding_it(postgres_url, memory.skill) >= {
        *("runs", "items", "attempts", "reflections", "notes", "packets", "events", "lessons", "sources"),
        *("trials", "journal", "publications", "fact_log", "facts"),
    }
    tried = command("mask", "--skill", memory.skill, "--dry-run", "--json")
    assert tried["rows"]["attempts"] == 9 and dump(postgres_url, memory.skill) == planted

    for step in ("_derive_again", "_mask_facts", "_rebuild_graph"):
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(masking, step, lambda *_, **__: 1 / 0)
            masking.mask_stored(memory._skill)
    assert "backups and exports" in command("mask", "--skill", memory.skill)

    assert holding_it(postgres_url, memory.skill) == set()
    assert SECRET.lower() not in group.text().lower()
    assert lessons_of(memory) == lessons
    report = verify(memory._skill, vectors=True)
    assert (report.damage, report.lag, report.unchecked) == ([], [], None)
    assert memory.facts("ana").why(fact.id).fact.text == "The shop runs with SECRET_KEY_BASE=[MASKED]"
    masked = dump(postgres_url, memory.skill)
    assert not any(command("mask", "--skill", memory.skill, "--json")["rows"].values())
    assert dump(postgres_url, memory.skill) == masked


def test_a_requirement_keeps_its_id(memory):
    def learn(*names):
        for name in names:
            item, edit = memory.run().item(name, category="config"), f"{name}ctl reload"
            item.record([edit], False)
            item.record([f"storectl open {MISSED}", edit], True)
        memory.dream()

    def required():
        return [
            (each.id, *each.steps)
            for each in memory.run().item("new", category="config").recall().requirements
        ]

    with earlier_masks():
        learn("web", "mail", "time")
    ((id, _),) = required()
    masking.mask_stored(memory._skill)
    learn("disk")
    assert required() == [(id, "storectl open SECRET_KEY_BASE=[MASKED]")]


def test_a_pitfall_keeps_its_id_though_the_secret_was_a_word_of_its_error(memory, postgres_url):
    error = failed("unseal", "Error: the vault refused, and its password is swordfish")
    with earlier_masks():
        for name in ("web", "mail", "cache"):
            attempt(memory, name, [error, f"{name}ctl reload"])
    memory.dream()
    before = lessons_of(memory)
    masking.mask_stored(memory._skill)
    assert lessons_of(memory) == before and "pitfall" in {kind for _, kind, _ in before}
    assert "swordfish" not in str(dump(postgres_url, memory.skill))


def test_a_new_pattern_reaches_back_and_into_a_running_client(memory, postgres_url, tmp_path, monkeypatch):
    attempt(memory, "door", [f"open {SECRET}"])
    memory.facts().remember(f"The badge reads {SECRET}")
    assert SECRET in recall(memory, "door").text and SECRET in memory.facts().search("badge")[0].text
    (tmp_path / "patterns").write_text(SECRET)
    with monkeypatch.context() as patch, closing(Memory(memory.skill)) as other:
        patch.setenv(PATTERNS_SETTING, str(tmp_path / "patterns"))
        assert masking.mask_stored(other._skill).graph == "behind"
    assert "open [MASKED]" in recall(memory, "door").text
    assert memory.facts().search("badge")[0].text == "The badge reads [MASKED]"
    assert holding_it(postgres_url, memory.skill) == set()


def test_a_secret_goes_from_a_note_and_from_the_place_where_it_holds(memory, postgres_url):
    place, read = {"cmd": MISSED}, {"command": "cat app.env", "output": f"mode is strict\n{MISSED}"}
    with earlier_masks():
        for name in "ab":
            attempt(memory, name, [read], None, env=place)
        memory.dream(graph=False)
        assert SECRET in recall(memory, "new", "Read app.env", env=place).notes[0].answer
    masking.mask_stored(memory._skill)
    assert holding_it(postgres_url, memory.skill) == set()
    assert "mode is strict" in recall(memory, "new", env=place).notes[0].answer
    assert verify(memory._skill, graph=False).damage == []
