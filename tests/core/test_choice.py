"""Which formula of the front is the result, on tables that mislead a search."""

import re

import numpy as np
import pytest

from evopool_core.formula.evaluation import evaluate
from tests.core.searching import noisy, search, uniform

EVALUATIONS = 20_000


def normal(rows, seed=1):
    return np.random.default_rng(seed).standard_normal(rows)


def waves(found):
    return len(re.findall(r"\b(sin|cos)\(", found.chosen.formula))


def predict(found, inputs):
    return evaluate(found.chosen.expression, np.reshape(inputs, (len(inputs), -1)))


def rough_table():
    """No short formula is its law, so a longer one is always a little closer."""
    inputs = uniform(600, 5)
    a, b, c, d, e = inputs.T
    target = a / b * np.log(1 + 5 * c) + np.abs(d - 3) * e / 2 + np.minimum(a, e) + (c > 3) * b / 2
    return inputs, noisy(target, 0.2)


def test_a_rough_table_gets_a_formula_that_can_be_read():
    found = search(*rough_table(), EVALUATIONS)
    assert found.chosen.size <= 35 and not waves(found)
    assert found.chosen.train_rmse < found.linear_train_rmse


def test_each_preference_names_the_result_of_the_other():
    simple, accurate = (
        search(*rough_table(), EVALUATIONS, prefer=prefer) for prefer in ("simple", "accurate")
    )
    assert (simple.most_accurate, simple.chosen) == (accurate.chosen, accurate.simplest)
    assert accurate.chosen.train_rmse < simple.chosen.train_rmse
    assert accurate.chosen in simple.front


def test_wide_scatter_over_many_decades_gives_a_power_law():
    mass = 10 ** uniform(60, 1, -2, 4)
    found = search(mass, 9 * mass[:, 0] ** 0.75 * np.exp(0.6 * normal(60)), EVALUATIONS)
    exponents = np.diff(np.log10(predict(found, 10.0 ** np.arange(-2, 5))))
    assert exponents == pytest.approx(0.75, abs=0.08)


def test_a_product_of_six_powers_comes_back():
    inputs, powers = uniform(300, 6), np.array([0.8, 0.8, -0.2, -0.4, 0.4, 0.6])
    found = search(inputs, (inputs**powers).prod(axis=1) * (1 + 0.05 * normal(300)), EVALUATIONS)
    doubled = [predict(found, inputs * (1 + step)) for step in np.eye(6)]
    assert np.abs(np.log2(doubled / predict(found, inputs)).T - powers).max() < 0.04


def test_a_price_rises_with_size_also_where_rows_are_few():
    size = np.exp(0.5 * normal(2000, seed=2) - 0.4).clip(0.2, 2.2).round(2)
    found = search(size[:, None], 4000 * size**1.7 * np.exp(0.25 * normal(2000)), EVALUATIONS)
    assert (np.diff(predict(found, np.linspace(0.2, 3, 30))) > 0).all()


@pytest.mark.parametrize(
    "column, rows, value", [(2, (5,), 1e6), (2, (7, 31, 64), -999), (0, (7, 31, 64, 90), -999)]
)
def test_odd_values_leave_the_line_and_their_rows_are_named(column, rows, value):
    inputs = uniform(100, 2)
    table = np.column_stack([inputs, inputs @ [2, 1] + 0.05 * normal(100)])
    table[rows, column] = value
    found = search(table[:, :2], table[:, 2], EVALUATIONS)
    assert found.chosen.size <= 9 and found.outliers == rows
    assert predict(found, inputs) == pytest.approx(inputs @ [2, 1], abs=0.05)


def test_a_few_rows_far_from_the_rest_do_not_bend_the_line():
    x = np.append(uniform(43, 1, 4.2, 4.6), [3.48, 3.49, 3.49, 3.5])
    target = np.where(x > 4, 3 * x - 8, 6) + 0.25 * normal(47)
    found = search(x[:, None], target, EVALUATIONS)
    assert found.outliers == (43, 44, 45, 46)
    assert predict(found, [4.2, 4.6]) == pytest.approx([4.6, 5.8], abs=0.25)


def test_repeated_measurements_of_a_specimen_count_as_less_evidence():
    specimens = uniform(40, 3, 1, 10)
    target = np.repeat(2 * specimens[:, 0] + 3 * normal(40), 6) + 0.1 * normal(240)
    found = search(np.repeat(specimens, 6, axis=0), target, EVALUATIONS)
    assert re.fullmatch(r"(2|1\.[89]\d*|2\.[01]\d*)\*x0", found.chosen.formula)


def test_repeated_rows_of_noise_give_a_constant():
    found = search(np.tile(uniform(20, 2), (5, 1)), np.tile(normal(20), 5), EVALUATIONS)
    assert found.chosen.size == 1


def test_a_seasonal_series_gets_a_trend_and_one_wave():
    def level(years):
        return (
            350 + 1.4 * (years - 1990) + 0.012 * (years - 1990) ** 2 + 3 * np.sin(2 * np.pi * years)
        )

    years = 1990 + np.arange(360) / 12
    found = search(years[:, None], level(years) + 0.5 * normal(360), 2 * EVALUATIONS)
    assert waves(found) == 1
    assert predict(found, years + 5) == pytest.approx(level(years + 5), abs=1.5)


def test_coin_tosses_give_a_constant():
    assert search(uniform(200, 5), (normal(200) > 0) * 1.0, EVALUATIONS).chosen.size == 1


