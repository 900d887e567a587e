import re
import shutil
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from forge_memory import ConflictError, InvalidInputError, Memory, MetricsCollector
from forge_memory.core.observing import tallies
from forge_memory.core.observing.calls import observing
from forge_memory.engine.dreaming import update_graph
from tests.client.helpers import attempt
from tests.server.conftest import serving

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")
PAGE = (Path(__file__).parents[2] / "docs/operate/monitoring.md").read_text()


def scrape(*skills):
    registry = CollectorRegistry()
    registry.register(MetricsCollector(*skills))
    return parsed(generate_latest(registry).decode())


def answered(skill, *, graph=False):
    """A scrape gives a store only seconds, which a busy machine may not allow it."""
    for _ in range(20):
        found = scrape(skill)
        if found.get(("skill_up", skill)) and found["graph_up",] >= graph:
            return found
    raise AssertionError(found)


def parsed(text):
    """By short name and then the labels' values, in the order of the labels' names."""
    return {
        (each.name.removeprefix("forge_memory_"), *(v for _, v in sorted(each.labels.items()))): each.value
        for family in text_string_to_metric_families(text)
        for each in family.samples
    }


def test_calls_failed_writes_and_caches_are_counted(memory):
    before, item = scrape(), memory.run().item("disk", "Free the disk")
    item.record("rm big", True, id="a")
    with pytest.raises(ConflictError):
        item.record("rm other", True, id="a")
    with pytest.raises(InvalidInputError):
        item.recall(limit=-1)
    item.recall(), item.recall()
    rise = {key: value - before.get(key, 0) for key, value in scrape().items()}
    assert (rise["call_seconds_count", "record"], rise["call_seconds_count", "recall"]) == (2, 3)
    assert rise["errors_total", "invalid_input", "recall"] == rise["errors_total", "conflict", "record"] == 1
    assert (rise["failed_writes_total", "conflict"], rise["failed_writes_total", "invalid_input"]) == (1, 0)
    assert rise["call_seconds_sum", "record"] > 0
    assert any(value for key, value in rise.items() if key[0] == "cache_hits_total")


def test_a_bucket_holds_all_calls_up_to_its_bound():
    for seconds in (0.001, 0.0011, 9999):
        tallies.add_duration("measured", seconds)
    found = scrape()
    bounds = ("0.0005", "0.001", "0.002", "600.0", "+Inf")
    assert [found["call_seconds_bucket", each, "measured"] for each in bounds] == [0, 1, 2, 2, 3]


