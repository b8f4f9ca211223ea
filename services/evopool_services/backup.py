"""`evopool-store backup` and `restore`. The file `-` is standard output or input."""

import asyncio
import os
import shutil
import sys
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from evopool_core.errors import InputError
from evopool_services.environment import open_storage
from evopool_services.storage.backups import Backups
from evopool_services.storage.connection import StorageUnavailableError

Answer = TypeVar("Answer")


def backup(name: str) -> None:
    if name == "-" and sys.stdout.isatty():
        raise InputError("a backup is no text: name a file, or give `docker compose exec` its -T")
    if name != "-" and Path(name).exists():
        raise InputError(f"{name} exists, and a backup replaces nothing; choose another name")
    os.umask(0o077)  # it holds the users' tables
    with sys.stdout.buffer if name == "-" else Path(name).open("xb") as file:
        try:
            runs = asyncio.run(_with_backups(lambda backups: backups.write(file)))
        except BaseException:
            if name != "-":
                Path(name).unlink()
            raise
    print(f"Runs in the backup: {runs:,}.", file=sys.stderr)


def restore(name: str) -> None:
    with tempfile.TemporaryFile() if name == "-" else Path(name).open("rb") as file:
        if name == "-":  # a ZIP file is read from its end
            shutil.copyfileobj(sys.stdin.buffer, file)
        added, runs = asyncio.run(_with_backups(lambda backups: backups.restore(file)))
    print(f"Runs restored: {added:,}. Already here, and kept: {runs - added:,}.", file=sys.stderr)


async def _with_backups(job: Callable[[Backups], Awaitable[Answer]]) -> Answer:
    connection = open_storage().connection
    try:
        await connection.check_server()
        return await job(Backups(connection))
    except StorageUnavailableError as error:
        raise ConnectionError(error) from None
    finally:
        await connection.close()