def test_a_target_of_zeros_and_ones_gets_a_short_formula_and_loses_no_row():
    inputs = uniform(200, 7)
    found = search(inputs, (inputs[:, 0] + 1.5 * normal(200) > 3.7) * 1.0, EVALUATIONS)
    assert found.chosen.size <= 12 and "x0" in found.chosen.formula
    assert not found.outliers and not waves(found)


def test_a_linear_truth_gets_every_column_that_matters_unless_the_size_is_limited():
    inputs, slopes = uniform(200, 30), np.linspace(0.5, 2, 30) * np.sign(normal(30, seed=2))
    target = inputs @ slopes + normal(200)
    found = search(inputs, target, 10_000)
    assert found.chosen.train_rmse < 1.05 * found.linear_train_rmse
    assert len(set(re.findall(r"x\d+", found.chosen.formula))) == 30
    assert search(inputs, target, 5000, max_size=20).chosen.size <= 20


def test_a_coefficient_that_is_rounded_to_one_shrinks_no_other_error():
    first = uniform(30, 1)[:, 0]
    inputs = np.column_stack([first, first + 0.4 * normal(30, seed=2)])
    found = search(inputs, inputs @ [2.63, 1] + 0.05 * normal(30, seed=3), EVALUATIONS)
    assert re.fullmatch(r"2\.6\d+\*x0 \+ x1", found.chosen.formula)
    with_both_free = found.chosen.train_rmse * np.linalg.norm(np.linalg.pinv(inputs)[0])
    assert found.constants[0].standard_error == pytest.approx(with_both_free, rel=0.1)


def test_the_users_formula_is_refitted_and_scored_even_if_it_loses():
    inputs = uniform(40, 2)
    target = noisy(200 * inputs[:, 0] / (0.7 + inputs[:, 0]) + 20 * inputs[:, 1], 0.05)
    found = search(inputs, target, 10_000, start_from=["100*x0/(2 + x0)"])
    (start,) = found.starts
    assert start.given and start.size == 7
    assert found.chosen.train_rmse < start.train_rmse < target.std()


def test_a_steep_curve_is_close_on_its_small_values_too():
    celsius = np.arange(0.0, 361, 20)
    pressure = np.exp(18.3 - 7300 / (celsius + 273)) * (1 + 0.02 * normal(19))
    found = search(celsius[:, None], pressure, 3 * EVALUATIONS)
    assert predict(found, celsius) == pytest.approx(pressure, rel=0.2)


def test_no_sine_looks_up_a_subjects_number():
    subject, age = np.mgrid[1:13, 1:11].reshape(2, -1)
    target = 10 * np.sqrt(age) + 3 * normal(12, seed=2)[subject - 1] + normal(120)
    found = search(np.column_stack([subject, age]).astype(float), target, EVALUATIONS)
    assert not waves(found) and "x1" in found.chosen.formula


def test_a_long_linear_truth_is_matched_unless_the_size_is_limited():
    inputs, new, slopes = uniform(200, 30), uniform(1000, 30, seed=3), normal(30, seed=2)
    target = inputs @ slopes + normal(200)
    *linear, offset = np.linalg.lstsq(np.column_stack([inputs, np.ones(200)]), target)[0]
    own, linear = (
        np.sqrt(1 + np.mean((values - new @ slopes) ** 2))
        for values in (predict(search(inputs, target, 10_000), new), new @ linear + offset)
    )
    assert own < 1.05 * linear
    assert search(inputs, target, 5000, max_size=20).chosen.size <= 20


@pytest.mark.parametrize("seed", range(4))
def test_a_target_that_is_mostly_zero_is_no_constant(seed):
    inputs = uniform(100, 2)
    target = np.maximum(inputs[:, 0] - 4, 0) * (1 + 0.1 * normal(100))
    assert search(inputs, target, 30_000, seed=seed).chosen.train_rmse < 0.5 * target.std()


def test_a_huge_sentinel_is_set_aside():
    inputs = uniform(100, 2)
    target = inputs @ [2, 1] + 0.1 * normal(100)
    target[3] = 1e300
    assert search(inputs, target, 4000).outliers == (3,)


@pytest.mark.parametrize("loss", ["auto", "robust"])
def test_no_spike_is_fitted_to_a_wild_row_on_a_curve(loss):
    load, steel = uniform(120, 1, 0.5, 10)[:, 0], np.arange(120) % 2
    truth = 5 * load / (1 + load) * (1 + 0.4 * steel)
    target, inputs = truth + 0.15 * normal(120), np.column_stack([load, steel])
    target[17] = 99
    spike = f"5*x0/(1 + x0)*(1 + 0.4*x1) + 94*exp(-40000*(x0 - {load[17]})**2)"
    found = search(inputs, target, 8000, loss=loss, start_from=[spike])
    assert found.outliers == (17,)
    assert predict(found, inputs) == pytest.approx(truth, abs=0.4)


def test_a_trend_and_a_season_are_not_bent_to_their_last_misfit():
    years = np.arange(240) / 12
    season = 3 * np.sin(2 * np.pi * years) + 0.8 * np.sin(4 * np.pi * years)
    target = 350 + 1.2 * years + 0.025 * years**2 + season + 0.3 * normal(240)
    found = search(years[:, None], target, 5 * EVALUATIONS)
    later = np.arange(20.0, 40)
    assert waves(found) >= 1 and found.chosen.size <= 35
    assert predict(found, later) == pytest.approx(350 + 1.2 * later + 0.025 * later**2, abs=12)
