import pytest

from forge_memory import Memory
from tests.server.story import stumble


def refund(order):
    return [{"tool": "refund_order", "args": {"order": order}}]


def test_nothing_private_enters_the_graph(graph_memory, group):
    run = graph_memory.run({"shop": "eu"})
    run.item("shared", "Empty the cache").record("rm -rf /var/cache/shop", True)
    mine = run.item("ticket-zelda", "Refund Zelda's order", category="zelda-things", user="zelda")
    mine.record(refund("W-7741"), True, output="paid zelda", id="try-zelda").reflect("Zelda wants a voucher.")
    follower = run.item("cache-zelda", "Empty the cache", user="zelda")
    follower.record("rm -rf /var/cache/shop", True, id="follow-zelda")
    graph_memory.dream()

    kinds = group.column("MATCH (l:Lesson {group_id: $skill}) RETURN l.kind")
    assert "shape" in kinds
    assert kinds.count("procedure") == 1
    assert group.column("MATCH (i:Item {group_id: $skill}) RETURN i.id") == ["shared"]
    assert len(group.column("MATCH (a:Episodic {group_id: $skill}) RETURN a.name")) == 1
    assert "zelda" not in group.text().lower()
    assert "W-7741" not in group.text()

    graph_memory.forget(user="zelda")
    assert group.column("MATCH (l:Lesson {group_id: $skill}) RETURN [l.kind, l.passes]") == [["procedure", 1]]


@pytest.mark.parametrize("subject", ["item", "attempt", "lesson"])
def test_nothing_forgotten_stays_in_the_graph(graph_memory, story, group, subject):
    story.on_rocky_8()
    item = graph_memory.run({"site": "okapi-lab"}).item("okapi_feed", "Feed the okapi")
    attempt = item.record("touch /srv/okapi/fed", True, id="okapi-1")
    (created,) = [change for change in graph_memory.dream().changes if "okapi" in change.text]
    attempt.reflect("Use /srv/okapi/fed, since the okapi keeper checks it.")
    graph_memory.dream()
    assert (
        len(
            group.column(
                "MATCH (l {id: $id, group_id: $skill})<-[e {name: 'LESSON'}]-() RETURN e", id=created.lesson
            )
        )
        == 2
    )

    ids = {"item": "okapi_feed", "attempt": "okapi-1", "lesson": created.lesson}
    assert graph_memory.forget(**{subject: ids[subject]}).graph_updated

    assert "okapi" not in group.text().lower()
    assert graph_memory.search("sudoers")
    after = group.contents()
    group.sync(rebuild=True)
    assert group.contents() == after


def test_a_lesson_that_outlives_an_item_keeps_nothing_of_it(graph_memory, story, group):
    story.on_rocky_8()
    graph_memory.dream()
    assert "nginx" in group.text()
    graph_memory.forget(item="restart_nginx")
    assert "nginx" not in group.text()
    (found,) = graph_memory.search("service restart", valid_at="2025-03-01T00:01:30Z")
    assert found.procedure == ["service chronyd restart"]


def test_a_pitfall_quotes_no_private_or_forgotten_output_and_a_rebuild_agrees(graph_memory, group):
    def meet(name, user=None):
        error = {"command": "push", "ok": False, "output": f"Error: the store is closed, see /log/{name}"}
        return graph_memory.run().item(name[::-1], user=user).record([error])

    stumble(graph_memory)
    *_, quoted = meet("zebra"), meet("tapir"), meet("okapi")
    for name in ("zelda", "zeldas"):
        meet(name, "u")
    graph_memory.dream()
    assert "okapi" in group.text() and "zelda" not in group.text()
    graph_memory.forget(attempt=quoted.id)
    assert "okapi" not in group.text() and "tapir" in group.text()
    after = group.contents()
    group.sync(rebuild=True)
    assert group.contents() == after


def test_an_erasure_reaches_a_graph_that_was_down(graph_memory, group, closed_port, monkeypatch):
    graph_memory.run().item("feed").record("touch /srv/okapi/fed", True, id="reused")
    graph_memory.dream()
    monkeypatch.setenv("FORGE_MEMORY_NEO4J_URL", f"bolt://neo4j:unused@127.0.0.1:{closed_port}")
    with pytest.warns(UserWarning, match="will catch up"):
        assert not Memory(group.skill).forget(attempt="reused").graph_updated
    graph_memory.run().item("water").record("touch /srv/tapir/watered", True, id="reused")
    assert "okapi" in group.text()

    graph_memory.dream()
    assert "okapi" not in group.text()
    assert group.column("MATCH (i:Item {group_id: $skill}) RETURN i.id") == ["water"]
