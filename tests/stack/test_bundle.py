"""Bundles that must be refused, and FORGE_MEMORY_OFFLINE. test_air_gap.py installs a real bundle."""

import hashlib
import io
import json
import random
import tarfile
import zipfile
from dataclasses import replace

import pytest
from click.testing import CliRunner

from forge_memory.cli.main import cli
from forge_memory.core.errors import ForgeMemoryError, InvalidInputError, UnavailableError, VersionError
from forge_memory.stack import bundle, bundle_file, java, local, shell
from forge_memory.stack.models import downloads
from forge_memory.stack.postgres_server import PROGRAMS

WEIGHTS = b"weights" * 100


def conda_package(path, depends=()):
    """A package with one file, which names the folder that it is installed in."""
    placeholder = "/opt/anaconda1anaconda2anaconda3"
    index = {"name": "tiny", "version": "1", "build": "0", "build_number": 0, "subdir": "noarch"}
    files = {
        "info/index.json": json.dumps(index | {"depends": list(depends)}),
        "info/files": "where\n",
        "info/has_prefix": f"{placeholder} text where\n",
        "where": placeholder,
    }
    with tarfile.open(path, "w:bz2") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return path


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Writes a small bundle with no graph."""
    file = downloads.ModelFile(
        source="tiny.onnx", size=len(WEIGHTS), sha256=hashlib.sha256(WEIGHTS).hexdigest()
    )
    tiny = downloads.Model(name="embedding-model", repository="tests/tiny", revision="0" * 40, files=(file,))
    monkeypatch.setattr(bundle, "CORE", (PROGRAMS, tiny))
    monkeypatch.setattr(
        downloads, "RERANKER", replace(tiny, name=downloads.RERANKER.name, repository="tests/second")
    )

    def write(weights=WEIGHTS, depends=(), reranker=False):
        (tmp_path / "tiny.onnx").write_bytes(weights)
        parts = {
            "postgres": (PROGRAMS.pin, [conda_package(tmp_path / "tiny-1-0.tar.bz2", depends)]),
            "embedding-model": (tiny.pin, [tmp_path / "tiny.onnx"]),
        }
        if reranker:
            parts[downloads.RERANKER.name] = downloads.RERANKER.pin, [tmp_path / "tiny.onnx"]
        bundle_file.write(tmp_path / "small.bundle", bundle.this_platform(), "A notice.", parts)
        return tmp_path / "small.bundle"

    return write


def repacked(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members.pop("manifest.json"))
    change(manifest, members)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {"manifest.json": json.dumps(manifest), **members}.items():
            archive.writestr(name, content)
    return path


def left_in(home):
    return sorted(each.name for each in home.rglob("*") if each.suffix != ".lock")


def with_file_named(name):
    def change(manifest, members):
        files = manifest["parts"]["embedding-model"]["files"]
        files[name] = files["tiny.onnx"]
        members[f"embedding-model/{name}"] = WEIGHTS

    return change


@pytest.mark.parametrize("reranker", [False, True])
def test_the_reranker_is_installed_from_a_bundle_that_has_it(make, settings, reranker):
    bundle.install_bundle(make(reranker=reranker), settings.home)
    assert downloads.RERANKER.is_in(settings.home) == reranker


def test_programs_are_installed_for_the_new_path_and_a_broken_model_is_replaced(make, settings, capsys):
    file, home = repacked(make(), lambda *_: None), settings.home.resolve()
    assert bundle.install_bundle(file, home) is False
    assert (PROGRAMS.folder(home) / "where").read_text() == str(PROGRAMS.folder(home))
    assert "Neo4j is left out" in capsys.readouterr().err

    weights = home / "models" / "tiny" / "tiny.onnx"
    weights.write_bytes(b"cut")
    (home / "unpacking" / "embedding-model").mkdir(parents=True)  # As a killed install leaves it.
    bundle.install_bundle(file, home, graph=False)
    assert weights.read_bytes() == WEIGHTS
    assert capsys.readouterr().err == "forge-memory: installing embedding-model from the bundle\n"
    assert not (home / "unpacking").exists()


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        (lambda m, _: m.update(format="other"), InvalidInputError, "not a Forge Memory bundle"),
        (lambda m, _: m.update(padding=" " * 2**20), InvalidInputError, "not a Forge Memory bundle"),
        (lambda m, _: m.update(version=2), VersionError, "format 2.*reads format 1"),
        (lambda m, _: m.update(platform="win-64"), InvalidInputError, "is for win-64.*--platform"),
        (lambda m, _: m.update(parts=[]), InvalidInputError, "invalid manifest, at 'parts'"),
        (lambda m, _: m["parts"].pop("postgres"), VersionError, "lacks postgres"),
        (lambda m, _: m["parts"]["postgres"].update(pin="postgresql=9"), VersionError, "lacks postgres"),
        (lambda _, files: files.pop("embedding-model/tiny.onnx"), InvalidInputError, "tiny.onnx is missing"),
        (
            lambda _, files: files.update({"embedding-model/tiny.onnx": WEIGHTS[::-1]}),
            InvalidInputError,
            "checksum",
        ),
        (lambda _, files: files.update({"../escaped": b""}), InvalidInputError, "does not list"),
        (lambda m, _: m["parts"].update({"..": m["parts"]["postgres"]}), InvalidInputError, "unsafe"),
        *(
            (with_file_named(name), InvalidInputError, "unsafe")
            for name in ("../../../escaped", "..", "a\\b", "a\n")
        ),
    ],
)
def test_a_wrong_bundle_is_refused_before_anything_is_written(make, settings, change, error, words):
    with pytest.raises(error, match=words):
        bundle.install_bundle(repacked(make(), change), settings.home)
    assert not settings.home.exists()


def test_a_cut_is_refused_and_a_flipped_bit_is_refused_or_harmless(make, settings, monkeypatch):
    file, chance, carried = make(), random.Random(1), []
    whole = file.read_bytes()
    monkeypatch.setattr(bundle, "_install", lambda opened, *_: carried.append(opened.manifest))
    bundle.install_bundle(file, settings.home)
    for length in range(0, len(whole), 37):
        file.write_bytes(whole[:length])
        with pytest.raises(InvalidInputError, match="cut short"):
            bundle.install_bundle(file, settings.home)
    for place in range(len(whole)):
        file.write_bytes(
            whole[:place] + bytes([whole[place] ^ 1 << chance.randrange(8)]) + whole[place + 1 :]
        )
        try:
            bundle.install_bundle(file, settings.home)
        except InvalidInputError:
            continue
        assert carried[-1] == carried[0]
        with zipfile.ZipFile(file) as archive:
            assert archive.read("embedding-model/tiny.onnx") == WEIGHTS
    assert len(carried) < len(whole) / 4


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"weights": WEIGHTS[::-1]}, "is not that of tests/tiny"),
        ({"depends": ["__glibc >=99"]}, "(?s)Could not install postgres.*__glibc >=99"),
    ],
)
def test_a_part_that_fails_to_install_takes_the_others_with_it(make, settings, fault, words):
    with pytest.raises(ForgeMemoryError, match=words):
        bundle.install_bundle(make(**fault), settings.home)
    assert left_in(settings.home) == ["models", "programs"]


def test_a_file_that_cannot_be_read_or_written_is_named(tmp_path, settings):
    with pytest.raises(InvalidInputError, match=r"Cannot read .*absent"):
        bundle.install_bundle(tmp_path / "absent", settings.home)
    with pytest.raises(UnavailableError, match=r"Cannot write .*absent"):
        bundle.write_bundle(tmp_path / "absent" / "file", settings.home, "linux-64")


@pytest.mark.parametrize(
    ("part", "use"),
    [
        ("postgres", local.postgres_url),
        ("embedding-model", downloads.model_folder),
        ("java", local.neo4j_url),
        ("neo4j", local.neo4j_url),
        ("cypher-shell", lambda settings: shell.cypher_shell(settings, "bolt://127.0.0.1:1")),
    ],
)
def test_offline_a_missing_part_is_named_and_nothing_is_fetched(settings, monkeypatch, capsys, part, use):
    monkeypatch.setenv("FORGE_MEMORY_OFFLINE", "1")
    if part != "java":
        java.PROGRAMS.folder(settings.home.resolve()).mkdir(parents=True)
    with pytest.raises(UnavailableError, match=f"'{part}' is missing.*forge-memory up --from"):
        use(settings)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(("value", "words"), [(" True", "needs the network"), ("maybe", "must be 1 or 0")])
def test_offline_no_bundle_is_made(tmp_path, value, words):
    result = CliRunner().invoke(cli, ["bundle", str(tmp_path / "file")], env={"FORGE_MEMORY_OFFLINE": value})
    assert words in str(result.exception)
    assert list(tmp_path.iterdir()) == []
