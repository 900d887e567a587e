"""The page's routes: their figures, whose data they show, and the role behind the admin's view."""

import re
from pathlib import Path

import pytest

from forge_memory import ForgeMemoryError
from forge_memory.postgres.page import across
from forge_memory.postgres.skills import skill_url
from forge_memory.server.page import site
from tests.browser.story import tell

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")

SECRET = "zebrawood"


def reader(server, role="admin", **bounds):
    client = server.client(role, **bounds)

    def get(name, status=200, **params):
        response = client.get(f"/page/skills/{server.skill}/{name}", params=params)
        assert response.status_code == status, response.text
        return response.json()

    return get


@pytest.fixture(scope="module")
def private(operator):
    """Shared history, then a user's private items, which follow a shared lesson in that user's shop."""
    tell(operator)
    with operator.run({"shop": SECRET}, id=f"run-{SECRET}", target=SECRET) as run:
        for name in ("billing", "search"):
            item = run.item(f"quiet_{name}", f"Lower the log level of {name} {SECRET}", user="u2")
            item.recall()
            attempt = item.record([f"tee conf.d/{name}.conf < warn.txt", f"sh bin/reload {name}"], True)
            attempt.reflect(f"Mind the {SECRET}.")
    operator.run(id="run-3").item(SECRET, user="u2").record(f"touch {SECRET}", False, output=SECRET)
    operator.dream()
    operator.facts("u2").remember(f"My desk is made of {SECRET}")
    operator.facts("u2", gate=True).remember(f"My chair is made of {SECRET} too")
    return attempt


def test_the_page_needs_a_session_and_comes_with_a_strict_policy(shared_server):
    assert shared_server.anonymous().get("/").headers["location"] == "/sign-in"
    assert shared_server.anonymous().get(f"/page/skills/{shared_server.skill}/overview").status_code == 401
    policy = shared_server.client().get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "require-trusted-types-for 'script'" in policy
    assert "unsafe" not in policy


def test_the_pages_routes_are_not_in_the_public_schema(shared_server):
    paths = shared_server.anonymous().get("/openapi.json").json()["paths"]
    assert paths and all(path.startswith("/v1/") for path in paths)


def test_no_static_file_names_another_host():
    files = [path for path in (Path(site.__file__).parent / "static").rglob("*") if path.is_file()]
    urls = {url for path in files for url in re.findall(r"https?://[^\s\"')]+", path.read_text())}
    assert urls == {"http://www.w3.org/2000/svg"}


def test_a_bound_token_sees_nothing_of_another_user(shared_server, private):
    everything, theirs = reader(shared_server), reader(shared_server, user="u2")
    lessons = [row["id"] for row in everything("lessons")["rows"]]

    def every_view(get):
        own = {row["id"] for row in get("lessons")["rows"]}
        views = {name: get(name) for name in ("overview", "lessons", "dream", "facts", "inbox")}
        views["items"] = get("run/items", id="run-3")
        views["lesson"] = [get("lesson", 200 if id in own else 404, id=id) for id in lessons]
        return {name: SECRET in str(view) for name, view in views.items()}

    assert all(every_view(theirs).values())
    stranger = reader(shared_server, user="u1")
    assert not any(every_view(stranger).values())
    assert stranger("users")["rows"] == [] and stranger("waiting") == 0
    stranger("attempt", 404, id=private.id)
    stranger("run", 404, id=f"run-{SECRET}")
    stranger("comparison", 404, before="run-1", after=f"run-{SECRET}", change="lost")
    stranger("facts", 403, user="u2")


def test_rates_count_each_item_once_by_its_standing_verdict(server, memory):
    first, second = memory.run(id="first"), memory.run(id="second")
    for id, passed in {"kept": True, "lost": True, "won": False, "voided": True}.items():
        first.item(id).record("true", passed)
    second.item("kept").record("true", True)
    second.item("lost").record("true", True).verdict(passed=False)
    for passed in (None, False, True):
        second.item("won").record("true", passed)
    second.item("voided").record("true", False).verdict(void=True)
    second.item("new").record("true", True)
    get = reader(server)
    latest = get("overview")["runs"][0]
    wanted = {"attempts": 7, "judged": 4, "passed": 3, "first_try": 2, "won": 1, "lost": 1, "compared": 3}
    assert {name: latest[name] for name in wanted} == wanted
    compared = get("comparison", before="first", after="second", change="won")
    assert compared["counts"] == {
        "lost": 1,
        "won": 1,
        "not_compared": 2,
        "still_failing": 0,
        "still_passing": 1,
    }
    (won,) = compared["tasks"]
    assert [compared["attempts"][won[side]]["passed"] for side in ("before", "after")] == [False, True]


