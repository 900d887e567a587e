"""Models from Hugging Face, pinned by their commits and checksums."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from forge_memory.core.errors import InvalidInputError
from forge_memory.core.folder_locks import locked
from forge_memory.core.notices import notice
from forge_memory.core.private_files import explaining_os_errors, make_private_folder
from forge_memory.core.settings import Settings
from forge_memory.stack.download import download, require_online, sha256_of


@dataclass(frozen=True, kw_only=True)
class ModelFile:
    source: str
    size: int
    sha256: str

    @property
    def name(self) -> str:
        return self.source.rpartition("/")[2]

    def is_in(self, folder: Path) -> bool:
        """The checksum is verified on arrival. The size is cheap enough to check on every use."""
        path = folder / self.name
        return path.is_file() and path.stat().st_size == self.size


@dataclass(frozen=True, kw_only=True)
class Model:
    name: str
    repository: str
    revision: str
    files: tuple[ModelFile, ...]

    @property
    def pin(self) -> str:
        checksums = hashlib.sha256("".join(file.sha256 for file in self.files).encode())
        return f"{self.repository} {checksums.hexdigest()[:8]}"

    def folder(self, home: Path) -> Path:
        return home / "models" / self.repository.partition("/")[2]

    def is_in(self, home: Path) -> bool:
        return not self._missing_from(self.folder(home))

    def fetch(self, home: Path) -> Path:
        """The folder that holds its files, fetched if they are missing."""
        folder = self.folder(home)
        with explaining_os_errors(folder):
            if self._missing_from(folder):
                require_online(self.name, home)
                with locked(folder):
                    if missing := self._missing_from(folder):
                        self._download(missing, folder)
        return folder

    def pack(self, home: Path, scratch: Path, platform: str) -> list[Path]:
        return self._verified(self.fetch(home), "Delete it, and it is fetched again.")

    def unpack(self, files: Path, draft: Path, home: Path) -> None:
        for path in self._verified(files, "Make the bundle again. Nothing was installed."):
            shutil.move(path, draft)

    def _verified(self, folder: Path, advice: str) -> list[Path]:
        for file in self.files:
            if not file.is_in(folder) or sha256_of(folder / file.name) != file.sha256:
                raise InvalidInputError(f"{folder / file.name} is not that of {self.repository}. {advice}")
        return [folder / file.name for file in self.files]

    def _missing_from(self, folder: Path) -> list[ModelFile]:
        return [file for file in self.files if not file.is_in(folder)]

    def _download(self, files: list[ModelFile], folder: Path) -> None:
        megabytes = sum(file.size for file in self.files) / 1e6
        notice(f"fetching the {self.name.replace('-', ' ')} {self.repository} ({megabytes:.0f} MB, once)")
        make_private_folder(folder)
        hub = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
        for file in files:
            download(
                f"{hub}/{self.repository}/resolve/{self.revision}/{file.source}",
                folder / file.name,
                sha256=file.sha256,
                advice=(
                    "Check the network and try again, set HF_ENDPOINT to a Hugging Face mirror, "
                    f"or copy {file.source} of {self.repository} into {folder}."
                ),
            )


REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
FILES = (
    ModelFile(
        source="tokenizer.json",
        size=711_661,
        sha256="da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    ),
    ModelFile(
        source="onnx/model_quantized.onnx",
        size=22_972_370,
        sha256="afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    ),
)

RERANKER = Model(
    name="reranking-model",
    repository="cross-encoder/ms-marco-MiniLM-L6-v2",
    revision="233902d25c440f23af6f7d6e94d2946bac0bee0a",
    files=(
        ModelFile(
            source="tokenizer.json",
            size=711_396,
            sha256="d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
        ),
        ModelFile(
            source="onnx/model_quint8_avx2.onnx",
            size=23_200_716,
            sha256="c80a8b34256ea453093d612e3ac48d3d965a0c0a48c7906709af8b8e28461bf9",
        ),
    ),
)


def embedding_model() -> Model:
    return Model(name="embedding-model", repository=REPOSITORY, revision=REVISION, files=FILES)


def model_folder(settings: Settings) -> Path:
    """The folder that holds tokenizer.json and model_quantized.onnx, fetched if they are missing."""
    return embedding_model().fetch(settings.home)
