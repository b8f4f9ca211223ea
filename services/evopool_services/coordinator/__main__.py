"""The `evopool-coordinator` program."""

import argparse
import asyncio
import signal
import sys
from contextlib import suppress

from evopool_core.process import run_program


def main() -> int:
    argparse.ArgumentParser(
        prog="evopool-coordinator",
        description="Plan and merge the tasks of the runs in the Redis at EVOPOOL_REDIS_URL.",
    ).parse_args()
    return run_program("coordinator", lambda: asyncio.run(_coordinate()))


async def _coordinate() -> None:
    from evopool_core.kinds.registry import reopen
    from evopool_services.coordinator.coordinator import Coordinator
    from evopool_services.environment import open_storage

    storage = open_storage()
    serving = asyncio.create_task(Coordinator(storage, reopen).run())
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, serving.cancel)
    try:
        with suppress(asyncio.CancelledError):
            await serving
    finally:
        await storage.connection.close()


if __name__ == "__main__":
    sys.exit(main())
