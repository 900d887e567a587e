from datetime import timedelta, timezone

import pytest

from forge_memory.graph import search as searching


def hits(group, query, valid_at=None, known_at=None, limit=10):
    return searching.search(
        group.database, group.settings, query, valid_at=valid_at, known_at=known_at, limit=limit
    )


def ids(*arguments, **options):
    return [id for id, _ in hits(*arguments, **options)]


@pytest.fixture
def by_words_alone(monkeypatch):
    monkeypatch.setattr(searching, "_LEAST_COSINE", 1.0)


def test_with_no_date_it_finds_what_is_believed_now(told):
    assert ids(told.group, "restart nginx") == [told.new]


def test_it_finds_by_meaning(told):
    assert ids(told.group, "passwordless root access") == [told.sudo]


@pytest.mark.parametrize("query", ["sudoers", "NOPASSWD", "/etc/sudoers.d/ops", "preserving identities"])
def test_it_finds_by_words(told, by_words_alone, query):
    assert ids(told.group, query) == [told.sudo]


def test_valid_at_asks_what_was_true(told):
    def on(day):
        return set(ids(told.group, "restart nginx", valid_at=told.march + timedelta(days=day)))

    assert [on(-1), on(5), on(15), on(30)] == [set(), {told.old}, {told.old, told.new}, {told.new}]


def test_an_interval_includes_its_start_in_any_time_zone(told):
    start = told.march.astimezone(timezone(timedelta(hours=-7)))
    assert hits(told.group, "restart nginx", valid_at=start) == [(told.old, 1)]
    assert hits(told.group, "restart nginx", valid_at=start - timedelta(microseconds=1)) == []


def test_known_at_asks_what_was_believed(told):
    before = told.known[0] - timedelta(microseconds=1)
    assert [set(hits(told.group, "restart nginx", known_at=at)) for at in (before, *told.known)] == [
        set(),
        {(told.old, 1)},
        {(told.old, 2), (told.new, 1)},
        {(told.new, 1)},
    ]


def test_both_dates_ask_what_was_then_believed_about_then(told):
    early, late = told.march + timedelta(days=5), told.march + timedelta(days=30)
    assert hits(told.group, "restart nginx", valid_at=late, known_at=told.known[0]) == [(told.old, 1)]
    assert hits(told.group, "restart nginx", valid_at=late, known_at=told.known[2]) == [(told.new, 1)]
    assert hits(told.group, "restart nginx", valid_at=early, known_at=told.known[2]) == [(told.old, 1)]
    assert hits(told.group, "restart nginx", valid_at=early, known_at=early) == []


def test_one_dream_over_a_whole_history_still_knows_what_was_once_true(graph_memory, story):
    for chapter in story.chapters:
        chapter()
    graph_memory.dream()
    then = graph_memory.search("restart nginx", valid_at=story.march + timedelta(days=5))
    assert [lesson.procedure for lesson in then] == [["service nginx restart"]]
    assert [lesson.procedure for lesson in graph_memory.search("restart nginx")] == [
        ["systemctl restart nginx"]
    ]


def test_a_reverted_lesson_was_never_true_but_was_believed(graph_memory, story, group):
    story.on_rocky_8()
    dream = graph_memory.dream()
    (believed_at,) = group.column("MATCH (s:Skill {group_id: $skill}) RETURN s.position_at")
    graph_memory.revert(dream.id)
    true_at, believed_at = story.march + timedelta(days=1), believed_at.to_native()

    assert graph_memory.search("sudoers") == []
    assert graph_memory.search("sudoers", valid_at=true_at) == []
    assert len(graph_memory.search("sudoers", known_at=believed_at)) == 1
    assert len(graph_memory.search("sudoers", valid_at=true_at, known_at=believed_at)) == 1


@pytest.mark.parametrize(
    "query",
    [
        "sudoers AND",
        "NOT sudoers",
        '"sudoers',
        "sudoers) OR (",
        "-sudoers +[ TO ] {} ^~ \\",
        "/sudoers",
        "sudoers*?",
        "fact:sudoers",
        "sudoers\x00\n\t",
        f"sudoers {'x' * 5000}",
    ],
    ids=lambda query: ascii(query[:30]),
)
def test_operators_in_a_query_are_only_text(told, by_words_alone, query):
    assert ids(told.group, query) == [told.sudo]


def test_a_huge_query_keeps_its_keyword_leg(told, by_words_alone):
    noise = " ".join(f"w{number}" for number in range(3000))
    assert ids(told.group, f"{noise} sudoers NOPASSWD identity") == [told.sudo]


@pytest.mark.parametrize(
    "query",
    [
        "",
        "  ",
        "*",
        "*:*",
        "the of and",
        "🙂",
        "how to bake sourdough bread",
        "who worked on the Sistine ceiling",
    ],
)
def test_an_empty_or_unrelated_query_finds_nothing(told, query):
    assert hits(told.group, query) == []


def test_the_names_of_the_skill_and_the_edges_match_nothing(told):
    assert [hits(told.group, name) for name in (told.group.skill, "LESSON", "SUPERSEDES")] == [[], [], []]


def test_other_scripts_are_found(graph_memory):
    texts = ["磁盘已满时先清理日志", "Перезапустите службу после обновления", "Vérifiez d'abord les règles"]
    lessons = [graph_memory.teach(text).id for text in texts]
    assert [graph_memory.search(query)[0].id for query in ("清理日志", "СЛУЖБУ", "règles")] == lessons


def test_past_versions_do_not_crowd_out_the_present(graph_memory, group, by_words_alone):
    for number in range(14):
        graph_memory.retire(graph_memory.teach(f"zstd {number}").id)
    current = graph_memory.teach("Compress the nightly backups of every database on the host with zstd.")
    group.sync()
    assert ids(group, "zstd", limit=1) == [current.id]


def test_it_sees_one_skill_and_keeps_to_the_limit(told, graph_memory):
    taught = {graph_memory.teach(f"Check sudoers with visudo, part {number}.").id for number in range(3)}
    assert {lesson.id for lesson in graph_memory.search("sudoers")} == taught
    assert len(graph_memory.search("sudoers", limit=2)) == 2
    assert ids(told.group, "sudoers") == [told.sudo]


def test_a_lesson_is_found_by_the_title_of_its_item(graph_memory):
    item = graph_memory.run().item("rule_7", title="Remove NOPASSWD from sudoers")
    attempt = item.record(["whoami", "sed -i ..."], passed=True)
    attempt.reflect("Preserve the agent's identity.")
    graph_memory.dream()
    assert [each.text for each in graph_memory.search("sudoers")] == ["Preserve the agent's identity."]
    assert graph_memory.search("sudoers", known_at="2020-01-01") == []
    attempt.verdict(passed=False)
    graph_memory.retire(graph_memory.search("sudoers")[0].id)
    assert graph_memory.search("sudoers") == []
