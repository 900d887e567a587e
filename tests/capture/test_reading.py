"""The readers and the rules, which need no database."""

import gzip
import io
import json
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest

from forge_memory import InvalidInputError
from forge_memory.capture import rules
from forge_memory.capture.reading import read_file, read_stream

SAMPLES = Path(__file__).parent / "samples"
FOUND = [
    "I live in Zürich.",
    "We use MySQL 5.7 today.",
    "Let's go with Postgres 16.",
    "The deadline is 12 March.",
]


def read(content, name="chat", **options):
    return read_stream(io.BytesIO(content.encode() if isinstance(content, str) else content), name, **options)


def findings(transcript):
    return [found for each in transcript.conversations for found in rules.extract(each.lines)]


def texts(transcript):
    return [each.text for each in findings(transcript)]


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("sample", "format", "place"),
    [
        ("chat.txt", "text", "line 6"),
        ("chatgpt.json", "chatgpt", "message 5, line 1"),
        ("claude.json", "claude", "message 5, line 1"),
        ("openai.json", "openai", "message 6, line 1"),
    ],
)
@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: gzip.compress(text.encode("utf-8-sig")),
        lambda text: zipped({"export/one.txt": text, "__MACOSX/export/._one.txt": "x"}),
    ],
)
def test_each_format_gives_what_the_user_said_on_the_open_branch(sample, format, place, save):
    transcript = read(save((SAMPLES / sample).read_text("utf-8")))
    assert (transcript.format, texts(transcript)) == (format, FOUND)
    decision = findings(transcript)[2]
    assert (decision.is_decision, decision.line.place) == (True, place)
    assert decision.quote == "Okay, let's go with Postgres 16."


def test_an_export_in_several_files_zipped_or_unpacked(tmp_path):
    export = (SAMPLES / "chatgpt.json").read_text("utf-8")
    members = {
        "conversations-000.json": export,
        "conversations-001.json": export.replace("Zürich", "Bern"),
        "shared_conversations.json": "[{}]",
        "user.json": "{}",
    }
    for name, content in members.items():
        (tmp_path / name).write_text(content, "utf-8")
    for transcript in (read(zipped(members)), read_file(tmp_path)):
        assert texts(transcript) == [*FOUND, "I live in Bern.", *FOUND[1:]]
        assert transcript.problems == []


@pytest.mark.parametrize(
    "write",
    [
        lambda messages: json.dumps({"model": "m", "messages": messages}),
        lambda messages: "\n".join(map(json.dumps, messages)),
        lambda messages: json.dumps([messages[:3], messages[3:]], indent=1),
        lambda messages: json.dumps({"conversations": [{"messages": messages}]}),
    ],
)
def test_openai_messages_however_they_are_wrapped(write):
    assert texts(read(write(json.loads((SAMPLES / "openai.json").read_bytes())))) == FOUND


def test_a_tree_with_no_open_leaf_or_with_a_cycle():
    (conversation,) = json.loads((SAMPLES / "chatgpt.json").read_bytes())
    del conversation["current_node"]
    conversation["mapping"]["root"]["parent"] = "m1"
    assert texts(read(json.dumps(conversation))) == FOUND


