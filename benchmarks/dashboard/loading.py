"""The time from asking for a view until all of it, charts too, has been painted."""

import shutil
import statistics
import time
from contextlib import contextmanager

from benchmarks.cache import FOLDER
from benchmarks.cluster.soak import SMALLEST_TASKS
from tests.rigs.browser import CHARTS, DESKTOP, open_browser
from tests.rigs.cluster import EXAMPLE, TOKEN, open_rig, wait_for

SPECIES = 256
READING_SECONDS = 2  # that a visitor spends on the list before a click

# The page notes the time itself, so that Playwright's own delays do not count.
_STOPWATCH = """([selector, count]) => window.loaded = new Promise((resolve) => {
  const look = () => document.querySelectorAll(selector).length >= count
    ? requestAnimationFrame(() => setTimeout(() => resolve(performance.now())))
    : setTimeout(look, 5);
  look();
})"""

_CLICK = """(address) => {
  document.querySelector("main").replaceChildren();
  location.hash = address;
}"""


def report(runs, tasks, repeats):
    snapshot = FOLDER / f"dashboard-{runs}-runs-{tasks}-tasks.rdb"
    if not snapshot.exists():
        store_runs(snapshot, runs, tasks)
    with open_rig() as rig, open_browser() as browser:
        restore(rig, snapshot)
        rig.start_all(workers=1)
        stored = list(rig.store.runs())
        longest = max(stored, key=lambda run: run.tasks)
        print(
            f"{len(stored):,} runs, one of {longest.tasks:,} tasks. Median (slowest), in seconds:"
        )
        print(f"{'view':10} {'first visit':>14} {'reload':>14} {'from the list':>14}")
        for name, view in views(longest.id).items():
            times = zip(*(load_seconds(browser, rig, *view) for _ in range(repeats)), strict=True)
            print(f"{name:10}", *(f"{statistics.median(t):7.2f} ({max(t):.2f})" for t in times))


def views(run):
    """Each view's address, and how many of what it shows once it is whole."""
    return {
        "runs": ("#/", "tbody tr", 1),
        "new run": ("#/new", "[type=file]", 1),
        "run": (f"#/runs/{run}", CHARTS, 3),
        "workers": ("#/workers", "tbody tr", 1),
    }


def load_seconds(browser, rig, address, *whole):
    """Time a view by its address with an empty cache, then with a full one; and by a click."""
    with new_visitor(browser) as page:
        page.add_init_script(f"({_STOPWATCH})({list(whole)})")
        page.goto(f"{rig.url}/{address}")
        first = page.evaluate("loaded")
        page.reload()
        again = page.evaluate("loaded")
    with new_visitor(browser) as page:
        page.goto(rig.url)
        page.locator("tbody tr").first.wait_for()
        time.sleep(READING_SECONDS)
        clicked = time.monotonic()  # the page may be too busy to read its own clock
        page.evaluate(_CLICK, address)
        page.evaluate(_STOPWATCH, list(whole))
        return first / 1000, again / 1000, time.monotonic() - clicked


@contextmanager
def new_visitor(browser):
    with browser.new_context(viewport=DESKTOP) as context:
        context.add_init_script(f"sessionStorage.setItem('evopool-token', '{TOKEN}')")
        yield context.new_page()


def store_runs(snapshot, runs, tasks):
    """All are real runs. This takes minutes, so Redis's content is kept for the next time."""
    with open_rig() as rig:
        rig.start_all(workers=2)
        rig.redis.config_set("appendonly", "no")
        dataset = rig.store.upload(EXAMPLE.read_bytes()).id
        for seed in range(runs - 1):
            wait_for(lambda: rig.redis.scard("evopool:live") < 4)
            rig.store.start({"dataset": dataset, "evaluations": 2000, "seed": seed})
        run = rig.submit(evaluations=10**12, species=SPECIES, settings=SMALLEST_TASKS)
        while (status := rig.store.status(run)).tasks < tasks:
            assert status.state == "running", status
            time.sleep(1)
        rig.store.cancel(run)
        rig.finish(run)
        rig.redis.save()
        FOLDER.mkdir(parents=True, exist_ok=True)
        shutil.move(rig.folder / "dump.rdb", snapshot)


def restore(rig, snapshot):
    folder = rig.folder / "appendonlydir"
    folder.mkdir()
    shutil.copy(snapshot, folder / "backup.rdb")
    (folder / "appendonly.aof.manifest").write_text("file backup.rdb seq 1 type b\n")
