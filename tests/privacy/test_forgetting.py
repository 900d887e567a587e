"""Markers through every way in, then each kind of erasure, and a search of Postgres, Neo4j and the home."""

import asyncio
import io
import json
import re
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest

from dream.model import digest
from forge_memory import Memory
from forge_memory.admin.dropping import drop_everywhere
from forge_memory.capture.capturing import capture
from forge_memory.capture.reading import read_stream
from forge_memory.core.settings import Settings
from forge_memory.hooks import installing
from forge_memory.hooks.config import folder_for
from forge_memory.hooks.worker import Worker
from forge_memory.spool.files import spools_under
from forge_memory.stack.models.downloads import model_folder
from tests.client.helpers import attempt, dump, failed
from tests.graph.conftest import Group
from tests.postgres.helpers import command
from tests.privacy.markers import Markers
from tests.server.conftest import serving
from tests.server.test_mcp import call, over_http

pytestmark = pytest.mark.filterwarnings("ignore:The graph")


class World:
    """Each marker has an owner: the erasure that must take it, or "nobody"."""

    def __init__(self, memory, server, away, folder, postgres_url, seed):
        self.memory, self.server, self.folder, self._url = memory, server, folder, postgres_url
        self.remote = Memory(url=server.url, token=server.token("admin"))
        self.away = away
        """Its Postgres is unreachable, so it spools."""
        self.markers, self.home = Markers(seed), memory._skill.settings.home

    def text(self, owner, way, template):
        return re.sub(
            "@", lambda _: self.markers.new((owner, way, f"{template} {len(self.markers.planted)}")), template
        )

    def held(self):
        """By store, where the markers were put that it holds."""
        rows = str(dump(self._url, self.memory.skill))
        packed = [bytes.fromhex(each) for each in re.findall(r"\\x((?:[0-9a-f]{2}){8,})", rows)]
        files = [(each.name, each.read_bytes()) for each in self.home.rglob("*") if each.is_file()]
        stores = {"postgres": [rows, packed], "graph": Group(self.memory).text(), "home": files}
        return {store: self.markers.found_in(text) for store, text in stores.items()}

    def task(self, way, owner, of_item, item, user=None):
        """Returns the ids of its attempts. `of_item` owns what describes the task."""

        def text(template):
            return self.text(owner, way, template)

        title = self.text(of_item, way, "Mend the @ valve")
        steps = [
            {"command": text("@ push"), "ok": False, "output": text("Error: @ is closed")},
            text("@ open"),
        ]
        steps.append({"tool": "turn", "args": {"to": text("valve @")}})
        given = {"output": text("Said @"), "reflection": text("Always ask @ first."), "actions": steps}
        if way == "import":
            line = given | {
                "item": item,
                "title": title,
                "user": user,
                "passed": True,
                "id": f"A-{digest(item, user)}",
            }
            (self.folder / f"{item}.jsonl").write_text(json.dumps(line))
            command("import", self.folder / f"{item}.jsonl", "--skill", self.memory.skill)
            return [f"A-{digest(item, user)}"]
        if way == "mcp":
            return [asyncio.run(self._over_mcp(user, task=title, item=item, passed=True, **given))]
        memory = {"client": self.memory, "rest": self.remote, "spool": self.away}[way]
        task = memory.run().item(item, title, description=self.text(of_item, way, "@"), user=user)
        tried = task.record(steps, True, output=given["output"])
        tried.reflect(given["reflection"])
        if way != "spool":
            place = {"site": self.text(of_item, "packet", "site @")}
            memory.run().item(item, environment=place, user=user).recall(
                self.text(owner, "packet", "Asked of @")
            )
            self.away.attempt(tried.id).reflect(self.text(owner, "spool", "A late word on @."))
        return [tried.id]

    def note(self, owner, user=None):
        """Two tasks see one output, and pass one way with ids of their own. Returns attempts by item."""
        read, name = self.text(owner, "note", "ls @"), digest(owner)
        steps = [{"command": read, "output": self.text(owner, "note", "@\n@")}]
        fixed = self.text(owner, "workflow", "@")
        run, tried = self.memory.run({"shelf": name}), {}
        for item, id in ((f"first-{name}", "T311"), (f"second-{name}", "T842")):
            found = {"tool": f"find_{name}", "args": {}, "output": id}
            closed = {"tool": f"close_{name}", "args": {"id": id, "queue": fixed}}
            tried[item] = run.item(item, user=user).record([*steps, found, closed], True).id
        return tried

    async def _over_mcp(self, user, task, **arguments):
        async with over_http(self.server, self.server.token(user=user)) as client:
            await call(client, "recall", query=task)
            return (await call(client, "record", task=task, **arguments))["id"]

    def hooks(self, name, user=None):
        root = self.folder / name
        subprocess.run(["git", "init", "--quiet", root], check=True)
        config, _ = installing.install(root, skill=self.memory.skill, user=user, test_command="pytest")
        return Hooks(root, Worker(folder_for(root), config))

    def repair(self, hooks, owner, of_item):
        """Returns the attempt that the hooks record."""
        session, prompt = digest(owner), self.text(of_item, "hooks", "Please mend @ for me")
        hooks.fire(session, "UserPromptSubmit", prompt=prompt)
        hooks.bash(session, "pytest", "1 failed in 0.1s", failed=True)
        hooks.bash(session, self.text(owner, "hooks", "touch @"))
        hooks.bash(session, "pytest", "1 passed in 0.1s")
        (tried,) = [each for each in self.memory.attempts() if prompt in each.title]
        if owner == of_item:
            left = {"session": "old", "item": tried.item, "title": self.text(owner, "hooks", "Left @")}
            (hooks.folder / "outbox").mkdir(exist_ok=True)
            (hooks.folder / "outbox" / f"{session}.json").write_text(json.dumps(left))
        return tried

    def facts(self, owner, user):
        """Returns the ids to forget. Each has a copy somewhere else."""
        facts, gated = self.memory.facts(user), self.remote.facts(user, gate=True)

        def text(way, template, whose=owner):
            return self.text(whose, way, template)

        # Where the user goes, so do the facts that are only beside the others.
        beside = owner if owner == "user" else "nobody"
        draft = gated.remember(text("edit", "The locker code is @"), key=f"{owner} locker")
        edited = facts.approve(draft.id, text=text("edit", "The code of the locker is @"))
        said = text("twin", "The doctor's name is @")
        gated.remember(said, source="before")
        twinned = facts.remember(said, entities=[text("twin", "@")])
        gated.remember(said, source="waiting")
        facts.reject(gated.remember(said, source="rejected").id, text("twin", "Not @"))
        self.away.facts(user).remember_many(
            [{"text": said}, {"text": text("spool", "It rains in @", beside)}]
        )
        if user is None:
            self.memory.publish(twinned.id)

        chat = text("capture", "User: I live in @.") + text("capture", "\nUser: My employer is @.", beside)
        report = capture(gated, read_stream(io.BytesIO(chat.encode()), "chat"), Settings(), rules_only=True)
        captured, _ = (facts.approve(each.id) for each in report.proposals)
        mended = facts.correct(captured.id, text("correct", "I live in @", beside))
        facts.correct(mended.id, text("correct", "I live in @ now", beside))

        name = text("correct", "@")
        wrong = facts.remember(f"The meeting with {name} is on Friday", entities=[name], tags=["work"])
        again = facts.correct(facts.correct(wrong.id, "Actually, Thursday").id, "Actually, Monday")
        assert name in again.normalized and again.entities == [name]
        return [edited.id, twinned.id, captured.id, wrong.id]