def test_a_bad_record_is_named_and_the_rest_is_read():
    good = json.dumps({"messages": [{"role": "user", "content": "I live in Oslo."}]})
    transcript = read(f'{good}\n{{"mapping": 3}}\n{{"messages": [\n', "chats.jsonl")
    assert texts(transcript) == ["I live in Oslo."]
    assert transcript.problems[0] == 'chats.jsonl, line 2: its "mapping" is not an object.'
    assert transcript.problems[1].startswith("chats.jsonl, line 3: it is not JSON")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "has no text"),
        (b"[]", "has no text"),
        (b'{"id": 1}', "line 1: it is not a conversation"),
        (b'[{"role": "user", "content": "I li', "not JSON"),
        ("ok\nI live in Zürich.".encode("cp1252"), "line 2: .* Save the file as UTF-8"),
        (b"%PDF-1.7 ...", "not plain text"),
        (b"<!DOCTYPE html><p>I live in Oslo.", "capture conversations.json"),
        (zipped({"a.txt": "a", "b.txt": "b"}), "no conversations.json"),
        (zipped({"conversations.json": "[]"})[:40], "damaged"),
        (zipped({"conversations.json": " " * 2_000_000}), "more than 1 MB"),
        (gzip.compress(b" " * 2_000_000), "more than 1 MB"),
        (b'{"data_files": [{"export_url": "x", "filename": "conversations-000.zip"}]}', "Download each"),
        (zipped({"a.zip": zipped({"conversations.zip": zipped({"conversations.json": "[]"})})}), "no conv"),
        (zipped({"conversations.zip": b"PK"}), "conversations.zip is a zip archive that is damaged"),
        (zipped({"conversations.zip": zipped({"conversations.json": " " * 2_000_000})}), "more than 1 MB"),
        (zipped({f"conversations-{n}.zip": b" " * 600_000 + zipped({}) for n in (1, 2)}), "more than 1 MB"),
    ],
    ids=range(16),
)
def test_what_cannot_be_read_is_refused_with_the_cause(content, cause):
    with pytest.raises(InvalidInputError, match=cause) as refusal:
        read(content, largest=1_000_000)
    assert "forge-memory-capture-" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("You said:\nI live in Oslo.\nChatGPT said:\nI live in a server.", ["I live in Oslo."]),
        ("**Human:** I live in Oslo.\n\n**Claude:** I live in a server.", ["I live in Oslo."]),
        ("## User\nI live in Oslo.\n## Assistant\nI live in a server.", ["I live in Oslo."]),
        ("USER : I live in Oslo.\nASSISTANT:I live in a server.", ["I live in Oslo."]),
        (
            "[10:02] Ana Ruiz: I live in Oslo.\n[10:03] Bo: I work at Acme.\nDecision: ship on Friday.",
            ["Ana Ruiz: I live in Oslo.", "Bo: I work at Acme.", "Bo: Decision: ship on Friday."],
        ),
        ("```\nAssistant: x\nI live in code.\n```\nI live in Oslo.", ["I live in Oslo."]),
        ("User: Hi\n\x1b[32mAssistant:\x1b[0m I live in a server.\nUser: I own a cat.", ["I own a cat."]),
        ('[{"role": "Ana", "content": "I live in Oslo."}]', ["Ana: I live in Oslo."]),
        ("```\nI live in Oslo.", ["I live in Oslo."]),
        (
            "After a very long debate last night we decided to keep the\nold cluster until June.",
            ["After a very long debate last night we decided to keep the old cluster until June."],
        ),
        ("Remember that Dr. Lee signs invoices. Thanks!", ["Dr. Lee signs invoices."]),
        (
            "I don’t eat meat. I like it. I love jazz. Do I live in Rome? Imagine I live on Mars.",
            ["I don’t eat meat.", "I love jazz."],
        ),
        (
            "My password is hunter22. My api_key=abcdef123456 is new. Our office is in Graz.",
            ["Our office is in Graz."],
        ),
    ],
)
def test_plain_text_as_people_paste_it(text, expected):
    assert texts(read(text)) == expected


def test_an_export_of_several_zips_in_a_zip_or_a_folder(tmp_path):
    export = (SAMPLES / "chatgpt.json").read_text("utf-8")
    members = {
        "Activity/Conversations_a-chatgpt-0001.zip": zipped({"conversations.json": export}),
        "Activity/Conversations_a-chatgpt-0002.zip": zipped({"attached.txt": "I live in a file."}),
        "Activity/Conversations_a-chatgpt-0003.zip": zipped(
            {"conversations-001.json": export.replace("Zürich", "Bern")}
        ),
        "Activity/Files_a-files-0001.zip": zipped({"conversations.json": export}),
        "README.txt": b"I live in a report.",
    }
    (tmp_path / "Activity").mkdir()
    for name, content in members.items():
        (tmp_path / name).write_bytes(content)
    for transcript in (read(zipped(members)), read_file(tmp_path), read_file(tmp_path / "Activity")):
        assert (texts(transcript), transcript.problems) == ([*FOUND, "I live in Bern.", *FOUND[1:]], [])


SAID = {"role": "user", "content": "I live in Oslo."}
THEN = datetime(2023, 5, 8, 10, tzinfo=UTC)


def times(transcript):
    return [line.at for each in transcript.conversations for line in each.lines]


@pytest.mark.parametrize(
    "content",
    [
        *(
            json.dumps([SAID | fields])
            for fields in (
                {"timestamp": "2023-05-08T12:00:00+02:00"},
                {"createdAt": 1683540000000},
                {"create_time": 1683540000.0, "timestamp": "2024-01-01"},
                {"created_at": None, "ts": "1683540000.000000"},
                {"Time": 1683540000000000000},
                {"date": "2023-05-08", "time": "10:00"},
                {"date_time": "10:00 am on 8 May, 2023"},
                {"sent_at": "Mon, 08 May 2023 06:00:00 -0400"},
                {"datetime": "Mon May 08 2023 12:00:00 GMT+0200 (Central European Summer Time)"},
                {"created": {"$date": {"$numberLong": "1683540000000"}}},
                {"metadata": {"timestamp": {"_seconds": 1683540000}}},
            )
        ),
        json.dumps(
            {"created_at": "2023/05/08 10:00", "messages": [SAID | {"metadata": {"timestamp_": "x"}}]}
        ),
        "[2023-05-08 10:00] User: I live in Oslo.",
        "User (May 8, 2023 10:00): I live in Oslo.",
    ],
)
def test_a_messages_time_under_its_usual_names_and_spellings(content):
    transcript = read(content)
    assert (times(transcript), transcript.problems) == ([THEN], [])


def test_a_time_in_doubt_is_reported_and_keeps_its_message_in_order():
    stamps = ("05/04/2023", "2023-05-08 10:00", 12.5)
    transcript = read(json.dumps([SAID | {"time": stamp} for stamp in stamps]))
    assert times(transcript) == [THEN, THEN, None]
    (problem,) = transcript.problems
    assert "left out 2 of its times" in problem and "'05/04/2023' may have the day or the month" in problem
