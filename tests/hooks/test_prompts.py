import pytest

from forge_memory.core.reading.claude_code import users_words

DONE = "<task-notification>\n<task-id>b1</task-id>\n<status>completed</status>\n</task-notification>"


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        (DONE, ""),
        (f"\n{DONE}\n{DONE}\n", ""),
        (DONE[:40], ""),
        (f"[SYSTEM NOTIFICATION - NOT USER INPUT]\nA task ended.\n\n{DONE}", ""),
        ('From a peer:\n<cross-session-message from="b">Rebase.</cross-session-message>\nWeigh it.', ""),
        ('<channel source="ci">Build 7 is red</channel>', ""),
        ("<bash-input>ls</bash-input><bash-stdout>a.py</bash-stdout>", ""),
        (f"{DONE}\nFix the VAT\n<system-reminder>It is Monday.</system-reminder>", "Fix the VAT"),
        ("<ide_opened_file>a.py</ide_opened_file> Fix the VAT", "Fix the VAT"),
        ('Fix this:\n<pasted_content id="1">\nKeyError\n</pasted_content id="1">', "Fix this:\nKeyError"),
    ],
)
def test_what_claude_code_adds_is_left_out(prompt, words):
    assert users_words(prompt) == words


@pytest.mark.parametrize(
    "prompt",
    [
        "Why is <task-notification> logged twice?",
        "<div>Total</div>\nis not centred",
        "<price-tag>3</price-tag> shows no currency",
        "<price-tag> shows no currency",
        "<task_description>Fix the VAT</task_description>",
    ],
)
def test_markup_that_the_user_wrote_stays(prompt):
    assert users_words(prompt) == prompt
