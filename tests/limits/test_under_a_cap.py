"""Hostile input at each door, in a process that the kernel stops if it takes too much memory or CPU time."""

import bz2
import contextlib
import functools
import gzip
import io
import itertools
import json
import lzma
import multiprocessing
import resource
import subprocess
import sys
import traceback
import zipfile
from pathlib import Path

import psutil
import pytest

from dream.actions import reader
from forge_memory import InvalidInputError, Memory
from forge_memory.capture import reading
from forge_memory.core import inputs
from forge_memory.core.masking import mask
from forge_memory.core.reading import files, lines
from forge_memory.hooks import entry
from tests.fuzz import samples
from tests.fuzz.targets import TARGETS, written
from tests.server.conftest import serving

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
MEGABYTES, CPU_SECONDS = 500, 20


def capped(work, megabytes=MEGABYTES, cpu_seconds=CPU_SECONDS):
    """What `work` returns, or the message of its InvalidInputError. The memory is on top of the test's."""
    ours, theirs = multiprocessing.Pipe()

    def child():
        most = psutil.Process().memory_info().vms + megabytes * 2**20
        resource.setrlimit(resource.RLIMIT_AS, (most, most))
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
        try:
            theirs.send((True, work()))
        except InvalidInputError as error:
            theirs.send((True, str(error)))
        except BaseException:
            theirs.send((False, traceback.format_exc(limit=-5)[-3000:]))

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    theirs.close()
    try:
        is_expected, answer = ours.recv()
    except EOFError:
        is_expected, answer = False, "killed"
    process.join()
    assert is_expected, answer
    return answer


def test_the_cap_holds():
    with pytest.raises(AssertionError, match="MemoryError"):
        capped(lambda: bytearray(2 * MEGABYTES * 2**20))
    with pytest.raises(AssertionError, match="killed"):
        capped(lambda: sum(itertools.count()), cpu_seconds=1)


def nested(depth, width=1):
    return functools.reduce(lambda inner, _: [inner] * width, range(depth), [])


def cycle():
    found = {}
    found["a"] = found["b"] = found
    return found


def with_args(args):
    return lambda memory: memory.run().item("a").record({"tool": "t", "args": args()})


CALLS = {
    "id": (lambda memory: memory.run().item("x" * 10**8), "at most 500 characters"),
    "actions": (lambda memory: memory.run().item("a").record(itertools.repeat("ls")), "at most 5000 actions"),
    "text": (lambda memory: memory.teach("t", ["a " * 50_000] * 5000), "64,000,000 characters"),
    "keys": (with_args(lambda: {"k" * 10**8: 1}), "64,000,000 characters"),
    "width": (with_args(lambda: [0] * 10**7), "2,000,000 values"),
    "shared parts": (with_args(lambda: nested(40, 100_000)), "2,000,000 values"),
    "depth": (with_args(lambda: nested(10**5)), "nested more than 50 deep"),
    "cycle": (with_args(cycle), "nested more than 50 deep"),
    "number": (with_args(lambda: 1 << 10**7), "4,300 digits"),
    "environment": (lambda memory: memory.run(dict.fromkeys(map(str, range(201)), "x")), "at most 200 facts"),
    "wrong type": (lambda memory: memory.run().item(nested(40, 10)), "not a list"),
    "batch": (lambda memory: memory.facts().remember_many(itertools.repeat({"text": "a"})), "10,000 facts"),
    "tags": (lambda memory: memory.facts().remember("Tea is hot", tags=itertools.repeat("a")), "at most 100"),
}


@pytest.mark.parametrize("case", CALLS)
def test_the_client_refuses(operator, case):
    call, error = CALLS[case]
    assert error in capped(lambda: call(operator))


def test_the_client_cuts(operator):
    def work():
        huge = "start " + "word " * 10**7 + "end"
        item = operator.run({"os": huge}).item("cut", huge, description=huge, category=huge)
        item.recall(huge, error=huge, limit=10**30, max_tokens=10**30)
        item.record([huge, {"tool": "t", "args": [huge] * 3, "output": huge.encode()}], output=huge).reflect(
            huge
        )
        (stored,) = operator.attempts(item="cut")
        fact = operator.facts().remember(huge, key="k", value=huge)
        return [stored.output, stored.actions[0], stored.actions[1]["output"], fact.text, fact.value]

    operator.recall("load the model first")
    for text, longest in zip(capped(work), (20_000, 100_000, 4_000, 20_000, 2_000), strict=True):
        assert (text[:5], text[-3:], "[CUT]" in text) == ("start", "end", True)
        assert longest - 10 < len(text) <= longest