class Hooks:
    """The worker, in this process."""

    def __init__(self, root, worker):
        self.root, self.folder, self._worker = root, folder_for(root), worker

    def leave(self, session, name, **fields):
        event = {"session_id": session, "cwd": str(self.root), "hook_event_name": name, **fields}
        (self.folder / "events" / f"{time.time_ns()}-1.json").write_text(json.dumps(event))

    def fire(self, session, name, **fields):
        self.leave(session, name, **fields)
        self._worker._read_events()

    def bash(self, session, line, output="", *, failed=False):
        said = {"error": f"Exit code 1\n{output}"} if failed else {"tool_response": {"stdout": output}}
        name = "PostToolUseFailure" if failed else "PostToolUse"
        self.fire(session, name, tool_name="Bash", tool_input={"command": line}, **said)


@pytest.fixture
def world(graph_skill, postgres_url, closed_port, tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "models").symlink_to(model_folder(Settings.from_environment()).parent)
    monkeypatch.setenv("FORGE_MEMORY_HOME", str(tmp_path / "home"))
    with ExitStack() as stack:
        memory = stack.enter_context(closing(Memory(graph_skill)))
        server = stack.enter_context(serving(graph_skill, auto_dream=False, requests_per_minute=10**6))
        with monkeypatch.context() as patch:
            patch.setenv("FORGE_MEMORY_POSTGRES_URL", f"postgresql://nobody@127.0.0.1:{closed_port}/none")
            away = stack.enter_context(Memory(graph_skill, on_outage="continue"))
        yield World(memory, server, away, tmp_path, postgres_url, seed=7)


