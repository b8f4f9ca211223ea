"""The losses, and how the noise is inferred."""

import numpy as np
import pytest

from evopool_core.errors import InputError
from evopool_core.formula.evaluation import evaluate
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.data.scaling import draw_sample
from tests.core.searching import NOISES, WILD_ROWS, finish, noisy, pool_for, search, uniform

INPUTS = uniform(300, 2, 0.2, 10)
RATIO = INPUTS[:, 0] / INPUTS[:, 1]
EVALUATIONS = 20_000


def largest_relative_error(found, inputs, truth):
    return np.abs(evaluate(found.chosen.expression, inputs) / truth - 1).max()


@pytest.mark.parametrize("is_told", [False, True], ids=["inferred", "told"])
@pytest.mark.parametrize("loss", ["squared", "relative", "robust"])
def test_each_kind_of_noise_gets_its_loss_and_gives_the_law(loss, is_told):
    truth = 7.3 * RATIO
    found = search(INPUTS, NOISES[loss](truth), EVALUATIONS, loss=loss if is_told else "auto")
    assert (found.loss, found.chosen.size) == (loss, 5)
    assert largest_relative_error(found, INPUTS, truth) < 0.03
    assert found.outliers == (WILD_ROWS if loss == "robust" else ())
    assert found.noise.startswith("The noise was not inferred") == is_told


@pytest.mark.parametrize("loss", ["auto", "poisson"])
def test_counts_get_the_poisson_loss_and_a_close_fit_of_the_small_ones(loss):
    inputs = uniform(300, 2, 0, 2.5)
    truth = 2 * np.exp(inputs[:, 0] * inputs[:, 1])
    found = search(inputs, NOISES["poisson"](truth), EVALUATIONS, loss=loss)
    assert (found.loss, found.outliers) == ("poisson", ())
    assert largest_relative_error(found, inputs, truth) < 0.15


def test_relative_noise_is_told_in_percent_and_the_rmse_keeps_its_meaning():
    target = NOISES["relative"](RATIO)
    found = search(INPUTS, target, EVALUATIONS)
    assert found.chosen.formula == "x0/x1"
    assert found.chosen.train_percent == pytest.approx(2, rel=0.2)
    assert found.chosen.train_rmse == pytest.approx(np.sqrt(np.mean((RATIO - target) ** 2)))
    assert "% of the value" in found.noise


@pytest.mark.parametrize("rows", [20, 60, 300])
@pytest.mark.parametrize("seed", range(3))
def test_plain_noise_stays_squared(rows, seed):
    inputs = uniform(rows, 2, seed=seed)
    target = inputs.prod(axis=1) + np.random.default_rng(seed).normal(0, 0.5, rows)
    found = search(inputs, target, 10_000)
    assert (found.loss, found.outliers) == ("squared", ())


@pytest.mark.parametrize("noise", ["relative", "robust"])
@pytest.mark.parametrize(
    "options",
    [{"weights": np.linspace(0.9, 1.1, 300)}, {"preset": "paper-neat-gp-ls"}, {"loss": "squared"}],
    ids=["weights", "paper", "told"],
)
def test_nothing_is_inferred_where_the_user_has_decided(noise, options):
    found = search(INPUTS, NOISES[noise](RATIO), 2000, **options)
    assert (found.loss, found.outliers) == ("squared", ())


@pytest.mark.parametrize("loss", ["auto", "relative"])
def test_zeros_in_the_target_do_not_break_the_relative_loss(loss):
    inputs = INPUTS.copy()
    inputs[::20, 0] = 0
    found = search(inputs, NOISES["relative"](inputs[:, 0] / inputs[:, 1]), EVALUATIONS, loss=loss)
    assert (found.loss, found.chosen.formula) == ("relative", "x0/x1")
    assert found.chosen.train_percent < 3


@pytest.mark.parametrize("loss", NOISES)
@pytest.mark.parametrize("value", [0, 3.7])
def test_a_constant_target_suits_every_loss(loss, value):
    assert search(INPUTS, np.full(300, float(value)), 100, loss=loss).chosen.formula == str(value)


def test_a_narrow_peak_is_not_set_aside_as_wild_rows():
    x = np.linspace(0, 10, 300)
    peak = 4 * np.exp(-(((x - 6) / 0.15) ** 2))
    found = search(x[:, None], noisy(1 + 0.5 * x + peak, 0.03), EVALUATIONS)
    assert not found.outliers


def test_weights_that_span_sixty_decades_give_the_law():
    inputs = 10 ** uniform(300, 2, -3, 3)
    truth = inputs[:, 0] ** 3 / inputs[:, 1] ** 2
    target = truth * np.random.default_rng(1).normal(1, 0.01, 300)
    found = finish(pool_for(inputs, target, 1 / target**2, evaluations=EVALUATIONS))
    assert found.chosen.size <= 9
    assert largest_relative_error(found, inputs, truth) < 0.005


def test_a_row_outside_the_sample_on_which_the_law_is_undefined_does_not_leave_the_mean():
    inputs = uniform(20_000, 1, -10, 10)
    sample = draw_sample(Rows(inputs, inputs[:, 0]), bounded=True)
    inputs[inputs[:, 0] == sample.inputs[-1, 0]] = 0
    target = np.sinc(inputs[:, 0] / np.pi)
    found = search(inputs, target, 5000, start_from=["sin(x0)/x0"])
    assert found.chosen.train_rmse < 0.5 * target.std()


def test_counts_give_their_law():
    assert search(INPUTS, NOISES["poisson"](7.3 * RATIO), EVALUATIONS).chosen.size == 5


def test_the_poisson_loss_refuses_a_negative_target():
    with pytest.raises(InputError, match="is for counts"):
        search(INPUTS, RATIO - 1, loss="poisson")
