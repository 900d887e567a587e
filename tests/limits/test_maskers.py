"""Masking more: in code, and by the operator's file."""

import json
import re
import traceback

import pytest

from forge_memory import InvalidInputError, Memory, add_masker
from forge_memory.core import masking
from forge_memory.core.masking import PATTERNS_SETTING, mask
from tests.client.helpers import attempt, dump
from tests.server.conftest import serving

BADGE = "ACME-" + "48151623"


@pytest.fixture(autouse=True)
def _own_maskers(monkeypatch):
    monkeypatch.setattr(masking, "_added", [])


@pytest.fixture
def patterns(tmp_path, monkeypatch):
    def write(text, encoding="utf-8"):
        (tmp_path / "patterns").write_bytes(text.encode(encoding))
        monkeypatch.setenv(PATTERNS_SETTING, str(tmp_path / "patterns"))

    return write


@pytest.mark.parametrize(
    ("masker", "masked"),
    [
        (r"ACME-\d+", "badge [MASKED]!"),
        (re.compile(r"acme-(?P<secret>\d+)!", re.IGNORECASE), "badge ACME-[MASKED]!"),
        (r"[A-Z]{4,}(-\d+)?", "badge [MASKED]!"),
        (r"badge (?P<secret>[^!]+)", "badge [MASKED]!"),
        (lambda text: text.replace(BADGE, "(a badge)"), "badge (a badge)!"),
    ],
)
def test_a_masker_acts_once(masker, masked):
    add_masker(masker)
    assert mask(f"badge {BADGE}!") == mask(masked) == masked


@pytest.mark.parametrize("masker", ["(", "a*", re.compile(b"a"), None])
def test_a_bad_masker_is_refused_at_once(masker):
    with pytest.raises(InvalidInputError, match="masker"):
        add_masker(masker)


def test_a_masked_write_can_be_retried(memory, postgres_url):
    add_masker(r"ACME-\d+")
    item = memory.run().item("door", f"Open with {BADGE}")
    for _ in range(2):
        item.record([f"open {BADGE}", {"tool": "t", "args": [BADGE]}], True, output=BADGE, id="once")
        memory.facts("ana").remember(f"My badge is {BADGE}", id="fact")
    assert [each.output for each in memory.attempts()] == ["[MASKED]"]
    assert BADGE not in str(dump(postgres_url, memory.skill))


@pytest.mark.parametrize("fault", [{}.__getitem__, lambda text: None])
def test_a_failing_masker_stores_nothing_and_repeats_nothing(memory, fault):
    item = memory.run().item("door")
    add_masker(fault)
    with pytest.raises(InvalidInputError, match="nothing was stored") as caught:
        item.record([BADGE], True)
    assert caught.value.__context__ is None
    assert BADGE not in "".join(traceback.format_exception(caught.value))
    assert list(memory.attempts()) == []


def test_a_client_s_masker_acts_before_a_server_sees_the_text(memory, monkeypatch):
    with serving(memory.skill, auto_dream=False) as server:
        remote, sent = Memory(url=server.url, token=server.token("admin")), []
        http = remote._backend._wire._client()
        http.event_hooks["request"].append(lambda request: sent.append(request.content))
        add_masker(r"ACME-\d+")
        attempt(remote, "door", [BADGE], title=BADGE, output=BADGE, reflection=BADGE)
        remote.facts("ana").remember(f"My badge is {BADGE}", key="badge", value=BADGE)
        remote.facts("ana").remember_many([{"text": f"I lost {BADGE}"}])
        remote.recall(BADGE, error=BADGE)
        remote.teach(f"Use {BADGE}")
    assert b"[MASKED]" in b"".join(sent)
    assert BADGE.encode() not in b"".join(sent)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_reads_as_people_save_it(patterns, encoding):
    patterns("# Badges\r\n\r\n  ACME-\\d+ \r\nnøkkel (?P<secret>\\w+)", encoding)
    assert mask(f"{BADGE}, nøkkel abc") == "[MASKED], nøkkel [MASKED]"


def test_the_file_reaches_the_importer(patterns, skill, postgres_url, tmp_path, command):
    patterns(r"ACME-\d+")
    (tmp_path / "a.jsonl").write_text(json.dumps({"item": "door", "actions": [f"open {BADGE}"]}))
    command("import", tmp_path / "a.jsonl", "--skill", skill)
    assert "open [MASKED]" in str(dump(postgres_url, skill))


def test_a_bad_or_missing_file_stops_writes_and_the_server(patterns, tmp_path, monkeypatch, command):
    patterns("a\n(b")
    assert "patterns, line 2, is not a regular expression" in command("serve", "--port", 0, fails=True)
    monkeypatch.setenv(PATTERNS_SETTING, str(tmp_path / "absent"))
    with pytest.raises(InvalidInputError, match=f"{PATTERNS_SETTING}.*absent cannot be read"):
        mask(BADGE)
