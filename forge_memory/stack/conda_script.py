"""A script that installs conda-forge packages: conda_script.py DRAFT PREFIX SPEC...

The files go into DRAFT, and work once that folder is renamed to PREFIX.
It has a process of its own because rattler needs an event loop, and leaves threads that break a fork.
"""

import asyncio
import os
import sys


async def install(draft: str, prefix: str, specs: list[str]) -> None:
    import rattler

    # Mirrors and proxies, from the files that all rattler tools share and from pixi's.
    client = rattler.Client.from_config(rattler.Config.load_from_default_locations("pixi"))
    records = await rattler.solve(
        sources=["conda-forge"],
        specs=specs,
        gateway=rattler.Gateway(client=client),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, draft, alternative_target_prefix=prefix, client=client)


def main() -> None:
    draft, prefix, *specs = sys.argv[1:]
    status = 0
    try:
        asyncio.run(install(draft, prefix, specs))
    except (Exception, KeyboardInterrupt) as error:
        # Stderr is the user's, for the progress bars. The parent reads stdout.
        print(f"{type(error).__name__}: {error}", flush=True)
        status = 1
    # Rattler's threads can crash an interpreter that is shutting down.
    os._exit(status)


if __name__ == "__main__":
    main()
