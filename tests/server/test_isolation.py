"""No token reaches another skill or user, on any route. The routes come from the app itself."""

import itertools
import re
from types import SimpleNamespace

import pytest
from fastapi.routing import iter_route_contexts
from pydantic import BaseModel

from forge_memory import AccessError, Memory, NotFoundError

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")

BOBS, OTHER_SKILLS = "zebrawood", "quetzalite"
TOPIC = "refund invoice"
# A route that needs no token has to be listed here, by someone who has checked that it holds no data.
PUBLIC = {"/", "/sign-in", "/openapi.json", "/v1/health", "/page/static/{path}"}


def fill(memory, user, mark):
    """Some of everything, with the mark in every text. Returns the ids, which hold no mark."""
    with memory.run({"os": "rocky"}) as run:
        item = run.item("ticket", f"{TOPIC} {mark}", description=mark, environment={"shop": mark}, user=user)
        item.record(f"cancel {mark}", False, output=f"error: {mark}")
        attempt = item.record({"tool": "refund", "args": {"to": mark}}, True, output=mark)
        attempt.reflect(f"Always {TOPIC} for {mark}.")
    dream, packet = memory.dream(), item.recall(f"{TOPIC} {mark}")
    item.record(f"undreamt {mark}", True)
    early = [lesson.id for lesson in item.recall().lessons]
    fact = memory.facts(user).remember(f"My {TOPIC} is {mark}", key="invoice", value=mark, tags=[mark])
    proposal = memory.facts(user, gate=True).remember(f"The {TOPIC} went to {mark}")
    lessons = {*early, *(change.lesson for change in dream.changes)}
    return [run.id, "ticket", attempt.id, packet.id, dream.id, fact.id, proposal.id, *sorted(lessons)]


@pytest.fixture(scope="module")
def world(operator, new_skill, shared_server):
    other = new_skill()
    ids, other_ids = fill(operator, "bob", BOBS), fill(other, None, OTHER_SKILLS)
    other.publish(other.teach(f"{TOPIC} with {OTHER_SKILLS}").id)
    operator.dream()
    return SimpleNamespace(other=other, ids=ids, other_ids=other_ids, routes=routes_of(shared_server.app))


def routes_of(app):
    return [
        (method, route) for route in iter_route_contexts(app.routes) for method in route.methods or ["GET"]
    ]


def parameters(dependant, kind):
    found = list(getattr(dependant, kind, ()))
    return found + [each for sub in getattr(dependant, "dependencies", ()) for each in parameters(sub, kind)]


def arguments(fields, id, user, subject):
    """Aims every required field at `id`, and every search at the topic."""
    given = {}
    for name, field in fields.items():
        if name in ("query", "q", "text"):
            given[name] = TOPIC
        elif name == "user":
            given |= {"user": user} if user else {}
        elif name == "passed":
            given[name] = False
        elif name == "facts":
            given[name] = [{"text": TOPIC, "id": id}]
        elif isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            given[name] = arguments(field.annotation.model_fields, id, user, subject)
        elif field.is_required() or name == subject:
            given[name] = 1 if field.annotation is int else id
    return given


def requests(method, route, skill, ids, users):
    dependant = getattr(route, "dependant", None)
    query = {each.alias: each.field_info for each in parameters(dependant, "query_params")}
    bodies = [each.field_info.annotation for each in parameters(dependant, "body_params")]
    body = next((each.model_fields for each in bodies if hasattr(each, "model_fields")), None)
    subjects = [None, *({"item", "attempt", "lesson", "run", "packet"} & {*query, *(body or ())})]
    seen = []
    for id, user, subject in itertools.product(ids, users, subjects):
        request = {
            "method": method,
            "url": re.sub(r"\{\w+}", id, route.path_format.replace("{skill}", skill)),
            "params": arguments(query, id, user, subject) | ({"skill": skill} if "skill" in query else {}),
            "json": None if body is None else arguments(body, id, user, subject),
        }
        if request not in seen:
            seen.append(request)
            yield request


def rows(memory, user=None):
    """Every row of the skill or, with a user, every row of that user's and the verdicts on their attempts."""
    with memory._skill.database.transaction(all_users=True) as connection:
        tables = connection.execute(
            """SELECT DISTINCT table_name FROM information_schema.columns
               WHERE table_schema = %s AND (%s::text IS NULL OR column_name = 'user_id')""",
            [memory.skill, user],
        ).fetchall()
        queries = [
            f"SELECT t::text FROM {table} t" + (" WHERE user_id = %(u)s" * bool(user)) for (table,) in tables
        ]
        queries.append(
            "SELECT v::text FROM verdicts v JOIN attempts a ON a.id = attempt_id AND user_id = %(u)s"
        )
        return sorted(row[0] for query in queries for row in connection.execute(query, {"u": user}))


def sweep(client, routes, skill, ids, users):
    return [
        (route.path_format, request, client.request(**request))
        for method, route in routes
        for request in requests(method, route, skill, ids, users)
    ]


def showing(mark, answers):
    return {path for path, _, answer in answers if mark in answer.text}


def test_the_sweep_does_find_private_text_with_a_token_that_may_read_it(shared_server, world):
    reads = [
        (m, r) for m, r in world.routes if m == "GET" or r.path.endswith(("search", "context", "recall"))
    ]
    answers = sweep(shared_server.client("admin"), reads, shared_server.skill, world.ids, ["bob"])
    found = {path.removeprefix("/v1/skills/{skill}") for path in showing(BOBS, answers)}
    assert found >= {
        "/why",
        "/attempts",
        "/attempt",
        "/recall",
        "/inbox",
        "/facts",
        "/facts/why",
        "/facts/search",
    }


