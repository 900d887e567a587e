"""Keeping a playbook in a file that is someone else's."""

import pytest
from markdown_it import MarkdownIt

from forge_memory import InvalidInputError
from forge_memory.cli.playbook_files import keep_in

START, END = (f"<!-- forge-memory playbook ops: {word} -->" for word in ("start", "end"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_marked_section_changes(tmp_path, encoding, newline):
    def saved(playbook):
        text = f"# Café  \n\n{START}\n\n{playbook}\n\n{END} \nMine, with no last newline"
        return text.replace("\n", newline).encode(encoding)

    file = tmp_path / "AGENTS.md"
    file.write_bytes(saved("old"))
    assert keep_in(file, "ops", "new \\1\nlines\n")
    assert file.read_bytes() == saved("new \\1\nlines")
    assert not keep_in(file, "ops", "new \\1\nlines\n")


@pytest.mark.parametrize("before", ["", "Mine", "Mine\n", "Mine\n\n"])
def test_a_first_section_is_added_at_the_end_and_each_skill_has_its_own(tmp_path, before):
    file = tmp_path / "CLAUDE.md"
    file.write_text(before)
    keep_in(file, "ops", "## One\n")
    assert file.read_text() == f"{before and 'Mine' + chr(10) * 2}{START}\n\n## One\n\n{END}\n"
    keep_in(file, "web", "## Two\n")
    keep_in(file, "ops", "")
    assert "One" not in file.read_text() and "<h2>Two</h2>" in MarkdownIt().render(file.read_text())


@pytest.mark.parametrize("marks", [[START], [END], [END, START], [START, END, START, END]])
def test_damaged_marks_are_refused_and_nothing_is_lost(tmp_path, marks):
    file, text = tmp_path / "AGENTS.md", "\nMine\n".join([*marks, ""])
    file.write_text(text)
    with pytest.raises(InvalidInputError, match="once"):
        keep_in(file, "ops", "new")
    assert file.read_text() == text


def test_a_mark_in_a_line_of_the_playbook_is_not_taken_for_one(tmp_path):
    file = tmp_path / "AGENTS.md"
    keep_in(file, "ops", f"- `{END}`\n")
    keep_in(file, "ops", "new\n")
    assert file.read_text() == f"{START}\n\nnew\n\n{END}\n"


def test_a_link_stays_a_link_and_the_file_keeps_its_permissions(tmp_path):
    real, link = tmp_path / "AGENTS.md", tmp_path / "CLAUDE.md"
    real.write_text("Mine\n")
    real.chmod(0o664)
    link.symlink_to(real)
    keep_in(link, "ops", "new")
    assert link.is_symlink() and "new" in real.read_text() and real.stat().st_mode & 0o777 == 0o664
    assert len(list(tmp_path.iterdir())) == 2


def test_an_agent_skill_is_named_after_its_folder_and_keeps_its_owners_edits(tmp_path):
    file = tmp_path / "skills" / "ops-playbook" / "SKILL.md"
    keep_in(file, "ops", "- `awk '{print $1}' $HOME`\n")
    _, front, body = file.read_text().split("---\n")
    assert front.startswith('name: "ops-playbook"\ndescription: ') and r"{print \$1}' $HOME" in body
    file.write_text(file.read_text().replace("Use it", "Read it"))
    keep_in(file, "ops", "new\n")
    assert "Read it" in file.read_text() and "awk" not in file.read_text()
    with pytest.raises(InvalidInputError, match="'Ops_Playbook' cannot be a name"):
        keep_in(tmp_path / "Ops_Playbook" / "SKILL.md", "ops", "new")


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InvalidInputError, match=r"Cannot write the playbook to .*file/AGENTS\.md"):
        keep_in(tmp_path / "file" / "AGENTS.md", "ops", "new")