def test_a_forked_child_counts_from_zero():
    program = """
import os
from forge_memory.core.observing import tallies
tallies.add(("errors", "a", "b"))
if not os.fork():
    os._exit(len(tallies.totals().counts))
assert os.wait()[1] == 0 and tallies.totals().counts"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_an_unforeseen_error_is_counted_and_passed_on():
    with pytest.raises(ZeroDivisionError), observing("measured", "ops"):
        divmod(7, 0)
    assert scrape()["errors_total", "internal", "measured"] >= 1


def test_pending_evidence_and_graph_lag_follow_the_dream(graph_memory):
    skill = graph_memory.skill
    attempt(graph_memory, "disk", ["rm big"])
    waiting = answered(skill)
    assert waiting["pending_evidence", skill] >= 1
    assert ("last_dream_timestamp_seconds", skill) not in waiting
    graph_memory.dream(graph=False)
    behind = answered(skill, graph=True)
    assert (behind["pending_evidence", skill], behind["graph_lag_lessons", skill]) == (0, 1)
    assert behind["graph_lag_seconds", skill] > 0
    assert behind["last_dream_timestamp_seconds", skill] > 1e9
    update_graph(graph_memory._skill)
    level = answered(skill, graph=True)
    assert (level["graph_up",], level["graph_lag_lessons", skill], level["graph_lag_seconds", skill]) == (
        1,
        0,
        0,
    )


def test_sizes_and_a_skill_that_is_locked(memory, postgres_url):
    skill, empty = memory.skill, answered(memory.skill)
    for number in range(3):
        attempt(memory, f"item {number}", ["ls"])
    with psycopg.connect(postgres_url) as connection:
        connection.execute(f"ANALYZE {skill}.attempts")
        connection.commit()
        found = answered(skill)
        assert found["rows", skill, "attempts"] >= 3
        assert found["size_bytes", skill] > empty["size_bytes", skill] > 0
        assert (found["graph_up",], ("graph_lag_lessons", skill) in found) == (0, False)
        connection.execute(f"LOCK {skill}.pending")
        assert (found["skill_up", skill], scrape(skill)["skill_up", skill]) == (1, 0)


def test_a_scrape_starts_nothing_and_says_what_is_down(tmp_path, closed_port, monkeypatch):
    monkeypatch.setenv("FORGE_MEMORY_HOME", str(tmp_path))
    assert (scrape("ops")["postgres_up",], list(tmp_path.iterdir())) == (0, [])
    monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", f"postgresql://a@127.0.0.1:{closed_port}/d")
    assert scrape("ops")["postgres_up",] == 0


def test_spooled_writes_are_counted_while_postgres_is_down(tmp_path, closed_port, monkeypatch):
    monkeypatch.setenv("FORGE_MEMORY_HOME", str(tmp_path))
    monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", f"postgresql://a@127.0.0.1:{closed_port}/d")
    with Memory("ops", on_outage="continue") as memory:
        item = memory.run().item("disk")
        item.record("ls", True)
        before = scrape("ops")
        item.record("df", True)
        after = scrape("ops")
    for key in (("spooled_writes", "ops", "waiting"), ("outage_events_total", "spooled")):
        assert after[key] == before[key] + 1
    assert ("spooled_writes", "ops", "waiting") not in scrape("other")


def test_the_route_shows_a_token_its_own_skills_and_no_text(memory):
    attempt(memory, "canary-item", ["canary-command"], user="canary-user")
    with serving(memory.skill, auto_dream=False) as server:
        assert server.anonymous().get("/metrics").status_code == 401
        assert server.client(user="ana").get("/metrics").status_code == 403
        server.client().get("/canary-path?user=canary-user")
        own, other = server.client().get("/metrics"), server.client(skills=["other"]).get("/metrics")
    assert own.headers["content-type"].startswith("text/plain; version=0.0.4")
    assert parsed(own.text)["pending_evidence", memory.skill] >= 1
    assert parsed(own.text)["http_responses_total", "403"] >= 1
    assert "canary" not in own.text
    assert memory.skill not in other.text
    names = set(re.findall(r"^# TYPE (\w+)", own.text, re.MULTILINE))
    assert {
        f"forge_memory_{name}" for name in re.findall(r"^\| `(\w+)` \| [chg]", PAGE, re.MULTILINE)
    } == names


def test_the_command(memory, command):
    attempt(memory, "disk", ["ls"])
    assert parsed(command("metrics", "--skill", memory.skill))["pending_evidence", memory.skill] >= 1
    found = command("metrics", "--skill", memory.skill, "--json")
    assert {"name": "forge_memory_skill_up", "labels": {"skill": memory.skill}, "value": 1} in found
    assert "no skill 'absent'" in command("metrics", "--skill", "absent", fails=True)


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool, from Debian's prometheus")
def test_prometheus_accepts_the_metrics_and_the_documented_alerts(memory, tmp_path):
    (tmp_path / "rules.yml").write_text(re.search(r"```yaml\n(groups:.*?)```", PAGE, re.DOTALL)[1])
    subprocess.run(["promtool", "check", "rules", tmp_path / "rules.yml"], check=True)
    registry = CollectorRegistry()
    registry.register(MetricsCollector(memory.skill))
    subprocess.run(["promtool", "check", "metrics"], input=generate_latest(registry), check=True)
