import pytest
from neo4j import GraphDatabase

from forge_memory.graph.sync import sync
from forge_memory.stack.addresses import Neo4jAddress


@pytest.fixture
def ask(graph_memory, neo4j_url):
    address = Neo4jAddress.parse(neo4j_url)
    auth = address.user, address.password
    with GraphDatabase.driver(str(address), auth=auth, notifications_min_severity="OFF") as driver:
        yield lambda query: [
            tuple(row) for row in driver.execute_query(query, skill=graph_memory.skill).records
        ]


EDGES = """MATCH (a:Fact {group_id: $skill})-[edge]->(b)
           RETURN a.name, edge.name, edge.type, b.name ORDER BY a.name, edge.name, b.name"""
EVERYTHING = "MATCH (node {group_id: $skill}) RETURN properties(node) ORDER BY node.uuid"


def test_a_dream_brings_entities_and_edges_into_the_graph_and_erasure_takes_them_out(graph_memory, ask):
    own, private = graph_memory.facts(), graph_memory.facts("zelda")
    own.remember("The depot is in Hull", id="depot", entities=["Hull"])
    private.remember("Works at Acme", id="old", key="job", entities=["Acme"], valid_from="2020-01-01")
    private.remember("Works at Globex", id="new", key="job", entities=["Globex"], valid_from="2024-01-01")
    private.remember("Commutes by ferry", id="ferry")
    private.remember("Has a secret hobby", id="plain")
    graph_memory.facts("zelda", gate=True).remember("Knows Initech", entities=["Initech"])
    private.link("new", "causes", "ferry")
    graph_memory.dream()
    assert ask(EDGES) == [
        ("depot", "ABOUT", None, "Hull"),
        ("new", "ABOUT", None, "Globex"),
        ("new", "LINKS_TO", "causes", "ferry"),
        ("new", "REPLACES", None, "old"),
        ("old", "ABOUT", None, "Acme"),
    ]
    whole = ask(EVERYTHING)
    assert "The depot is in Hull" in str(whole)
    assert not any(word in str(whole) for word in ("zelda", "Works at", "plain", "Initech"))
    sync(graph_memory._skill.database, graph_memory._skill.settings, rebuild=True)
    assert ask(EVERYTHING) == whole

    assert private.forget("ferry").graph_updated
    assert "ferry" not in str(ask(EDGES))
    assert private.why("new").fact.links == []
    assert graph_memory.forget(user="zelda").graph_updated
    assert ask(EDGES) == [("depot", "ABOUT", None, "Hull")]
    assert "Globex" not in str(ask(EVERYTHING))