def test_every_route_but_the_public_ones_needs_a_token(shared_server, world):
    answers = sweep(shared_server.anonymous(), world.routes, shared_server.skill, ["x"], [None])
    assert {path for path, _, answer in answers if answer.status_code != 401} <= PUBLIC
    assert not showing(shared_server.skill, answers)


def test_every_write_of_a_session_needs_the_csrf_token(shared_server, world):
    browser = shared_server.anonymous()
    browser.get(shared_server.link())
    writes = [(m, r) for m, r in world.routes if m not in ("GET", "HEAD") and r.path_format not in PUBLIC]
    answers = sweep(browser, writes, shared_server.skill, ["x"], [None])
    assert showing("CSRF", answers) == {route.path_format for _, route in writes}


def test_no_route_reaches_another_skill(shared_server, world):
    before, admin = rows(world.other), shared_server.client("admin")
    named = sweep(admin, world.routes, world.other.skill, world.other_ids[:1], [None])
    for path, request, answer in named:
        if "{skill}" in path or "skill" in request["params"]:
            assert (answer.status_code, "does not reach" in answer.text) == (403, True), request
    reads = [
        (m, r) for m, r in world.routes if m == "GET" or r.path.endswith(("search", "context", "recall"))
    ]
    through_own = sweep(admin, reads, shared_server.skill, world.other_ids, [None])
    assert not showing(OTHER_SKILLS, named + through_own)
    assert not showing(world.other.skill, through_own)
    assert rows(world.other) == before


def test_no_route_reaches_another_user(shared_server, operator, world):
    before, ann = rows(operator, "bob"), shared_server.client("admin", user="ann")
    # A dream derives every user's lessons again, from their own evidence: it has a test of its own.
    routes = [(method, route) for method, route in world.routes if not route.path.endswith("/dreams")]
    answers = sweep(ann, routes, shared_server.skill, world.ids, [None])
    answers += sweep(ann, routes, shared_server.skill, world.ids[:1], ["bob"])
    assert not showing(BOBS, answers)
    assert not showing('"bob"', answers)
    for _, request, answer in answers:
        assert answer.status_code != 500, request
        if "'user': 'bob'" in str(request):
            assert answer.status_code == 403, request
    assert rows(operator, "bob") == before


def test_a_dreams_report_holds_no_other_users_lesson(shared_server, operator):
    ann = Memory(url=shared_server.url, token=shared_server.token(user="ann"))
    operator.run().item("bobs", f"Sell {BOBS}", user="bob").record("sell", True)
    ann.run().item("anns", "Buy teak").record("buy", True)
    assert BOBS in repr(operator.dream(dry_run=True))
    assert BOBS not in repr(ann.dream(dry_run=True))
    report = repr(ann.dream())
    assert ("teak" in report, BOBS in report) == (True, False)


def test_where_a_shared_lesson_was_replaced_stays_private(shared_server, operator):
    ann = Memory(url=shared_server.url, token=shared_server.token(user="ann"))
    old, new = (operator.teach(f"Wax skis with {tool}.", [f"{tool} --wax skis"]) for tool in ("iron", "cork"))
    for number, (tool, passed) in enumerate([("iron", True)] + [("iron", False), ("cork", True)] * 4):
        item = operator.run().item("skis", "Wax skis", environment={"shop": BOBS}, user="bob")
        item.record(f"{tool} --wax skis", passed, id=f"skis-{number}")
    report = ann.dream()
    assert "superseded" in [change.what for change in report.changes]
    assert BOBS in repr(operator.why(old.id).versions)
    assert BOBS not in repr([report, ann.why(old.id), ann.why(new.id)])
    assert ann.why(new.id).evidence[0].passes == 4


def test_a_bound_token_has_its_users_things_and_reads_what_is_shared(shared_server, operator):
    cy = Memory(url=shared_server.url, token=shared_server.token("admin", user="cy"))
    shared = operator.run().item("common", "Free disk space").record("docker system prune", True)
    item = cy.run().item("mine", "Renew my passport")
    own = item.record("renew --passport 123", True)
    assert cy.facts().remember("I live in Lima").user == "cy"
    assert {each.id: each.user for each in cy.attempts()}.items() >= {shared.id: None, own.id: "cy"}.items()
    packet = item.recall()
    assert own.id in [each.id for each in cy.why(packet.id).attempts]
    cy.retire(packet.lessons[0].id)
    for change in (
        lambda: cy.attempt(shared.id).verdict(False),
        lambda: cy.forget(attempt=shared.id),
        lambda: cy.retire(cy.recall("Free disk space").lessons[0].id),
        lambda: cy.teach("Everyone should know this."),
    ):
        with pytest.raises(AccessError, match="bound to a user"):
            change()
    cy.forget(user="cy")
    with pytest.raises(NotFoundError):
        cy.attempt(own.id)


NEEDS = {
    "reviewer": "dreams/revert dreams/release lessons lessons/retire "
    "facts/approve facts/reject facts/confirm facts/archive facts/restore facts/link",
    "admin": "forget options publications publications/withdraw",
}


@pytest.mark.parametrize(("role", "lacks"), [("agent", NEEDS), ("reviewer", ["admin"]), ("admin", [])])
def test_a_role_is_refused_just_what_is_above_it(shared_server, world, role, lacks):
    writes = [(m, r) for m, r in world.routes if m == "POST" and r.path.startswith("/v1/skills/{skill}/")]
    answers = sweep(shared_server.client(role), writes, shared_server.skill, ["nothing"], [None])
    refused = {
        path.removeprefix("/v1/skills/{skill}/") for path, _, each in answers if each.status_code == 403
    }
    assert refused == {path for needed in lacks for path in NEEDS[needed].split()}
