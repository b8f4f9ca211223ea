"""Stored runs know this file by its hash, so not a byte of it may change."""

import os
import time
from pathlib import Path


def cost(x):
    if log := os.environ.get("CALLS_FILE"):
        if crash_after := os.environ.get("CRASH_AFTER"):
            time.sleep(0.03)  # so that the pool is saved on the way
            if len(Path(log).read_text().splitlines()) == int(crash_after):
                os.kill(int(os.environ["CRASH_PID"]), 9)
                os._exit(1)
        with Path(log).open("a") as calls:
            print(*map(float, x), file=calls)
    a, rate, count = map(float, x)
    return (a - 1.5) ** 2 + (rate - a / 10) ** 2 + abs(count - 3)
