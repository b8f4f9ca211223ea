"""How soon the command line starts and stops, and how well it uses a second core."""

import json
import os
import signal
import statistics
import subprocess
import time

from benchmarks.interfaces.inputs import inputs
from benchmarks.interfaces.timing import (
    EVOPOOL,
    TINY_FIT,
    command,
    duration,
    once,
    print_heading,
    print_row,
    print_times,
    run,
)
from tests.rigs.cluster import EXAMPLE

SEARCHING_SECONDS = 4  # by then, even the longest table has been read


def starting(folder):
    fresh = os.environ | {"EVOPOOL_CACHE_DIR": str(folder / "cache")}
    print_heading("", "time")
    print_row("`evopool --help`", duration(command("--help")))
    tiny = statistics.median(once(run, TINY_FIT) for _ in range(3))
    print_row("`evopool fit --evaluations 1000`", duration(tiny))
    print_row("the same as the first fit on a machine", duration(once(run, TINY_FIT, env=fresh)))


def stopping(folder):
    def measure(table):
        fit = _start(table.csv, "--seconds", 600)
        time.sleep(SEARCHING_SECONDS)
        fit.send_signal(signal.SIGINT)
        yield "from Ctrl-C to the result", once(fit.communicate)
        assert fit.returncode == 0

    print_times(measure, inputs(folder))


def threads(folder):
    """One search on two threads, against the very same search in two one-thread processes."""

    def rate(jobs, processes):
        fits = [_start(EXAMPLE, "--evaluations", "1e6", "--jobs", jobs) for _ in range(processes)]
        results = [json.loads(fit.communicate()[0]) for fit in fits]
        return sum(result["evaluations"] / result["seconds"] for result in results)

    together, apart = rate(jobs=2, processes=1), rate(jobs=1, processes=2)
    print(f"Two threads {together:,.0f}/s, two processes {apart:,.0f}/s: {together / apart:.0%}")


def _start(*arguments):
    fit = [*EVOPOOL, "fit", "--json", *map(str, arguments)]
    return subprocess.Popen(fit, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
