"""Stopwatches, and the tables that they fill."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from tests.rigs.cluster import EXAMPLE

EVOPOOL = [str(Path(sys.executable).with_name("evopool"))]
TINY_FIT = [*EVOPOOL, "fit", EXAMPLE, "--evaluations", 1000]
DEADLINE_SECONDS = 2
REPEATING_SECONDS = 0.3


def run(command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True, **options
    )


def once(call, *arguments, **options):
    started = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - started


def typical(call, *arguments, **options):
    """The median of as many calls as fit in a moment: of a slow call, there is just one."""
    times = []
    while sum(times) < REPEATING_SECONDS and len(times) < 200:
        times.append(once(call, *arguments, **options))
    return statistics.median(times)


def command(*arguments):
    return typical(run, [*EVOPOOL, *arguments])


def duration(seconds):
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.2g} ms" if seconds < 0.0995 else f"{seconds:.2f} s"


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*cells):
    print_row(*cells)
    print("|---" * len(cells) + "|")


def print_times(measure, cases):
    """`measure(case)` yields each feature with its seconds. Each case becomes a column."""
    columns = [dict(measure(case)) for case in cases]
    print_heading("", *(case.name for case in cases))
    for feature in columns[0]:
        print_row(feature, *(duration(column[feature]) for column in columns))
