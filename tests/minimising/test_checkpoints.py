"""A run that is resumed ends as an undisturbed one, and pays for no call twice."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from evopool import ObjectiveError, minimize
from tests.rigs.cluster import wait_for

BOX = [(-5, 5), (0, 9, "int")]


def bowl(x, shift=0):
    return float(((x - 1.25 - shift) ** 2).sum())


def course(result):
    return result.x.tolist(), result.fun, result.nfev, result.failed


@pytest.fixture
def file(tmp_path):
    return tmp_path / "run.checkpoint"


@pytest.fixture
def run(file):
    return partial(minimize, bounds=BOX, evaluations=100, seed=0, checkpoint=file)


def test_a_crash_at_any_call_or_byte_costs_only_that_call(run, file):
    saved = []
    whole = run(lambda x: saved.append(file.read_bytes()) or bowl(x))
    for made, torn in [(0, 0), (1, 0), (37, 0), (99, 0), (5, 3)]:
        calls = []
        file.write_bytes(saved[made] + saved[made][-30:][:torn])
        resumed = run(lambda x, calls=calls: calls.append(x) or bowl(x), same_objective=True)
        assert (course(resumed), len(calls)) == (course(whole), 100 - made)


@pytest.mark.parametrize("how", ["crash", "Ctrl-C"])
def test_results_that_came_before_their_turn_are_kept(run, file, how):
    released, saved, calls, log = threading.Event(), [], [], file.with_suffix(".csv")

    def first_is_slow(x):
        if x.tolist() == [0, 0]:
            wait_for(lambda: len(log.read_text().splitlines()) >= 1 + 4)
            saved.append(file.read_bytes())
            os.kill(os.getpid(), signal.SIGINT)
            released.wait(60)
        return bowl(x)

    with ThreadPoolExecutor(2) as threads:
        stopped = run(first_is_slow, x0=[0, 0], executor=threads, log=log)
        released.set()
    assert stopped.stop_reason == "interrupted" and stopped.nfev >= 4
    if how == "crash":
        file.write_bytes(saved[0])
    resumed = run(lambda x: calls.append(x) or bowl(x), x0=[0, 0], same_objective=True)
    assert course(resumed) == course(run(bowl, x0=[0, 0], batch=8, checkpoint=None))
    assert len(calls) <= 100 - 3 if how == "crash" else len(calls) == 100 - stopped.nfev


def test_the_budget_counts_from_the_start_and_the_seed_and_log_go_on(run, file):
    log = file.with_suffix(".csv")
    first = run(bowl, evaluations=30, seed=None, log=log)
    assert course(run(bowl, evaluations=10, seed=None, log=log)) == course(first)
    longer = run(bowl, seed=None, log=log)
    assert course(longer) == course(run(bowl, seed=first.seed, checkpoint=None))
    assert len(log.read_text().splitlines()) == 1 + 100


def test_the_point_that_failed_is_tried_again_once_the_objective_is_mended(run):
    calls = []
    with pytest.raises(ObjectiveError) as caught:
        run(lambda x: calls.append(x) or (bowl(x) if len(calls) < 20 else 1 / 0))
    with pytest.raises(ValueError, match="the objective has changed"):
        run(bowl)
    mended = run(lambda x: calls.append(x) or bowl(x), evaluations=101, same_objective=True)
    assert calls[20].tolist() == caught.value.x.tolist()
    assert course(mended) == (*course(run(bowl, checkpoint=None))[:2], 101, 1)
    assert mended.success and mended.error is None


@pytest.mark.parametrize(
    ("options", "spoil", "cause"),
    [
        ({"seed": 1}, bytes, "in its seed"),
        ({"bounds": [(-5, 6), (0, 9, "int")]}, bytes, "in its bounds"),
        ({"args": 1}, bytes, "the objective has changed"),
        ({}, lambda content: content[:-1], "damaged"),
        ({}, lambda content: content.replace(b"journal 1", b"journal 2"), "upgrade evopool"),
        ({}, lambda content: b"t,y\n", "none of a minimisation"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused_and_left(run, file, options, spoil, cause):
    run(bowl, evaluations=10)
    file.write_bytes(content := spoil(file.read_bytes()))
    with pytest.raises(ValueError, match=cause):
        run(bowl, **options)
    assert file.read_bytes() == content


class Simulation:
    shift = 0

    def cost(self, x):
        return bowl(x, self.shift)


@pytest.mark.parametrize("where", [{}, {"n_jobs": 2}], ids=str)
def test_a_change_that_no_source_shows_is_refused_and_all_is_left(run, file, where):
    state, log = {"shift": 0}, file.with_suffix(".csv")
    run = partial(run, lambda x: bowl(x, state["shift"]), evaluations=20, log=log, **where)
    first, stored = run(), (file.read_bytes(), log.read_bytes())
    for state["shift"], cause in (1, f"it gave {first.fun!r}, and"), (None, "raised TypeError"):
        with pytest.raises(ValueError, match=f"{cause}.* add same_objective=True"):
            run()
    assert (file.read_bytes(), log.read_bytes()) == stored


def test_the_check_is_one_call_that_is_not_counted_and_can_be_skipped(run):
    calls, simulation = [], Simulation()
    run = partial(run, lambda x: calls.append(x.tolist()) or simulation.cost(x))
    first = run(evaluations=20)
    assert (run(evaluations=30).nfev, len(calls), calls[20]) == (30, 31, first.x.tolist())
    simulation.shift = 1
    assert (run(evaluations=40, same_objective=True).nfev, len(calls)) == (40, 41)


def test_calls_that_only_the_journal_holds_are_checked_too(run, file):
    saved, simulation = [], Simulation()
    run = partial(run, lambda x: saved.append(file.read_bytes()) or simulation.cost(x))
    run()
    file.write_bytes(saved[3])
    simulation.shift = 1
    with pytest.raises(ValueError, match="has changed"):
        run()


def test_noise_passes_the_check_and_a_change_beyond_it_does_not(run, file):
    def seeded(x, call_seed):
        return bowl(x) + np.random.default_rng(call_seed).random()

    run(seeded, evaluations=20)
    assert course(run(seeded)) == course(run(seeded, checkpoint=None))
    file.unlink()
    noise, simulation = np.random.default_rng(0), Simulation()
    run = partial(run, lambda x: simulation.cost(x) + noise.random())
    assert [run(evaluations=calls).nfev for calls in (1, 5, 30, 40)] == [1, 5, 30, 40]
    simulation.shift = 5
    with pytest.raises(ValueError, match=r"has changed.*same_objective=True"):
        run()


@pytest.mark.parametrize("shared", ["checkpoint", "log"])
def test_a_second_run_on_the_same_file_is_refused(run, file, shared):
    def starts_another(x):
        with pytest.raises(ValueError, match="another run is using"):
            minimize(bowl, BOX, **{shared: file.with_name("link")})
        return bowl(x)

    file.with_name("link").symlink_to(file)
    assert run(starts_another, evaluations=3, **{"checkpoint": None, shared: file}).success
    assert {each.name for each in file.parent.iterdir()} == {file.name, "link"}
