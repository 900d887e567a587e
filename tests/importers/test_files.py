import bz2
import gzip
import json
import lzma
import tracemalloc
from datetime import UTC, datetime

import pytest

from forge_memory import InvalidInputError
from forge_memory.core.decoding import replace_bad_bytes
from forge_memory.core.reading import files, lines
from forge_memory.core.reading.lines import Record, Unreadable
from forge_memory.importers import spellings

VALUES = [{"item": "naïve \u2028 🙂", "n": 1}, {"item": "b", "n": [2, {"deep": "]"}]}]
LINES = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in VALUES)
SAVED_AS = {
    "plain": LINES.encode(),
    "bom": LINES.encode("utf-8-sig"),
    "crlf": LINES.replace("\n", "\r\n").encode(),
    "cr": LINES.replace("\n", "\r").encode(),
    "utf-16": LINES.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-le": LINES.encode("utf-16-le"),
    "utf-16-be": LINES.encode("utf-16-be"),
    "utf-32": LINES.encode("utf-32"),
    "blank lines": ("\n \n" + LINES.replace("\n", "\n\t\n")).encode(),
    "joined files": LINES.replace("}\n", "}\ufeff").encode(),
    "padded by a crash": LINES.encode() + b"\0" * 50,
    "emptied while it was open": b"\0" * 50 + LINES.encode(),
    "gzip": gzip.compress(LINES.encode("utf-16")),
    "bz2": bz2.compress(LINES.encode()),
    "xz": lzma.compress(LINES.encode()),
    "array": json.dumps(VALUES).encode(),
    "indented array": json.dumps(VALUES, indent=2).encode(),
    "array of lines": f"[{json.dumps(VALUES[0])},\n{json.dumps(VALUES[1])}\n]".encode(),
    "indented documents": "\n".join(json.dumps(each, indent=1) for each in VALUES).encode(),
}


@pytest.fixture
def read(tmp_path):
    def records(content, reader=files.records):
        (tmp_path / "file").write_bytes(content)
        return list(reader(tmp_path / "file"))

    return records


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_form_gives_the_same_records(read, form):
    assert [each.value for each in read(SAVED_AS[form])] == VALUES


def test_bad_lines_have_a_number_and_a_cause_and_cost_no_good_line(read):
    found = read(b'{"a": \n\n{"a": 1}\n{"a": "caf\xe9"}\n' + b"[" * 100_000 + b'\n{"a": 2}')
    assert [(each.line, each.value) for each in found if isinstance(each, Record)] == [
        (3, {"a": 1}),
        (6, {"a": 2}),
    ]
    causes = {each.line: each.cause for each in found if isinstance(each, Unreadable)}
    assert "not JSON" in causes[1] and "UTF-8" in causes[4] and "nested" in causes[5]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "utf-32"])
def test_half_a_character_costs_only_its_line_and_a_written_replacement_mark_is_text(read, encoding):
    content = '{"a": "\ufffd"}\n{"a": "\ud83d"}\n{"a": 3}\n{"a": "\u20ac'.encode(encoding, "surrogatepass")
    first, half, third, cut = read(content[:-1])
    assert (first, third) == (Record(1, {"a": "\ufffd"}), Record(3, {"a": 3}))
    assert (type(half), half.line, type(cut), cut.line) == (Unreadable, 2, Unreadable, 4)


def test_a_line_cut_within_a_character_is_kept_with_one_replacement_mark(read):
    (cut,) = read('{"a": "\u20ac'.encode()[:-1])
    assert replace_bad_bytes(cut.text) == '{"a": "\ufffd'


@pytest.mark.parametrize("start", [b"\0", b"\0\0", b"\0\0\0", b"\n\0", b"\n\0\0\0"])
def test_a_stray_nul_at_the_start_is_not_read_as_utf_16(read, start):
    assert [each.value for each in read(start + LINES.encode())] == VALUES


def test_a_number_that_is_no_character_costs_only_its_line_of_utf_32(read):
    content = '{"a": 1}\n{"a": "?"}\n{"a": 3}\n'.encode("utf-32").replace(b"?\0\0\0", b"????")
    first, bad, third = read(content)
    assert (first, type(bad), third) == (Record(1, {"a": 1}), Unreadable, Record(3, {"a": 3}))


