"""Formulas on two workers: Dask's, and a cluster's by HTTP, Python and the command line."""

from contextlib import contextmanager

from distributed import Client, LocalCluster

from benchmarks.interfaces.inputs import inputs
from benchmarks.interfaces.local import fit_command, fits, warm_up
from benchmarks.interfaces.timing import command, once, print_times, typical
from tests.rigs.cluster import open_rig, wait_for

WORKERS = 2
ROUTES = ("", "/result", "/model", "/export?to=latex", "/species", "/species/0", "/history")


@contextmanager
def dask_backend():
    options = {"n_workers": WORKERS, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(**options) as workers, Client(workers) as client:
        yield {"executor": client.get_executor(), "n_jobs": WORKERS}


def dask(folder):
    with dask_backend() as backend:
        warm_up(inputs(folder)[0], **backend)
        print_times(lambda table: fits(table, **backend), inputs(folder))


def cluster(folder):
    def measure(table):
        yield from _by_http(rig, table)
        for feature, seconds in fits(table, url=rig.url):
            yield f"Python: {feature}", seconds
        url, run = ("--url", rig.url), next(rig.store.runs()).id
        yield "`evopool result`", command("result", run, *url)
        yield "`evopool runs`", command("runs", *url)
        yield "`evopool fit`", fit_command(table, "--evaluations", table.evaluations, *url)

    with open_rig() as rig:
        rig.start_all(WORKERS)
        warm_up(inputs(folder)[0], url=rig.url)
        print_times(measure, inputs(folder))


def _by_http(rig, table):
    store, made = rig.store, {}

    def upload():
        made["dataset"] = store.upload(table.csv.read_bytes()).id

    def start():
        fields = {"dataset": made["dataset"], "evaluations": table.evaluations, "test_size": 0}
        made["run"] = store.start(fields).id

    def wait():
        wait_for(lambda: store.status(made["run"]).state != "running")

    def change(action, **fields):
        store.request("POST", f"/v1/runs/{made['run']}/{action}", json=fields or None)

    yield "HTTP: upload", once(upload)
    yield "HTTP: start a run", once(start)
    yield "HTTP: from there to its end", once(wait)
    paths = [f"/v1/runs/{made['run']}{route}" for route in ROUTES]
    yield "HTTP: its slowest `GET`", max(typical(store.request, "GET", path) for path in paths)
    spent = store.status(made["run"]).evaluations

    def extend():
        change("extend", seconds=600)
        wait_for(lambda: store.status(made["run"]).evaluations > spent)

    yield "HTTP: extend, until it moves", once(extend)
    yield "HTTP: cancel, until it has stopped", once(lambda: (change("cancel"), wait()))
    yield "HTTP: delete", once(store.delete, made["run"])
