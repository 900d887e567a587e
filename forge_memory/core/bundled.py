"""Find `migrations/` and `flows/`: inside the package when installed, beside it in a checkout."""

from pathlib import Path


def bundled_folder(name: str) -> Path:
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parent / name
