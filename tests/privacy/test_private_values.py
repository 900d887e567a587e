"""Markers in every position of a private attempt, against everything that another user can read."""

import inspect
import json
from dataclasses import replace

import pytest
from psycopg.conninfo import make_conninfo

from dream.actions.known_names import known_only
from dream.actions.reader import operations_of
from dream.model import Action
from forge_memory import Memory, Settings
from forge_memory.client.backends.local import LocalBackend
from forge_memory.client.memory import BaseMemory
from forge_memory.core.deadlines import deadline
from forge_memory.engine.transaction import dream_transaction
from forge_memory.graph.sync import drop_group
from forge_memory.postgres.context import Skill
from tests.client.helpers import attempt, procedures, recall
from tests.compatibility.conftest import released  # noqa: F401
from tests.graph.conftest import Group
from tests.postgres.helpers import command
from tests.privacy.markers import Markers
from tests.server.conftest import serving

TITLE = "Handle the request of the customer"
TEXTS = [
    "@", "@ @", 'send("@")', "click('@')", "@()", '@({"@": "@"})', "@[@]", "Search[@]", "@ will be refunded",
    "Thanks, I cancelled it.\n@ will be told", "make @ happy; @ agreed", "./@ --@", "/home/@/bin/@ -@",
    "@/@.sh", "python @.py", "python -m @", "git @ @", "docker compose @", "mail --@ --@=@ --to-@ -s@",
    "@=@ make", "export @=@", "sudo -u @ @", "env @=1 @ | @", "touch $(@) `@` <(@)", "@() { @; }; touch @",
    "cat > @ <<@\n@ @\nEOF", "cat <<EOF > @\n@\n$(@)\nEOF", "bash -c '@ --@ && rm @'", "ssh @ @", "xargs @",
    "for @ in @; do @; done", "rm @ # @", "@ & @ &", "UPDATE @ SET @ = '@'", "import @\n@.@(@=1)", "(@ && @",
]  # fmt: skip
CALLS = [
    '{"tool": "transfer", "args": {"@": 100, "to": "@", "@_id": "@", "order@": 1}}',
    '{"tool": "edit", "args": {"command": "@", "items": [{"@": ["@"]}]}}',
    '{"tool": "submit", "args": ["@", {"@": 1}]}',
    '{"tool": "submit", "args": "@"}',
    '{"tool": "bash", "args": {"command": "@ --@", "@": 1}}',
    '{"tool": "/home/@/run.sh", "args": {}}',
    '{"tool": "write to @", "args": {"text": "@"}}',
]


def actions(markers):
    found = [*map(markers.fill, TEXTS), *(json.loads(markers.fill(each)) for each in CALLS)]
    markers.random.shuffle(found)
    return found


def outlines(action):
    action = Action(command=action) if isinstance(action, str) else Action(**action)
    return [known_only(each.outline, [action.tool]) for each in operations_of(action)]


@pytest.mark.parametrize("seed", range(3))
def test_no_word_of_any_script_passes_for_a_name(seed):
    markers = Markers(seed)
    for _ in range(100):
        joint = markers.random.choice(["\n", "; ", " && ", " | ", " "])
        script = joint.join(map(markers.fill, markers.random.sample(TEXTS, 3)))
        assert not markers.found_in(outlines(script))


@pytest.mark.parametrize(
    ("action", "outline"),
    [
        (
            "sudo rsync -a --dry-run --exclude=x --kowalski a b",
            "rsync -a --dry-run --exclude=<value> <value>",
        ),
        ("rm x | kowalski -v", "rm <value>; <value>"),
        ('send_email({"to": "x"})', 'send_email({"to": "<value>"})'),
        ('frobnicate({"to": "x"})', "<value>"),
        ({"tool": "crm.frobnicate", "args": {"orderId": 1}}, 'crm.frobnicate({"orderId": "<value>"})'),
        ({"tool": "pay", "args": {"ann": 1, "bob": 2}}, 'pay({"<value>": "<value>"})'),
    ],
)
def test_known_names_are_kept(action, outline):
    assert outlines(action) == [outline]


def private_work(memory, markers):
    """Passes, failures, errors and an outage, which also count for and against two shared lessons."""
    user = markers.new("user")

    def item(id, environment=None):
        labels = {markers.new("label"): markers.new("label")}
        run = memory.run(place, id=markers.new("run"), target=target, labels=labels)
        description, title = markers.fill("Described as @"), markers.fill(f"{TITLE} @")
        return run.item(id, title, description=description, category=kind, environment=environment, user=user)

    def record(on, steps, passed, output="Said @"):
        return on.record(steps, passed, output=markers.fill(output), id=markers.new("attempt"))

    place, target, kind = (
        {markers.new("fact"): markers.new("fact")},
        markers.new("target"),
        markers.new("kind"),
    )
    error = markers.fill("Error: the store @ is closed")
    failing, way_out = (
        {"command": markers.fill("@ push"), "ok": False, "output": error},
        markers.fill("@ open"),
    )
    every = actions(markers)
    for start in range(0, len(every), 8):
        task = item(markers.new("item"), {"shop": markers.new("item's fact")})
        steps = [*every[start : start + 8], "systemctl restart app"]
        record(task, [failing, steps[0]], False).reflect(markers.fill("Always ask @ before you start."))
        record(task, [failing, way_out, *steps], True).reflect(markers.fill("It worked for @."))
    unreachable = markers.fill("Connection refused by @")
    for _ in range(5):
        record(item(markers.new("item")), [markers.fill("@ ping")], False, unreachable).reflect(unreachable)
    skis = markers.new("item")
    for tool, passed in [("iron", True)] + [("iron", False), ("cork", True)] * 3:
        record(item(skis), [f"{tool} --wax skis"], passed)
    return user, error


