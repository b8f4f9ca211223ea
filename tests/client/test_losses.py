"""An inferred loss changes the rows' weights during a run, which must stay repeatable."""

import io

import numpy as np
import pytest

from evopool import SymbolicRegressor
from evopool.search import LocalSearch
from evopool_core.pool.checkpoint import Checkpoint
from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.regression.search.request import FitRequest
from tests.core.searching import noisy_table, steps
from tests.rigs.cluster import outcome

pytestmark = pytest.mark.parametrize("loss", ["relative", "robust"])


def local_search(loss, jobs=1, earlier=None):
    dataset = read_dataset(noisy_table(loss), TableOptions())
    return LocalSearch(dataset, FitRequest(evaluations=15_000), jobs, 0.0, earlier)


def test_threads_do_not_change_the_result(loss):
    one, two = (local_search(loss, jobs).run(print).result for jobs in (1, 2))
    assert one.loss == loss
    assert outcome(one) == outcome(two)


@pytest.mark.parametrize("spent", [1, 4000, 11_000])
def test_a_resumed_run_ends_as_an_unbroken_one(loss, spent):
    stopped = local_search(loss)
    next(None for _ in steps(stopped.pool) if stopped.pool.ledger.budget.spent >= spent)
    earlier = Checkpoint.from_bytes(stopped.checkpoint().to_bytes())
    resumed = local_search(loss, earlier=earlier).run(print).result
    assert resumed.loss == loss
    assert outcome(resumed) == outcome(local_search(loss).run(print).result)


def test_whole_weights_and_repeated_rows_are_alike(loss):
    table = np.loadtxt(io.BytesIO(noisy_table(loss)), delimiter=",", skiprows=1)
    counts = np.random.default_rng(0).integers(1, 4, len(table))
    weighted, repeated = (
        SymbolicRegressor(evaluations=10_000, random_state=0, n_jobs=1).fit(
            rows[:, :-1], rows[:, -1], sample_weight=weights
        )
        for rows, weights in ((table, counts), (table.repeat(counts, axis=0), None))
    )
    assert weighted.result_["loss"] == repeated.result_["loss"] == loss
    assert weighted.named_formula_ == repeated.named_formula_
    # Only under 50 rows are repeats merged. Here two searches end at one optimum, within its error.
    assert weighted.predict(table[:, :-1]) == pytest.approx(repeated.predict(table[:, :-1]), 1e-4)
    # Every copy of a wild row is named.
    is_wild = np.isin(np.arange(len(table)), weighted.result_["outliers"])
    assert repeated.result_["outliers"] == np.flatnonzero(is_wild.repeat(counts)).tolist()


def test_on_a_small_table_whole_weights_and_repeated_rows_give_the_very_same_formula(loss):
    table = np.loadtxt(io.BytesIO(noisy_table(loss)), delimiter=",", skiprows=1)[:24]
    counts = 1 + np.arange(len(table)) % 2
    weighted, repeated = (
        SymbolicRegressor(evaluations=10_000, random_state=0, n_jobs=1).fit(
            rows[:, :-1], rows[:, -1], sample_weight=weights
        )
        for rows, weights in ((table, counts), (table.repeat(counts, axis=0), None))
    )
    assert weighted.formula_ == repeated.formula_
