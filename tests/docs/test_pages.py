"""The manual's structure: links, indexes and fences."""

import re
import tomllib

from tests.docs.pages import FENCED, PAGES, ROOT, blocks_of, name_of

RUN = {"python", "sh"}
NOT_RUN = {"text", "json", "csv", "yaml", "sql", "cypher", "nginx", "diff"}
"""A diff edits gemma-forge, and tests/importers/test_gemma_forge_harness.py applies it."""


def prose(page):
    return FENCED.sub("", page.read_text())


def links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path if path else page).resolve(), anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = [
        f"{name_of(page)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_no_table_runs_on_into_another():
    runs_on = re.compile(r"^\|.*\n\|.*\n\|---", re.MULTILINE)
    assert [name_of(page) for page in PAGES if runs_on.search(page.read_text())] == []


def test_every_page_is_in_an_index():
    indexes = [ROOT / "README.md", ROOT / "docs/README.md", ROOT / "adr/README.md"]
    listed = {target for index in indexes for target, _ in links(index)}
    assert [name_of(page) for page in PAGES if page.resolve() not in listed] == ["README.md"]


def test_no_example_escapes_the_tests_by_its_fence():
    for page in PAGES:
        assert {block.language for block in blocks_of(page.read_text())} <= RUN | NOT_RUN, name_of(page)
        assert not re.search(r"^\s*(```|~~~)", prose(page), re.MULTILINE), name_of(page)


def test_the_architecture_page_has_the_layers_and_files_that_exist():
    page = (ROOT / "docs/contribute/architecture.md").read_text()
    contract = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"][0]
    shown = [re.findall(r"`(\w+)`", row) for row in re.findall(r"^\| \d \|(.*?)\|", page, re.MULTILINE)]
    assert shown == [layer.replace("forge_memory.", "").split(" | ") for layer in contract["layers"]]
    paths = re.findall(r"`(\w+/[\w/.]*)`", page)
    assert [
        each for each in paths if not any((top / each).exists() for top in (ROOT, ROOT / "forge_memory"))
    ] == []
