"""Minimising a function that costs next to nothing, so that all the time is evopool's own."""

import sys
from typing import NamedTuple

from scipy.optimize import rosen

from benchmarks.interfaces.remote import WORKERS, dask_backend
from benchmarks.interfaces.timing import command, once, print_times
from evopool import Optimizer, minimize
from tests.rigs.cluster import open_rig, wait_for

OBJECTIVE = "scipy.optimize:rosen"
CALLS = 500


class Box(NamedTuple):
    name: str
    bounds: list


BOXES = [Box(f"{size} parameters", [(-3.0, 2.0)] * size) for size in (4, 100)]


def minimising(folder):
    def in_python(box, **backend):
        return once(minimize, OBJECTIVE, box.bounds, evaluations=CALLS, seed=0, **backend)

    def in_a_shell(box, *options):
        space = ("--bounds=-3:2", "--dimensions", len(box.bounds))
        return command("minimize", OBJECTIVE, *space, "--evaluations", CALLS, *options)

    def measure(box):
        yield "`minimize`", in_python(box)
        yield "`ask` and `tell`", once(_ask_and_tell, box)
        yield "`minimize(n_jobs=2)`", in_python(box, n_jobs=WORKERS)
        yield "`minimize` on Dask", in_python(box, **dask)
        yield "`minimize` on a cluster", in_python(box, url=rig.url)
        yield "by HTTP", once(_by_http, rig, box)
        yield "`evopool minimize`", in_a_shell(box)
        files = ("--log", folder / f"{box.name}.csv", "--checkpoint", folder / box.name)
        yield "`evopool minimize --log --checkpoint`", in_a_shell(box, *files)

    with open_rig() as rig, dask_backend() as dask:
        rig.start_all(workers=0)
        worker = (
            sys.executable,
            "-m",
            "evopool_worker",
            "--url",
            rig.url,
            "--objective",
            OBJECTIVE,
        )
        for number in range(WORKERS):
            rig.start(f"worker{number}", *worker)
        for backend in ({}, dask, {"url": rig.url}):
            wait_for(lambda: len(rig.store.workers()) == WORKERS)
            minimize(OBJECTIVE, BOXES[0].bounds, evaluations=50, **backend)
        print_times(measure, BOXES)


def _ask_and_tell(box):
    optimizer = Optimizer(box.bounds, seed=0)
    while optimizer.nfev < CALLS:
        points = optimizer.ask()
        optimizer.tell(points, list(map(rosen, points)))


def _by_http(rig, box):
    run = rig.store.start({"objective": OBJECTIVE, "bounds": box.bounds, "evaluations": CALLS}).id
    wait_for(lambda: rig.store.status(run).state != "running")
