"""A script that fetches and installs conda-forge packages.

    conda_script.py install DRAFT PREFIX SPEC...
    conda_script.py download FOLDER PLATFORM SPEC...
    conda_script.py unpack DRAFT PREFIX FOLDER

Installed files go into DRAFT, and work once that folder is renamed to PREFIX.
It has a process of its own because rattler needs an event loop, and leaves threads that break a fork.
"""

import asyncio
import hashlib
import os
import sys
from pathlib import Path
from typing import Any

import rattler
from rattler.package_streaming import download_to_path

# Packages for another machine are chosen for the oldest systems that the Python dependencies run on.
_OLDEST_SYSTEMS = {
    "linux": {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"},
    "osx": {"__unix": "0", "__osx": "13"},
}


async def install(draft: str, prefix: str, *specs: str) -> None:
    client = _client()
    records = await _solve(client, specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, draft, alternative_target_prefix=prefix, client=client)


async def download(folder: str, platform: str, *specs: str) -> None:
    build = rattler.BuildString("0")
    system = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), build)
        for name, version in _OLDEST_SYSTEMS[platform.partition("-")[0]].items()
    ]
    client = _client()
    for record in await _solve(client, specs, virtual_packages=system, platforms=[platform, "noarch"]):
        path = Path(folder, Path(record.file_name).name)
        await download_to_path(client, record.url, path)
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").digest() != record.sha256:
                raise ValueError(f"{path.name} does not match the channel's checksum")


async def unpack(draft: str, prefix: str, folder: str) -> None:
    packages = sorted(Path(folder).iterdir())
    records = [await rattler.RepoDataRecord.from_package_archive(path) for path in packages]
    # Solving over these alone shows that none is missing, and that this system is recent enough.
    await rattler.solve(
        sources=[],
        specs=[record.name.normalized for record in records],
        locked_packages=records,
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, draft, alternative_target_prefix=prefix, cache_dir=Path(folder, "cache"))


def _client() -> rattler.Client:
    # Mirrors and proxies, from the files that all rattler tools share and from pixi's.
    return rattler.Client.from_config(rattler.Config.load_from_default_locations("pixi"))


async def _solve(
    client: rattler.Client, specs: tuple[str, ...], **target: Any
) -> list[rattler.RepoDataRecord]:
    gateway = rattler.Gateway(client=client)
    return await rattler.solve(sources=["conda-forge"], specs=specs, gateway=gateway, **target)


def main() -> None:
    verb, *arguments = sys.argv[1:]
    verbs: dict[str, Any] = {"install": install, "download": download, "unpack": unpack}
    status = 0
    try:
        asyncio.run(verbs[verb](*arguments))
    except (Exception, KeyboardInterrupt) as error:
        # Stderr is the user's, for the progress bars. The parent reads stdout.
        print(f"{type(error).__name__}: {error}", flush=True)
        status = 1
    # Rattler's threads can crash an interpreter that is shutting down.
    os._exit(status)


if __name__ == "__main__":
    main()
