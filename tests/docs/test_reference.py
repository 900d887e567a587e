"""The reference says what the code does."""

import inspect
import re

import pytest

import forge_memory
from docs import generate
from tests.compatibility import interface
from tests.docs.pages import ROOT

PUBLIC = [thing for thing, _ in generate.exported() if not generate.is_error(thing)]
# These implement another project's interface, which documents their arguments.
FOREIGN = ("ForgeMemoryStore.", "FactStore.", "MemoryToolset.", "MetricsCollector.")
OWN = ("ForgeMemoryStore.recall", "ForgeMemoryStore.record")
CALLS = [
    each
    for thing in PUBLIC
    for each in ([thing] if inspect.isfunction(thing) else generate.methods(thing))
    if not each.__qualname__.startswith(FOREIGN) or each.__qualname__ in OWN
]
CONSTRUCTED = ("Memory", "MetricsCollector", "ForgeMemoryStore", "FactStore", "MemoryToolset")


@pytest.mark.parametrize("writer", generate.WRITERS, ids=lambda each: each.__name__)
def test_a_generated_page_is_fresh(writer):
    written = (generate.FOLDER / f"{writer.__name__}.md").read_text(encoding="utf-8")
    assert written == generate.page(writer), "Run: ./dev python docs/generate.py"


def gaps(thing, function):
    prose, sections = generate.sections(thing)
    signature = inspect.signature(function)
    named = {
        name.strip("* ")
        for names, _ in generate.entries(sections.get("Args", ""))
        for name in names.split(",")
    }
    if not prose:
        yield "no summary"
    yield from (f"argument {name}" for name in sorted(named ^ (set(signature.parameters) - {"self"})))
    if signature.return_annotation not in (None, "None") and not {"Returns", "Yields"} & set(sections):
        yield "no result"
    errors = {name for name, _ in generate.entries(sections.get("Raises", ""))}
    if thing is function and named and not errors:
        yield "no errors"
    yield from (f"unknown error {name}" for name in errors - {*forge_memory.__all__, "Exception"})
    raised = set(re.findall(r"\braise (\w+Error)\(", inspect.getsource(function))) - {"InvalidInputError"}
    yield from (f"error {name}" for name in raised - errors)


def test_every_public_call_states_its_arguments_result_and_errors():
    documented = [(each, each) for each in CALLS]
    documented += [(kind, kind.__init__) for kind in PUBLIC if kind.__name__ in CONSTRUCTED]
    assert len(documented) > 40
    assert [f"{thing.__qualname__}: {gap}" for thing, call in documented for gap in gaps(thing, call)] == []


def test_every_exported_name_has_a_summary():
    names = [getattr(forge_memory, name) for name in forge_memory.__all__]
    assert [each.__name__ for each in names if not generate.summary(each)] == []


def test_the_settings_page_has_the_variables_that_the_code_reads():
    source = "".join(path.read_text() for path in ROOT.glob("forge_memory/**/*.py"))
    variable = re.compile(r"FORGE_MEMORY_(?!LLM_[3-9])[A-Z][A-Z0-9_]+")
    # That one is no setting: a command marks its own temporary Prefect server with it.
    read = set(variable.findall(source + "\n".join(interface.settings()))) - {"FORGE_MEMORY_PREFECT_OWNER"}
    assert set(variable.findall((generate.FOLDER / "settings.md").read_text())) == read