def test_a_run_is_open_from_when_it_asks_memory_until_it_ends(server, memory):
    run, get = memory.run(id="night"), reader(server)
    run.item("imported").record("true", True)
    assert (get("run", id="night")["open"], memory.why("night").state) == (False, "ended")
    item = run.item("live")
    item.recall()
    item.record("true", True)
    assert (get("run", id="night")["open"], memory.why("night").state) == (True, "open")
    run.close()
    assert not get("run", id="night")["open"]


def test_a_short_run_in_between_hides_no_loss(server, memory):
    for run, verdicts in {"full": [1, 0, 0, 1, 1], "smoke": [1], "last": [1, 1, 1, 0]}.items():
        for number, passed in enumerate(verdicts):
            memory.run(id=run).item(f"task-{number}").record("true", bool(passed))
    counts = {"still_passing": 1, "won": 2, "lost": 1, "not_compared": 1, "still_failing": 0}
    assert reader(server)("overview")["latest"] == {"before": "full", "after": "last", "counts": counts}


def test_wins_are_counted_across_the_edge_of_a_page(memory):
    for number in range(27):
        memory.run(id=f"r{number}").item("flaky").record("true", number % 2 == 0)
    runs = memory.runs(limit=25).runs + memory.runs(offset=25).runs
    assert [run.id for run in runs] == [f"r{number}" for number in reversed(range(27))]
    assert [run.won + run.lost for run in runs] == [1] * 26 + [0]


@pytest.mark.parametrize(
    ("name", "params", "status"),
    [
        ("lessons", {"q": "a\x00b %_\\"}, 200),
        ("lessons", {"offset": 10**6}, 200),
        ("lessons", {"offset": -1}, 422),
        ("lesson", {"id": "a\x00b"}, 422),
        ("dream", {"number": 999}, 404),
        ("dream", {"number": 10**20}, 422),
        ("comparison", {"before": "\x00", "after": "run-1", "change": "lost"}, 422),
        ("facts", {"user": "\x00"}, 422),
    ],
)
def test_odd_parameters_get_a_plain_answer(shared_server, name, params, status):
    assert reader(shared_server)(name, status, **params)


def test_reading_across_skills_is_for_admins_and_is_logged(shared_server, new_skill, private):
    assert shared_server.client("reviewer").get("/page/across").status_code == 403
    assert shared_server.client("admin", user="u2").get("/page/across").status_code == 403
    other = new_skill().skill
    wide = shared_server.client("admin", skills=[shared_server.skill, other])
    assert len(wide.get("/page/across", params={"q": "wider"}).json()["rows"]) == 2

    found = shared_server.client("admin").get("/page/across", params={"q": "the"}).json()
    [row] = found["rows"]
    assert (row["runs"], row["attempts"], row["pass_rates"]) == (3, 15, [1, 0, 0.75])
    assert row["matches"] and SECRET not in str(found)
    assert [(read["reader"], read["query"]) for read in found["reads"]] == [(shared_server.minted[-1], "the")]


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM {}.lessons",
        "SELECT output FROM {}.attempts",
        "SELECT body FROM {}.facts",
        "SELECT * FROM _forge.skills",
        "DELETE FROM _forge.reads_across",
    ],
)
def test_the_reading_role_can_neither_write_nor_read_more(postgres_url, operator, statement):
    with (
        pytest.raises(ForgeMemoryError, match=r"permission denied|read-only"),
        across.reading(postgres_url, [operator.skill], "test", "") as connection,
    ):
        assert connection.execute("SELECT current_user").fetchone() == (across.READER_ROLE,)
        connection.execute(statement.format(operator.skill))


def test_a_skills_own_credential_cannot_read_across(postgres_url, operator):
    with pytest.raises(ForgeMemoryError, match="bootstrap credential"):
        across.read(skill_url(postgres_url, operator.skill), [operator.skill], "test", "")


def test_a_page_past_the_end_is_the_last_one(server, memory):
    memory.facts(gate=True).remember_many({"text": f"Shelf {n} is full", "key": f"s{n}"} for n in range(25))
    found = reader(server)("inbox", offset=25)
    assert (found["offset"], len(found["rows"])) == (0, 25)


def test_a_try_sees_no_other_users_lessons(shared_server, private):
    def tried(bound, **asked):
        asked |= {"task": "quiet_billing", "environment": {"shop": "other"}}
        return shared_server.client(user=bound).post(f"/page/skills/{shared_server.skill}/try", json=asked)

    assert SECRET in tried("u2").text and SECRET not in tried("u1").text
    assert tried("u1", user="u2").status_code == 403


def test_what_is_taught_again_after_a_revert_is_served(memory):
    lesson = memory.teach("Check the disk first.")
    memory.revert("D-1")
    memory.teach("Check the disk first.")
    assert [each.id for each in memory.recall("check the disk").lessons] == [lesson.id]
