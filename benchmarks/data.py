"""Where the public data sets are, and how they are read."""

import argparse
import gzip
import json
import lzma
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def parser_with_data(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of data sets")
    parser.add_argument("--plot", type=Path, help="write a PNG here")
    return parser


def read_text(path: Path) -> str:
    if not path.is_file():
        raise SystemExit(f"{path} is missing. Point --data at the folder of data sets.")
    if path.suffix == ".xz":
        return lzma.decompress(path.read_bytes()).decode()
    return (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()


def read_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in read_text(path).split("\n") if line.strip()]
