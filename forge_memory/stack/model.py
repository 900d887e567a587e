"""The files of the default embedding model."""

import os
from dataclasses import dataclass
from pathlib import Path

from forge_memory._settings import Settings
from forge_memory.stack.download import download
from forge_memory.stack.files import explaining_os_errors, locked, make_private_folder
from forge_memory.stack.notices import notice

REPOSITORY = "Xenova/all-MiniLM-L6-v2"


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


def model_folder(settings: Settings) -> Path:
    """The folder that holds tokenizer.json and model_quantized.onnx, fetched if they are missing."""
    folder = settings.home / "models" / REPOSITORY.partition("/")[2]
    with explaining_os_errors(folder):
        if _missing_from(folder):
            with locked(folder):
                if missing := _missing_from(folder):
                    _fetch(missing, folder)
    return folder


def _missing_from(folder: Path) -> list[ModelFile]:
    return [file for file in FILES if not file.is_in(folder)]


def _fetch(files: list[ModelFile], folder: Path) -> None:
    notice(f"fetching the embedding model {REPOSITORY} (24 MB, once)")
    make_private_folder(folder)
    hub = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    for file in files:
        download(
            f"{hub}/{REPOSITORY}/resolve/main/{file.source}",
            folder / file.name,
            sha256=file.sha256,
            advice=(
                "Check the network and try again, set HF_ENDPOINT to a Hugging Face mirror, "
                f"or copy {file.source} of {REPOSITORY} into {folder}."
            ),
        )