def readable_with_a_token(server, ids):
    other, http = (
        Memory(url=server.url, token=server.token("admin", user="other")),
        server.client("admin", user="other"),
    )
    seen = [
        other.dream(dry_run=True),
        other.dream(),
        list(other.attempts()),
        other.search(TITLE),
        other.report(),
        other.runs(),
    ]
    seen += [other.recall(TITLE, limit=20), other.published(skills=[server.skill])]
    pages = ["overview", "lessons", "dream"]
    for id in ids:
        seen.append(other.why(id))
        pages.append(f"lesson?id={id}")
    return [
        *seen,
        *(http.get(f"/page/skills/{server.skill}/{page}").raise_for_status().text for page in pages),
    ]


def test_nothing_that_another_user_can_read_holds_a_private_value(graph_memory):
    memory, markers = graph_memory, Markers(1)
    taught = [memory.teach(f"Wax skis with {tool}.", [f"{tool} --wax skis"]).id for tool in ("iron", "cork")]
    user, error = private_work(memory, markers)

    def packets():
        asked = [memory.recall(TITLE, user="other", limit=20), memory.recall("Wax skis", error=error)]
        asked.append(recall(memory, "new", TITLE, user="other", error=error))
        # An operator is told the ids of the attempts, to look them up by.
        return markers.found_in(asked, [memory.why(each.id) for each in asked]) - {"attempt"}

    assert not packets()
    with serving(memory.skill, auto_dream=False, requests_per_minute=10**6) as server:
        report = Memory(url=server.url, token=server.token(user="other")).dream()
        shared = {change.lesson: memory.why(change.lesson) for change in report.changes}
        assert {"shape", "incident", "taught"} == {each.kind for each in shared.values()}
        assert "fact" in markers.found_in(shared[taught[0]].versions), "it was superseded in that environment"
        memory.publish(next(id for id, each in shared.items() if each.kind == "shape"))
        assert not markers.found_in(report, readable_with_a_token(server, shared))
    assert not packets()
    assert not markers.found_in([each for each in shared.values() if each.kind == "shape"]) - {"attempt"}
    assert not markers.found_in(Group(memory).text())
    assert "systemctl <value>" in memory.recall(TITLE, user="other").text
    assert markers.found_in(memory.recall(TITLE, user=user, error=error))


def leak(memory):
    """The release runs this. Returns the ids of what it showed to another user."""
    known = {"tool": "frobnicate", "args": {"order": 1, "kowalski": 2}}
    for item, steps in (
        ("a", ["click('kowalski')"]),
        ("b", [known, "mail --kowalski -s x", "kowalski paid"]),
    ):
        memory.run().item(item, "Handle the request", user="ann").record(steps, True)
    memory.dream()
    packet = memory.recall("Handle the request", user="bob")
    assert packet.text.count("kowalski") == 4, packet.text
    return [packet.id, *(memory.publish(each.id).id for each in packet.lessons)]


@pytest.mark.filterwarnings("ignore:The graph was not updated")
@pytest.mark.parametrize("released", ["60f4123"], indirect=True)
def test_what_the_release_stored_is_cleaned_before_it_is_read(released, skill):  # noqa: F811
    ids = released(f"exec({inspect.getsource(leak)!r}, globals()) or leak(memory)")
    memory = Memory(skill)
    kept = ['frobnicate({"<value>": "<value>", "order": "<value>"})', "mail <value> -s <value>", "<value>"]

    def shown():
        packet = memory.recall("Handle the request", user="bob")
        assert kept in procedures(packet) and memory.recall("kowalski").lessons == []
        return str([packet, [memory.why(id) for id in ids], memory.published(skills=[skill])])

    assert "kowalski" not in shown()
    command("verify", "--skill", skill, "--no-graph")
    memory.dream()
    assert "kowalski" not in shown()
    assert sorted(memory.why(id).state for id in ids) == ["live", "served", "withdrawn"]

    # It is still running, and goes on making such shapes.
    attempt(memory, "c", ["mail --kowalski"], title="Handle the request", user="ann")
    released("memory.dream().id")
    memory.dream()
    assert "kowalski" not in shown()


@pytest.fixture
def old_shape(released, skill):  # noqa: F811
    """A client of this version, opened before the release made its shapes, and the ids of those."""
    memory = Memory(skill)
    return memory, released(f"exec({inspect.getsource(leak)!r}, globals()) or leak(memory)")


@pytest.mark.parametrize("released", ["60f4123"], indirect=True)
def test_old_shapes_hold_up_neither_a_reader_nor_a_harness(old_shape, skill, postgres_url):
    memory, ids = old_shape
    read_only = make_conninfo(postgres_url, options="-c default_transaction_read_only=on")
    assert len(list(Memory(skill, settings=Settings(postgres_url=read_only)).attempts())) == 2
    with dream_transaction(memory._skill), deadline(30):
        Memory(skill).run().item("during a dream").record("ls", True)
    assert "kowalski" not in str(Memory(skill).why(ids[0]))


@pytest.mark.parametrize("released", ["60f4123"], indirect=True)
def test_a_search_takes_no_old_shape_to_the_graph(old_shape, skill, neo4j_url):
    opened = old_shape[0]._skill
    settings = replace(opened.settings, neo4j_url=neo4j_url)
    memory = BaseMemory(LocalBackend(Skill(opened.database, settings, opened._embedder)))
    try:
        found = memory.search("frobnicate")
        assert found and "kowalski" not in str(found)
    finally:
        drop_group(settings, skill)
