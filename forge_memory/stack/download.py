"""One file over HTTP, with a progress bar and a checksum, unless FORGE_MEMORY_OFFLINE forbids fetching."""

import hashlib
import os
from pathlib import Path

from forge_memory.core.errors import UnavailableError
from forge_memory.core.settings import is_offline

_ATTEMPTS = 3
_SILENCE_SECONDS = 120


def download(url: str, target: Path, *, sha256: str, advice: str) -> None:
    """Create the target only if all of it arrived and matches. The caller holds the folder's lock."""
    import httpx
    from tenacity import Retrying, retry_if_exception, stop_after_attempt

    def is_transient(error: BaseException) -> bool:
        if isinstance(error, httpx.HTTPStatusError):
            return error.response.is_server_error
        return isinstance(error, httpx.HTTPError)

    tries = Retrying(retry=retry_if_exception(is_transient), stop=stop_after_attempt(_ATTEMPTS), reraise=True)
    draft = target.with_name(f"{target.name}.partial")
    try:
        tries(_save, url, draft, label=target.name)
        if (found := sha256_of(draft)) == sha256:
            draft.replace(target)
            return
        problem = f"its SHA-256 checksum is {found}, and should be {sha256}"
    except httpx.HTTPStatusError as error:
        problem = f"the server answered {error.response.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        problem = str(error) or type(error).__name__
    finally:
        draft.unlink(missing_ok=True)
    raise UnavailableError(f"Could not fetch {target.name}: {problem}. {advice}")


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _save(url: str, path: Path, *, label: str) -> None:
    import httpx
    from tqdm import tqdm

    with httpx.stream("GET", url, follow_redirects=True, timeout=_SILENCE_SECONDS) as response:
        response.raise_for_status()
        size = int(response.headers.get("content-length", 0)) or None
        # disable=None draws the bar on a terminal and keeps it out of logs.
        bar = tqdm(desc=label, total=size, unit="B", unit_scale=True, leave=False, disable=None)
        with bar, path.open("wb") as file:
            for chunk in response.iter_bytes():
                file.write(chunk)
                bar.update(response.num_bytes_downloaded - bar.n)
            file.flush()
            os.fsync(file.fileno())


def require_online(part: str, home: Path) -> None:
    """Call before fetching a part, and before waiting for its lock."""
    if is_offline():
        raise UnavailableError(
            f"The part {part!r} is missing from {home}, and FORGE_MEMORY_OFFLINE forbids fetching it. "
            "Run `forge-memory bundle FILE` on a machine with a network, "
            "and `forge-memory up --from FILE` here."
        )
