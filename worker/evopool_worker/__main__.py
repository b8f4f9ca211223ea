"""The `evopool-worker` program."""

import argparse
import logging
import os
import signal
import sys

from evopool_core.protocol.process import event, run_program

MOST_JOBS = 1024

log = logging.getLogger(__package__)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="evopool-worker",
        description="Do tasks for a store. The token comes from EVOPOOL_TOKEN, or from the token "
        "file if the store is on this machine.",
    )
    url = os.environ.get("EVOPOOL_URL")
    parser.add_argument(
        "--url", default=url, required=not url, help="the store (default: $EVOPOOL_URL)"
    )
    parser.add_argument("--jobs", metavar="N", type=int, default=1, help="cores (default: 1)")
    arguments = parser.parse_args()
    if not 1 <= arguments.jobs <= MOST_JOBS:
        parser.error(f"--jobs must be from 1 to {MOST_JOBS}")
    return run_program("worker", lambda: _work(arguments.url, arguments.jobs))


def _work(url: str, jobs: int) -> None:
    from evopool_core.regression.evolver import RegressionEvolver, compile_search
    from evopool_worker.worker import Worker

    worker = Worker(url, jobs, RegressionEvolver)
    compile_search(on_compile=lambda: log.info(event("compiling", expected_seconds=30)))
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: worker.close())
    worker.run()


if __name__ == "__main__":
    sys.exit(main())