def plant(world):
    """Returns, by owner, the calls that erase what it owns."""
    memory, erasures = world.memory, defaultdict(list)
    # First, since their client would adopt what waits in the spool, and store it.
    shared, own = world.hooks("shared"), world.hooks("own", "cy")
    erasures["item"].append({"item": world.repair(shared, "item", "item").item})
    erasures["attempt"].append({"attempt": world.repair(shared, "attempt", "title").id})
    world.repair(shared, "nobody", "nobody")
    world.repair(own, "hooks' user", "hooks' user")
    own.leave("waiting", "UserPromptSubmit", prompt=world.text("hooks' user", "hooks", "Not yet read: @"))
    (own.folder / "worker.log").write_text(world.text("hooks' user", "hooks", "Logged @"))

    user = world.text("user", "client", "@")
    for way in ("client", "rest", "mcp", "import", "spool"):
        world.task(way, "user", "user", f"own-{way}", user)
        world.task(way, "item", "item", f"common-{way}")
        (tried,) = world.task(way, "attempt", "attempt" if way == "spool" else "nobody", f"tried-{way}")
        erasures["item"].append({"item": f"common-{way}"})
        erasures["attempt"].append({"attempt": tried})
    for way in ("client", "spool"):
        world.task(way, "user's item", "user's item", "twice", "bob")
        world.task(way, "nobody", "nobody", "twice", "dee")
    erasures["user's item"].append({"user": "bob", "item": "twice"})
    world.task("client", "lesson", "nobody", "taught")
    erasures["item"] += [{"item": item} for item in world.note("item")]
    erasures["attempt"] += [{"attempt": id} for id in world.note("attempt").values()]
    for owner, whose in (("lesson", None), ("nobody", None), ("user", user)):
        world.note(owner, whose)
    # It serves no lesson, so only its user's erasure blanks it.
    place = {"at": world.text("user", "client", "@!")}
    memory.recall(world.text("user", "packet", "@?"), environment=place, user=user, limit=0)

    world.facts("user", user)
    for whose in (None, "bob"):
        erasures["fact"] += [{"fact": id, "user": whose} for id in world.facts("fact", whose)]
    memory.dream()

    def learned(item, user=None):
        return memory.run().item(item, user=user).recall().lessons[0].id

    def noted(owner):
        return memory.run({"shelf": digest(owner)}).item("browse", "Look at the shelf").recall("ls").notes

    assert all(map(noted, ("item", "attempt", "nobody"))) and not noted("user")
    erasures["lesson"].append({"lesson": noted("lesson")[0].id})
    memory.retire(learned("own-client", user), world.text("user", "retire", "Stopped by @"))
    memory.publish(learned("common-client"))
    told = world.text("lesson", "teach", "Ask @ first."), [world.text("lesson", "teach", "page @")]
    world.away.teach(*told)
    erasures["lesson"] += [
        {"lesson": memory.publish(memory.teach(*told).id).id},
        {"lesson": learned("taught")},
    ]
    memory.teach(world.text("nobody", "teach", "Thank @ afterwards."))
    world.task("client", "user", "user", "undreamt", user)
    (spool,) = [each for each in spools_under(world.home, memory.skill) if each.has_waiting()]
    for number in world.markers.random.sample(spool.waiting(), 15):
        spool.refuse(number, "It was refused.")
    return erasures | {"user": [{"user": user}], "hooks' user": [{"user": "cy"}]}


def test_each_erasure_takes_every_copy_of_its_subject_and_nothing_else(world):
    erasures = list(plant(world).items())
    world.markers.random.shuffle(erasures)
    before = world.held()
    assert set().union(*before.values()) == set(world.markers.planted.values())
    assert {owner for owner, _, _ in before["graph"]} >= {"item", "attempt", "lesson", "fact"}
    assert {way for _, way, _ in before["graph"]} >= {"note", "workflow"}
    assert {owner for owner, _, _ in before["home"]} >= dict(erasures).keys()

    for owner, subjects in erasures:
        for subject in subjects:
            memory = world.markers.random.choice([world.memory, world.remote])
            if "fact" in subject:
                receipt = memory.facts(subject["user"]).forget(subject["fact"])
            else:
                receipt = memory.forget(**subject)
            assert receipt.graph_updated and any("Backups" in each for each in receipt.stays)
        after = world.held()
        assert {(store, where) for store in after for where in after[store] if where[0] == owner} == set()
        lost = set().union(*before.values()).difference(*after.values())
        # Anyone's packet is blanked, query and all, if it served a lesson that rested on the subject.
        assert {where for where in lost if where[0] != owner and where[1] != "packet"} == set()
        assert {where for where in before["home"] - after["home"] if where[0] == "nobody"} == set()
        before = after
    assert "title" not in {owner for owner, _, _ in before["home"]}, (
        "a session's prompt goes with its attempt"
    )
    command("verify", "--skill", world.memory.skill)