def blocks(pack, block, count, start=b""):
    """Each of these formats may be joined end to end, which is a quick way to a bomb."""
    return pack(start) + pack(block) * count


def zipped(method, size):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method, compresslevel=1) as archive:
        archive.writestr("conversations.json", b" " * size)
    return packed.getvalue()


MB = 10**6
FILES = {
    "gzip": (lambda: blocks(gzip.compress, b"\n" * MB, 10_000), "500 times its size"),
    "bzip2": (lambda: blocks(bz2.compress, b" " * MB, 10_000, b"[\n"), "500 times its size"),
    "xz": (lambda: blocks(lzma.compress, b"a" * MB, 10_000), "500 times its size"),
    "record": (lambda: b'{"a": "' + b"x" * 65 * MB + b'"}', "longer than 64,000,000"),
    "containers": (lambda: b'{"a": [' + b"[]," * 15 * MB + b"[]]}", "4,000,000 objects and arrays"),
    "containers on lines": (lambda: b"[[\n" + b"{}," * 15 * MB + b"{}]]", "4,000,000 objects and arrays"),
    "depth": (lambda: b'{"a":' * MB, "nested too deep"),
    "depth that parses": (lambda: b'{"a":' * 201 + b"1" + b"}" * 201, "more than 200 levels"),
    "number": (lambda: b'{"a": ' + b"9" * MB + b"}", "number that is too long"),
    "row": (lambda: b"a,b\n" + (b'"\n"' + b"," * 10_000) * 5_000, "10,000,000 characters"),
}


@pytest.mark.parametrize("case", FILES)
def test_a_file_s_reader_rejects(tmp_path, case):
    content, error = FILES[case]
    (tmp_path / "file").write_bytes(content())
    read = files.rows if case == "row" else files.records
    # An indented document is parsed as it grows, so up to twice the containers are built before the refusal.
    assert error in capped(lambda: next(read(tmp_path / "file")).cause, megabytes=800)
    (tmp_path / "file").unlink()


