import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*/*.md"), *ROOT.glob("adr/*.md")])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"


def test_no_table_runs_on_into_another():
    runs_on = re.compile(r"^\|.*\n\|.*\n\|---", re.MULTILINE)
    assert [page.name for page in PAGES if runs_on.search(page.read_text())] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [
        page.name for page in ROOT.glob("docs/*/*.md") if f"({page.relative_to(ROOT)})" not in readme
    ] == []


@pytest.mark.filterwarnings("ignore:The graph was not updated")
@pytest.mark.parametrize("page", ["README.md", "docs/how-to/harness.md"])
def test_the_first_example_runs(page, skill, capsys):
    code = re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]
    exec(code.replace('"ops"', repr(skill)), {})
    assert "journalctl --vacuum-size=1G" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:The graph was not updated")
def test_the_worked_example_prints_what_its_pages_show(skill, capsys):
    text = "".join((ROOT / "docs/concepts" / page).read_text() for page in ("dream.md", "recall.md"))
    examples = re.findall(r"```python\n(.*?)```\n\n(`{3,})text\n(.*?)\n\2\n", text, re.DOTALL)
    assert len(examples) == text.count("```python") > 0
    names = {}
    for code, _, shown in examples:
        exec(code.replace('"ops"', repr(skill)), names)
        assert capsys.readouterr().out.strip() == shown
    names["memory"].close()
