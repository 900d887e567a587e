"""What a step's own record does to the lessons that hold it."""

import math

from tests.client.helpers import attempt, failed, procedures, recall

GONE = "bash: oldctl: command not found"
FIXES = {"port": ["oldctl open", "webctl port 9090"], "quota": ["oldctl open", "diskctl quota 5G"]}


def learns_both(memory):
    for item, steps in FIXES.items():
        attempt(memory, item, steps)
    memory.dream()


def test_a_step_that_is_gone_stops_lessons_whose_tasks_were_not_tried_since(memory, settle):
    learns_both(memory)
    assert procedures(recall(memory, "quota")) == [FIXES["quota"]]
    attempt(memory, "port", [failed("sudo oldctl open", GONE)], False)
    settle()
    assert procedures(recall(memory, "quota")) == []


def test_it_is_served_again_once_the_step_works(memory):
    learns_both(memory)
    attempt(memory, "port", [failed("oldctl open", GONE)], False)
    memory.dream()
    attempt(memory, "port", FIXES["port"])
    memory.dream()
    assert recall(memory, "quota").lessons[0].confidence > 0.7


def test_with_a_way_round_it_is_served_beside_the_pitfall_and_says_why(memory, settle):
    learns_both(memory)
    attempt(memory, "port", [failed("oldctl open", GONE), "newctl open", "webctl port 9090"])
    settle()
    packet = recall(memory, "quota")
    assert procedures(packet)[0] == FIXES["quota"] and packet.lessons[0].confidence < 0.4
    assert [(each.error, each.way_out) for each in packet.pitfalls] == [(GONE, ["newctl open"])]


def test_why_gives_factors_that_make_the_confidence(memory):
    learns_both(memory)
    (lesson,) = recall(memory, "quota").lessons
    attempt(memory, "port", [failed("oldctl open", GONE)], False)
    memory.dream()
    why = memory.why(lesson.id)
    assert [each.name for each in why.factors] == ["record", "steps"]
    assert math.isclose(math.prod(each.value for each in why.factors), why.confidence, abs_tol=0.001)
    assert why.confidence < 0.1


def test_a_neighbours_shorter_fix_does_not_displace_a_tasks_own(memory, settle):
    own = ["svcctl unmask ant", "svcctl start ant"]
    attempt(memory, "ant", own, title="Start ant")
    for name in ("bee", "cow", "dog"):
        attempt(memory, name, [f"svcctl start {name}"], title=f"Start {name}")
    memory.teach("Just start it.", ["svcctl start ant"])
    settle()
    assert procedures(recall(memory, "ant"))[0] == own


def test_one_odd_pass_does_not_excuse_the_failures_of_other_spellings(memory):
    attempt(memory, "ant", ["sudo svcctl start ant"], False, title="Start ant")
    attempt(memory, "ant", ["svcctl start ant"])
    for name in ("bee", "cow", "dog", "elk"):
        attempt(memory, name, [f"sudo svcctl start {name}"], False, title=f"Start {name}")
    memory.dream()
    assert all(each.confidence < 0.3 for each in recall(memory, "fox", "Start fox").lessons)


def test_spellings_that_come_out_differently_part(memory):
    for name in ("ant", "bee", "cow"):
        attempt(memory, name, [f"svcctl start {name}"], title=f"Start {name}")
    for name in ("ant", "bee", "cow"):
        attempt(memory, name, [failed(f"svcctl start {name}", "Permission denied")], False)
        attempt(memory, name, [f"sudo svcctl start {name}"])
    memory.dream()
    lesson = recall(memory, "fox", "Start fox").lessons[0]
    assert lesson.procedure == ["sudo svcctl start fox"] and lesson.confidence > 0.7


def test_retiring_a_lesson_stops_what_was_learned_from_following_it(memory):
    attempt(memory, "ant", ["chmod 777 /srv/ant"], title="Let the server read ant")
    memory.dream()
    follower = memory.run().item("bee", "Let the server read bee")
    (lesson,) = follower.recall().lessons
    follower.record([*lesson.procedure, "logger done"], passed=True)
    memory.dream()
    memory.retire(lesson.id, "it opens the folder to everyone")
    assert [recall(memory, name).lessons for name in ("ant", "bee")] == [[], []]


def test_the_dead_end_is_the_step_that_failed(memory, settle):
    steps = ["webctl port 9090", failed("storectl push --all", "the store refuses a full push")]
    attempt(memory, "port", steps, False)
    settle()
    assert [each.action for each in recall(memory, "port").dead_ends] == ["storectl push --all"]


def test_a_fix_that_silently_stops_passing_is_replaced_also_where_it_had_a_step_more(memory, settle):
    def start(name, steps, passed=True):
        attempt(memory, name, steps, passed, title=f"Start {name}")

    for name in ("ant", "bee"):
        start(name, [f"oldctl start {name}"])
    start("cow", ["oldctl start cow", "logger done"])
    attempt(memory, "log", ["logrotate -f /etc/logrotate.conf", "logger done"], title="Start log rotation")
    memory.dream()
    assert procedures(recall(memory, "cow"))[0] == ["oldctl start cow", "logger done"]
    for name in ("ant", "bee"):
        start(name, [f"oldctl start {name}"], passed=False)
        start(name, [f"newctl start {name}"])
    settle()
    assert procedures(recall(memory, "cow"))[0] == ["newctl start cow"]
