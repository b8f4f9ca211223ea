"""Calls in other processes: they may crash, hang, and start programs of their own."""

import os
import signal
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

from evopool import ObjectiveError, minimize
from tests.rigs.cluster import wait_for

run = partial(minimize, bounds=[(-5, 5)] * 2, evaluations=40, seed=0, batch=8)


def course(result):
    return result.x.tolist(), result.fun, result.nfev, result.failed


def closure(centre=1.5):
    return lambda x: float(((x - centre) ** 2).sum())


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_jobs_are_processes_that_are_gone_afterwards(tmp_path):
    bowl = closure()

    def noting(x, folder):
        (folder / str(os.getpid())).touch()
        return bowl(x)

    assert course(run(noting, args=(tmp_path,), n_jobs=2)) == course(run(bowl))
    pids = [int(file.name) for file in tmp_path.iterdir()]
    assert len(pids) == 2 and all(map(has_ended, pids))


def test_copies_of_a_generator_are_pointed_out_and_call_seed_is_the_cure():
    noise, bowl = np.random.default_rng(0), closure()
    with pytest.warns(RuntimeWarning, match="repeat each other's random numbers") as said:
        result = run(lambda x: bowl(x) + noise.random(), n_jobs=2)
    assert result.warnings == (str(said[0].message),) and len(said) == 1
    assert not run(lambda x: noise and bowl(x) + np.random.random(), n_jobs=2).warnings

    def seeded(x, call_seed):
        return bowl(x) + np.random.default_rng(call_seed).random()

    with ThreadPoolExecutor(2) as threads:
        assert course(run(seeded, executor=threads)) == course(run(seeded))
    assert course(run(seeded, n_jobs=2)) == course(run(seeded))


def test_an_error_in_a_process_brings_its_traceback():
    with pytest.raises(ObjectiveError, match="raised KeyError: 'k'") as caught:
        run(lambda x: {}["k"], n_jobs=2)
    assert "in <lambda>" in caught.value.__notes__[0]


def test_a_call_that_kills_its_process_is_named_or_skipped():
    bowl = closure()

    def fatal(x):
        return os.kill(os.getpid(), signal.SIGKILL) if x[0] == 4 else bowl(x)

    with pytest.raises(ObjectiveError, match=r"signal 9 \(Killed.*\) at x=\[4.0, 0.0\]"):
        run(fatal, x0=[4, 0], timeout=600)
    skipped = run(fatal, x0=[4, 0], timeout=600, on_error="skip")
    assert course(skipped) == course(
        run(lambda x: float("nan") if x[0] == 4 else bowl(x), x0=[4, 0])
    )


def test_a_timeout_ends_a_call_with_its_children_and_its_folder(tmp_path):
    def hanging(x, scratch):
        orphan = subprocess.check_output("sleep 600 >&- & echo $!", shell=True, text=True)
        loner = subprocess.Popen(["sleep", "600"], start_new_session=True)
        (tmp_path / "left").write_text(f"{scratch} {os.getpid()} {orphan} {loner.pid}")
        time.sleep(600)

    timeout = 0.25
    while not (tmp_path / "left").exists():  # a busy machine may need longer to get that far
        with pytest.raises(ObjectiveError, match="ran past the timeout"):
            run(hanging, timeout=(timeout := 2 * timeout))
    scratch, *pids = (tmp_path / "left").read_text().split()
    wait_for(lambda: all(has_ended(int(pid)) for pid in pids))
    assert not Path(scratch).parent.exists()


def test_a_process_pool_takes_a_closure_and_its_breakdown_loses_nothing():
    bowl, alone = closure(), run(closure())
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        assert course(run(bowl, executor=executor)) == course(alone)
        last = alone.x.tolist()
        with pytest.raises(ObjectiveError, match="BrokenProcessPool") as caught:
            run(lambda x: os._exit(1) if x.tolist() == last else bowl(x), executor=executor)
    assert "the first at x=" in str(caught.value)
    assert alone.fun < caught.value.result.fun and not caught.value.result.success


# Dask leaves sockets to the garbage collector.
@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_dask(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster,
        Client(cluster) as client,
    ):
        executor = client.get_executor()
        assert course(run(closure(), executor=client)) == course(run(closure()))
        with pytest.raises(ObjectiveError, match="ran past the timeout"):
            run(lambda x: time.sleep(600), executor=executor, timeout=0.1, evaluations=1)
