"""One and the same run on two workers, with and without its page open on the same machine."""

import time
from collections import defaultdict
from contextlib import suppress
from statistics import mean

import psutil

from tests.rigs.browser import CHARTS, DESKTOP, open_browser, sign_in
from tests.rigs.cluster import SERVICES, open_rig

ROUND = (False, True, True, False)  # whether it is watched; a steady drift in speed cancels


def report(evaluations, rounds):
    measured = defaultdict(list)
    with open_rig() as rig, open_browser() as browser:
        rig.start_all(workers=2)
        page = browser.new_page(viewport=DESKTOP)
        sign_in(page, rig)
        warm_up = rig.submit(evaluations=200_000)
        page.goto(f"{rig.url}/#/runs/{warm_up}")
        page.locator(CHARTS).nth(2).wait_for(state="attached")
        rig.finish(warm_up)
        for is_watched in ROUND * rounds:
            costs = measure(rig, page, evaluations, is_watched)
            print(
                "open:  " if is_watched else "closed:", *(f"{k} {v:.2f}" for k, v in costs.items())
            )
            measured[is_watched].append(costs)

    def change(quantity):
        closed, watched = (mean(map(quantity, measured[side])) for side in (False, True))
        return f"{watched / closed - 1:+.1%}"

    print(f"The run's time: {change(lambda run: run['wall'])}")
    # The work is the same each time, so this ratio is free of the machine's changing speed.
    steadied = change(lambda run: run["wall"] / run["workers"])
    print(f"Its time for each second of the workers' CPU: {steadied}")


def measure(rig, page, evaluations, is_watched):
    """Give the run's seconds on the clock, and everybody's seconds of CPU."""
    page.goto(f"{rig.url}/#/elsewhere")  # a page that asks for nothing
    time.sleep(0.5)
    before, started = cpu_seconds(rig), time.monotonic()
    run = rig.submit(evaluations=evaluations)
    if is_watched:
        page.goto(f"{rig.url}/#/runs/{run}")
    while rig.redis.scard("evopool:live"):
        time.sleep(0.05)
    wall, after = time.monotonic() - started, cpu_seconds(rig)
    assert bool(page.locator(CHARTS).count()) == is_watched
    return {"wall": wall} | {name: after[name] - before[name] for name in before}


def cpu_seconds(rig):
    browser = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            browser += sum(process.cpu_times()[:4]) if "chrom" in process.name() else 0
    return {
        "workers": rig.cpu_seconds("worker0") + rig.cpu_seconds("worker1"),
        "services": sum(map(rig.cpu_seconds, SERVICES)),
        "browser": browser,
    }
