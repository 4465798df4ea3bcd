"""Installs conda-forge packages where there is no conda client: PREFIX NAME=SERIES..."""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def main(prefix: str, specs: list[str]) -> None:
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=sys.stderr.isatty())


asyncio.run(main(sys.argv[1], sys.argv[2:]))
