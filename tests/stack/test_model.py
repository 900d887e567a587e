import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from forge_memory.core.errors import UnavailableError
from forge_memory.core.settings import Settings
from forge_memory.stack.models import downloads

CONTENT = b"weights" * 1000
WHOLE = (200, CONTENT, len(CONTENT))
CUT_SHORT = (200, CONTENT[:100], len(CONTENT))


@pytest.fixture
def hub(web_server, monkeypatch):
    file = downloads.ModelFile(
        source="onnx/tiny.onnx", size=len(CONTENT), sha256=hashlib.sha256(CONTENT).hexdigest()
    )
    monkeypatch.setattr(downloads, "FILES", (file,))
    monkeypatch.setenv("HF_ENDPOINT", f"{web_server.url}/")
    return web_server


def test_the_real_model_matches_its_pins():
    folder = downloads.model_folder(Settings.from_environment())
    found = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.iterdir()}
    assert found == {file.name: file.sha256 for file in downloads.FILES}
    assert set(found) == {"tokenizer.json", "model_quantized.onnx"}


def test_several_first_users_fetch_it_once(hub, settings, capsys):
    hub.replies.append(WHOLE)
    with ThreadPoolExecutor() as pool:
        (folder,) = set(pool.map(downloads.model_folder, [settings] * 4))
    assert (folder / "tiny.onnx").read_bytes() == CONTENT
    assert hub.paths == [f"/Xenova/all-MiniLM-L6-v2/resolve/{downloads.REVISION}/onnx/tiny.onnx"]
    output = capsys.readouterr()
    assert (output.out, output.err.count("fetching")) == ("", 1)


def test_a_broken_connection_and_a_busy_server_are_tried_again(hub, settings):
    hub.replies += [CUT_SHORT, (503, b"", 0), WHOLE]
    assert (downloads.model_folder(settings) / "tiny.onnx").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("replies", "cause"),
    [([CUT_SHORT] * 3, "closed connection"), ([(200, b"other", 5)], "checksum"), ([(404, b"", 0)], "404")],
)
def test_a_failed_download_leaves_nothing_and_mends_itself(hub, settings, replies, cause):
    hub.replies += [*replies, WHOLE]
    with pytest.raises(UnavailableError, match=f"{cause}.*HF_ENDPOINT"):
        downloads.model_folder(settings)
    assert list(settings.home.rglob("tiny*")) == []
    assert (downloads.model_folder(settings) / "tiny.onnx").read_bytes() == CONTENT


def test_a_truncated_file_is_fetched_again(hub, settings):
    hub.replies += [WHOLE, WHOLE]
    file = downloads.model_folder(settings) / "tiny.onnx"
    file.write_bytes(CONTENT[:10])
    downloads.model_folder(settings)
    assert file.read_bytes() == CONTENT