def test_a_line_with_no_end(monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_SKIPPED", 100 * MB)
    assert "nothing after it is read" in capped(lambda: next(files.records(Path("/dev/zero"))).cause)


def said(text):
    return json.dumps([{"role": "user", "content": text}]).encode()


UPLOADS = {
    "gzip": (lambda: blocks(gzip.compress, b"a" * MB, 10_000), "holds more than 20 MB"),
    "zip": (lambda: zipped(zipfile.ZIP_DEFLATED, 30 * MB), "holds more than 20 MB"),
    "zip of bzip2": (lambda: zipped(zipfile.ZIP_BZIP2, 60 * MB), "holds more than 20 MB"),
    "plain text": (lambda: b"word " * 3 * MB, "holds more than 10 MB"),
    "plain lines": (lambda: b"a\n" * 4 * MB, "1,000,000 lines"),
    "lines in a message": (lambda: said("a\n" * 4 * MB), "1,000,000 lines"),
    "unreadable records": (lambda: b"{}\n" * 5 * MB, "100,000 records cannot be read"),
}


@pytest.mark.parametrize("case", UPLOADS)
def test_capture_refuses(case):
    content, error = UPLOADS[case]
    upload = io.BytesIO(content())
    megabytes = 40 if "zip" in case else MEGABYTES
    assert error in capped(lambda: reading.read_stream(upload, "chat", largest=20 * MB), megabytes)


def test_capture_holds_a_bounded_number_of_lines(monkeypatch):
    monkeypatch.setattr(reading, "MOST_LINES", 10)
    with pytest.raises(InvalidInputError, match="more than 50 lines"):
        reading.read_stream(io.BytesIO((said("a\n" * 9) + b"\n") * 9), "chat", largest=10_000)


def test_masking_is_linear():
    openers = [
        "password=",
        "token: ",
        "bearer ",
        "://a:",
        "eyJ-",
        "mysql ",
        "curl -u ",
        "cookie: a",
        "_KEY=a",
    ]
    openers += ["-----BEGIN PRIVATE" + " KEY-----", "password is ", "my password for ", "token='", "echo a:"]
    openers += ["key=", "token=a(", '"mysql",', "curl 'a ", "passwd <<E\n", "<<<", "\\", "%22", "sk-", "a:"]
    texts = [text for each in openers for text in (each * (50_000 // len(each)), each + " " * 50_000)]
    assert capped(lambda: len([mask(each + " chpasswd") for each in texts])) == len(texts)


@pytest.mark.parametrize(
    "opener",
    [
        *("<pr_description>", "<warning>", "x```bash\n", "<keystrokes", "<keystrokes>", "<parameter=a>"),
        *("\n", "- NEW TASK DESCRIPTION -\n"),
    ],
)
def test_unclosed_markup_is_read_in_linear_time(opener):
    text = opener * (MB // 2 // len(opener)) + "x"
    chat = [{"role": role, "content": text} for role in ("user", "assistant")]
    chat += [{"role": "assistant", "content": "```bash\nls\n```"}, {"role": "user", "content": text}]
    told = [("user", f"Task Description:\n{text}x"), ("agent", text), ("agent", f"<function=f>{text}")]
    steps = [{"source": source, "message": message} for source, message in told]
    records = [samples.ATTEMPTS[3] | {"messages": chat}, samples.ATTEMPTS[4] | {"steps": steps}]
    for record in records:
        assert capped(lambda record=record: TARGETS["import_formats"].parse(written([record]))) is None


@pytest.mark.parametrize(
    "name", ["capture_readers", "shell_steps", "error_signatures", "fact_wording", "dates"]
)
def test_repetition_does_not_stall_a_parser(name):
    def work():
        for piece in (" ", "1", "a", "(", "$(", "a|", "`", "*", "I ", "not ", "a=b ", "1:", ". "):
            TARGETS[name].run((piece * (inputs.LONGEST_TEXT // len(piece)) + "!").encode())

    assert capped(work) is None


@pytest.mark.parametrize("piece", ["a@", "a?", "é ", "true && "])
def test_repetition_in_the_longest_command_does_not_stall_the_reader(piece):
    command = piece * (inputs.LONGEST_ACTION // len(piece) - 1) + "a"
    assert capped(lambda: len(reader.read(command))) == command.count("&&") + 1


def test_a_hook_drops_a_huge_event_and_lets_the_agent_finish(tmp_path):
    (tmp_path / entry.EVENTS).mkdir()
    (tmp_path / entry.CONFIG).write_text("{}")
    program = f"""
import resource, runpy
resource.setrlimit(resource.RLIMIT_AS, (100 << 20, 100 << 20))
hook = runpy.run_path({entry.__file__!r})["_run"]
hook.__globals__["is_worker_alive"] = lambda lock: True
hook({str(tmp_path)!r}, "PostToolUse")"""
    subprocess.run([sys.executable, "-I", "-S", "-c", program], input=b" " * 150 * MB, check=True)
    assert list((tmp_path / entry.EVENTS).iterdir()) == []


def test_a_command_names_the_bomb_and_exits_1(operator, tmp_path):
    from forge_memory.cli.main import main

    (tmp_path / "bomb.jsonl.gz").write_bytes(FILES["gzip"][0]())

    def work(error, *command):
        sys.argv = ["forge-memory", *command, str(tmp_path / "bomb.jsonl.gz"), "--skill", operator.skill]
        with contextlib.redirect_stderr(io.StringIO()) as told, pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, error in told.getvalue()

    for command in (["import"], ["verdicts"], ["facts", "import"], ["capture"]):
        error = "more than 10 MB" if command == ["capture"] else "500 times its size"
        assert capped(functools.partial(work, error, *command)) == (1, True), command


def test_the_server_refuses_at_every_route_and_goes_on(operator):
    base, deep = f"/v1/skills/{operator.skill}", b"[" * MB
    bomb = blocks(lzma.compress, b"a" * MB, 1_000)
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}

    def work():
        with serving(operator.skill, auto_dream=False, max_body_mb=2) as server:
            client, remote = server.client("admin"), Memory(url=server.url, token=server.token())
            answers = [
                client.post(path, content=body, headers=headers).status_code
                for path in (f"{base}/recall", "/mcp", f"{base}/capture")
                for body in (iter([b" " * MB] * 3), deep if "capture" not in path else bomb)
            ]
            call = {"name": "record", "arguments": {"task": "a", "actions": ["ls"] * 5001, "passed": True}}
            message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
            assert "at most 5000 actions" in client.post("/mcp", json=message, headers=headers).text
            for case in ("actions", "cycle", "shared parts"):
                with pytest.raises(InvalidInputError, match=CALLS[case][1]):
                    CALLS[case][0](remote)
            with pytest.raises(InvalidInputError, match="at most 100 tags"):
                remote.facts().remember("Tea is hot", tags=itertools.repeat("a" * 1000))
            return answers, client.get("/v1/health").status_code

    # Each thread reserves address space that it does not use.
    assert capped(work, megabytes=1500) == ([413, 400, 413, 400, 413, 422], 200)
