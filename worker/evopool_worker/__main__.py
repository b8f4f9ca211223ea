"""The `evopool-worker` program."""

import argparse
import logging
import os
import signal
import sys

from evopool_core.process import event, run_program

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
    parser.add_argument(
        "--objective",
        metavar="MODULE:FUNCTION",
        action="append",
        default=os.environ.get("EVOPOOL_OBJECTIVES", "").split(),
        help="a function to offer to `evopool minimize`, besides those in $EVOPOOL_OBJECTIVES",
    )
    parser.add_argument(
        "--command",
        metavar="TEXT",
        action="append",
        default=[line for line in os.environ.get("EVOPOOL_COMMANDS", "").splitlines() if line],
        help="a program to offer, such as 'sim {a} {b}', besides the lines of $EVOPOOL_COMMANDS",
    )
    arguments = parser.parse_args()
    if not 1 <= arguments.jobs <= MOST_JOBS:
        parser.error(f"--jobs must be from 1 to {MOST_JOBS}")
    offered = arguments.objective, arguments.command
    return run_program("worker", lambda: _work(arguments.url, arguments.jobs, *offered))


def _work(url: str, jobs: int, objectives: list[str], commands: list[str]) -> None:
    from evopool_core.regression.evolution.evolver import compile_search
    from evopool_worker.offers import Offers
    from evopool_worker.worker import Worker

    with Offers(objectives, commands) as offers:
        worker = Worker(url, jobs, offers.evolver, offers.versions)
        for name, version in offers.versions.items():
            log.info(event("objective_offered", objective=name, version=version))
        compile_search(on_compile=lambda: log.info(event("compiling", expected_seconds=30)))
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: worker.close())
        worker.run()


if __name__ == "__main__":
    sys.exit(main())