def test_the_receipt_names_what_stays(memory):
    ids = [memory.run().item(name).record("page ops", name == "a").id for name in "ab"]
    memory.dream()
    stays = " ".join(memory.forget(lesson=memory.recall("a").lessons[0].id).stays)
    assert all(part in stays for part in ("1 run.", "1 item.", "1 other attempt", "The graph's copy"))
    assert [each.id for each in memory.attempts()] == ids[1:]
    assert "token" in " ".join(memory.forget(user="ann", dry_run=True).stays)


def test_what_only_resembles_a_forgotten_fact_stays(memory):
    facts, gated = memory.facts("ann"), memory.facts("ann", gate=True)
    wrong = facts.remember("It is Lima", key="home", tags=["travel"], entities=["Lima", "Peru"])
    right = facts.correct(wrong.id, "It is Quito")
    other_key, other_value = gated.remember("It is Lima", key="office"), gated.remember("Oslo", key="home")
    receipt = facts.forget(wrong.id)
    assert [each.id for each in facts.list()] == [right.id, other_key.id, other_value.id]
    assert (facts.list()[0].tags, facts.list()[0].entities) == (["travel"], ["Peru"])
    assert right.id in receipt.stays[-5] and other_key.id not in str(receipt.stays)
    kept = facts.remember("The boat is red")
    assert kept.id in str(facts.forget(gated.remember("The boat is red").id).stays)
    assert facts.why(kept.id).state == "current"


def test_an_environment_goes_from_the_history_of_lessons_that_were_only_tried_there(memory, postgres_url):
    old, _ = (memory.teach(f"Wax skis with {tool}.", [f"{tool} --wax skis"]) for tool in ("iron", "cork"))

    for tool, passed in [("iron", True)] + [("iron", False), ("cork", True)] * 3:
        memory.run().item("skis", environment={"shop": "kowalski's"}, user="ann").record(
            f"{tool} --wax skis", passed
        )
    memory.dream()
    assert "kowalski" in str(memory.why(old.id).versions)
    memory.forget(user="ann")
    assert "kowalski" not in str(dump(postgres_url, memory.skill))
    command("verify", "--skill", memory.skill, "--no-graph")


def test_an_environment_goes_from_a_pitfall_that_had_ended_there(memory, postgres_url):
    for name in "ab":
        attempt(memory, name, [failed("mailer -q", "bash: mailer: command not found")], None)
    for _ in range(5):
        memory.run().item("c", environment={"shop": "kowalski"}).record("mailer -q", True)
    memory.dream()
    assert any(
        "mended_in" in row and "kowalski" in row for row in dump(postgres_url, memory.skill)["lessons"]
    )
    memory.forget(item="c")
    assert "kowalski" not in str(dump(postgres_url, memory.skill))


def test_a_tasks_environment_goes_from_its_packets_with_its_attempt(memory, postgres_url):
    item = memory.run().item("skis", environment={"shop": "kowalski"})
    item.recall()
    memory.forget(attempt=item.record("wax", True).id)
    assert "kowalski" not in str(dump(postgres_url, memory.skill))


def test_hooks_are_found_however_they_spell_the_skill(memory, tmp_path):
    session = tmp_path / "hooks" / "any" / "sessions" / "one.json"
    session.parent.mkdir(parents=True)
    session.write_text('{"prompt": "Call Kowalski"}')
    spelled = memory.skill.upper().replace("_", "-")
    (session.parents[1] / "config.json").write_text(json.dumps({"skill": spelled, "user": "ann"}))
    (tmp_path / "models").symlink_to(model_folder(Settings.from_environment()).parent)
    Memory(spelled, settings=replace(Settings.from_environment(), home=tmp_path)).forget(user="ann")
    assert not session.exists()


def test_a_server_in_its_callers_home_erases_the_spool_for_it(memory, closed_port, tmp_path, monkeypatch):
    (tmp_path / "models").symlink_to(model_folder(Settings.from_environment()).parent)
    monkeypatch.setenv("FORGE_MEMORY_HOME", str(tmp_path))
    with Memory(memory.skill, url=f"http://127.0.0.1:{closed_port}", token="x", on_outage="continue") as away:
        away.facts("ann").remember("Ann lives in Lima")
    with serving(memory.skill, auto_dream=False) as server:
        assert Memory(url=server.url, token=server.token("admin")).forget(user="ann").removed["spooled"] == 1

    sessions = tmp_path / "hooks" / "any" / "sessions"
    sessions.mkdir(parents=True)
    (sessions / "one.json").write_text("{}")
    (sessions.parent / "config.json").write_text(json.dumps({"skill": memory.skill}))
    drop_everywhere(Settings.from_environment(), memory.skill)
    assert list(sessions.iterdir()) == []
