"""Follow each page as a reader would, and compare what is printed with what the page shows.

With FORGE_MEMORY_TEST_REWRITE=1, output that differs is written into the page instead.
"""

import contextlib
import io
import os
import re
import shlex

import click
import pytest
from click.testing import CliRunner

from forge_memory import Memory
from forge_memory.cli.main import cli
from forge_memory.core import masking
from forge_memory.postgres.skills import drop_skill
from tests.docs.pages import PAGES, blocks_of, name_of
from tests.server.conftest import serving

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")

SERVER = "http://127.0.0.1:8765"
SKILL = re.compile(
    r'((?:Memory|Store|Collector)\("|--skill |--from |--as |skill (?:create|options) )([a-z]\w*)\b(?![-.])'
)
ID = re.compile(r"\b([A-Z])-[0-9a-f]{16,}\b")
# A day with no time is today's unless the example gave it, and examples give days in 2025.
NOW = re.compile(r"\b(?!2025)\d{4}-\d\d-\d\d(?: \d\d:\d\d)?")
PLACEHOLDER = re.compile(r"[A-Z]{2,}/?")
# These are slow, never end, need Neo4j, or reach beyond one skill. Their own tests run them.
ONLY_PARSED = {
    *("demo", "dream", "serve", "mcp", "worker", "deploy", "hooks", "cypher", "search", "repair", "reembed"),
    *("up", "down", "bundle", "upgrade", "token", "doctor", "restore", "backup"),
}


class Reader:
    """One page's namespace, with skills of its own in place of those that the page names."""

    def __init__(self, prefix, cleanup, postgres_url, monkeypatch):
        self.prefix, self.cleanup, self.postgres_url, self.monkeypatch = (
            prefix,
            cleanup,
            postgres_url,
            monkeypatch,
        )
        self.names, self.skills, self.ids = {"__name__": "example"}, set(), {}

    def own(self, text):
        """The text with this reader's skills and ids."""
        self.skills |= {f"{self.prefix}_{name}" for _, name in SKILL.findall(text)}
        return ID.sub(lambda id: self.ids.get(id[0], id[0]), SKILL.sub(rf"\1{self.prefix}_\2", text))

    def python(self, code):
        code = self.own(code)
        if SERVER in code:
            server = self.cleanup.enter_context(serving(self.prefix))
            self.monkeypatch.setenv("FORGE_MEMORY_TOKEN", server.token(skills=sorted(self.skills)))
            code = code.replace(SERVER, server.url)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, self.names)
        return printed.getvalue()

    def shell(self, script):
        printed = ""
        for words in commands_in(self.own(script)):
            parse(cli, words)
            if words[0] not in ONLY_PARSED and not any(map(PLACEHOLDER.fullmatch, words)):
                result = CliRunner().invoke(cli, words, catch_exceptions=False)
                assert result.exit_code == 0, f"{words}: {result.output}"
                printed += result.stdout
        return printed

    def shows(self, printed, shown):
        """Whether they agree but for ids and times. Each id shown then stands for the one printed."""
        if plain(printed) != plain(shown):
            return False
        self.ids |= {
            old[0]: new[0] for old, new in zip(ID.finditer(shown), ID.finditer(printed), strict=True)
        }
        return True

    def close(self):
        for each in self.names.values():
            if isinstance(each, Memory):
                each.close()
        self.cleanup.close()
        for skill in self.skills:
            drop_skill(self.postgres_url, skill, missing_ok=True)


def plain(text):
    return NOW.sub("NOW", ID.sub(r"\1-ID", text)).strip()


def commands_in(script):
    """The arguments of each call of the command, up to a pipe or a redirection."""
    for line in script.replace("\\\n", " ").splitlines():
        if call := re.match(r"(?:\w+=\S+ |\./dev |docker compose exec \w+ )*forge-memory (.*)", line):
            words = shlex.split(call[1], comments=True)
            yield words[: next((n for n, word in enumerate(words) if word in ("|", ">")), None)]


def parse(command, words):
    """Raise on an unknown command or flag, or a missing or spare argument. The files named need not exist."""
    while isinstance(command, click.Group):
        command, words = command.commands[words[0]], words[1:]
    given, spare, _ = command.make_parser(click.Context(command)).parse_args(list(words))
    assert spare == []
    present = {name for name, value in given.items() if value and isinstance(value, str | tuple | list)}
    assert {each.name for each in command.params if each.required} <= present


@pytest.fixture
def reader(skill, postgres_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FORGE_MEMORY_BACKUPS", str(tmp_path / "backups"))
    monkeypatch.setattr(masking, "_added", [])
    with contextlib.closing(Reader(skill, contextlib.ExitStack(), postgres_url, monkeypatch)) as opened:
        yield opened


@pytest.mark.parametrize(
    "page", [page for page in PAGES if re.search(r"```(python|sh)\n", page.read_text())], ids=name_of
)
def test_the_examples_print_what_the_page_shows(page, reader, tmp_path):
    text, rewritten = page.read_text(), []
    for block in blocks_of(text):
        if block.file:
            (tmp_path / block.file).write_text(block.text)
        if block.language not in ("python", "sh"):
            continue
        run = reader.python if block.language == "python" else reader.shell
        printed = run(block.text).replace(f"{reader.prefix}_", "")
        shown = block.output.text if block.output else ""
        # A page need not show what a command prints. It must show what its Python prints.
        if reader.shows(printed, shown) or (block.language == "sh" and not block.output):
            continue
        if block.output and os.environ.get("FORGE_MEMORY_TEST_REWRITE"):
            rewritten.append((block.output, printed.strip()))
        else:
            assert plain(printed) == plain(shown), block.text
    for old, new in reversed(rewritten):
        fence = "````" if "```" in new else "```"
        text = f"{text[: old.start]}{fence}text\n{new}\n{fence}\n{text[old.end :]}"
        page.write_text(text)


@pytest.mark.parametrize("line", ["serve --prot 1", "dreams undo D-1", "down now", "token revoke"])
def test_a_wrong_command_is_caught_without_running_it(line):
    with pytest.raises((click.UsageError, KeyError, AssertionError)):
        parse(cli, line.split())