def test_an_overlong_line_is_skipped(read, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_RECORD", 1000)
    first, second = read(b'{"a": "' + b"x" * 600_000 + b'"}\n{"a": 2}\n')
    assert "longer than" in first.cause and second == Record(2, {"a": 2})


def test_a_cut_archive_gives_what_it_holds_and_says_so(read):
    packed = gzip.compress("".join(f'{{"n": {n}}}\n' for n in range(5000)).encode())
    *good, last = read(packed[: len(packed) // 2])
    assert [each.value["n"] for each in good] == list(range(len(good))) and len(good) > 1000
    assert "damaged or cut short" in last.cause


@pytest.mark.parametrize("ending", [b"", b', {"a": ', b", oops]"])
def test_a_broken_array_gives_its_good_start(read, ending):
    first, last = read(b'[\n{"a": NaN}\n' + ending)
    assert isinstance(first, Record) and first.line == 2
    assert isinstance(last, Unreadable) and last.line == 3


def test_a_big_array_is_not_held_in_memory(tmp_path):
    path = tmp_path / "big.json"
    path.write_text(json.dumps([{"n": n, "text": "é\\" * 500, "x": 1.5e10} for n in range(5000)]))
    tracemalloc.start()
    total = sum(each.value["n"] for each in files.records(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == sum(range(5000)) and peak < path.stat().st_size / 5


def test_a_file_that_is_not_text_is_named_for_what_it_is(read):
    with pytest.raises(InvalidInputError, match="SQLite database"):
        read(b"SQLite format 3\0 and so on")


@pytest.mark.parametrize(
    "table",
    ["id,passed\na,yes\n", "Verdicts;\n;\nid; passed\r\na; yes\r\n;\r\n", "sep=\t\nid\tpassed\na\tyes"],
)
def test_tables(read, table):
    assert [each.value for each in read(table.encode("utf-16"), files.rows)] == [{"id": "a", "passed": "yes"}]


@pytest.mark.parametrize(
    "written",
    [
        "2026-04-13T18:30:00Z",
        "2026-04-13 20:30:00+02:00",
        "2026/04/13 18:30",
        "13.04.2026 18:30",
        "4/13/2026 6:30 PM",
        "Mon, 13 Apr 2026 18:30:00 GMT",
        "Mon Apr 13 2026 20:30:00 GMT+0200 (Central European Summer Time)",
        "April 13th, 2026 at 18:30",
        "20260413183000",
        1776105000,
        "1776105000000",
    ],
)
def test_spellings_of_a_time(written):
    assert spellings.moment(written, "at") == datetime(2026, 4, 13, 18, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("01/02/2026", "day or the month"),
        ("2026-04-13 18:30 CST", "zone"),
        (46125.5, "Unix time"),
        ("April 13", "not a time"),
        ("18:30", "not a time"),
        (True, "not a time"),
    ],
)
def test_a_doubtful_time_is_not_guessed(written, cause):
    with pytest.raises(InvalidInputError, match=cause):
        spellings.moment(written, "at")


def test_spellings_of_booleans_and_numbers():
    given = ["TRUE", " yes", 1, "False", "N", 0.0, "", "null"]
    assert [spellings.boolean(each, "passed") for each in given] == [*[True] * 3, *[False] * 3, None, None]
    assert [spellings.number(each, "score") for each in ("0,5", "50%", 0.5, "NaN")] == [0.5, 0.5, 0.5, None]
    with pytest.raises(InvalidInputError, match="maybe"):
        spellings.boolean("maybe", "passed")


@pytest.mark.parametrize(
    "first", ["{", "[", "[1, 2", '{"a": ', '{"a": "cut', "[INFO] started", "{oops\n" * 150]
)
def test_a_bad_first_line_does_not_hide_the_layout(read, first):
    assert [each.value for each in read(f"{first}\n{LINES}".encode()) if isinstance(each, Record)] == VALUES


def test_a_document_with_whole_objects_on_its_lines(read):
    assert read(b'{"steps": [\n{"a": 1},\n{"a": 2}\n]}') == [Record(1, {"steps": [{"a": 1}, {"a": 2}]})]
