import re
from itertools import pairwise

import numpy as np
import pytest

from evopool_core.errors import InputError
from evopool_core.formula.bounds import bounds
from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Call, columns_used, numbers_of, walk
from evopool_core.formula.parsing import parse_formula
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.data.scaling import choose_scaling
from evopool_core.regression.search.encoding import Decoder, encode
from evopool_core.regression.search.settings import PRESETS
from tests.core.searching import finish, noisy, pool_for, search, uniform

INPUTS = uniform(300, 3)
A, B, C = INPUTS.T
NAMES = ("x0", "x1", "x2")
BUMPY = noisy(A * np.sin(2 * B) + np.log(C) * B, 0.05)


def functions_in(expression):
    return [node.function for node in walk(expression) if isinstance(node, Call)]


@pytest.mark.parametrize(
    ("target", "formula"),
    [
        (A * B / C**2, "x0*x1/x2**2"),
        (A * np.sqrt(B) + 0.31, "x0*sqrt(x1) + 0.31"),
        (2 * np.pi * np.sqrt(A / C), "6.283185307179586*sqrt(x0/x2)"),
        (A - 2.5 * np.log(B), "x0 - 2.5*log(x1)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_law_comes_back_as_it_is_written_and_ends_the_run(target, formula):
    pool = pool_for(INPUTS, target, evaluations=2_000_000)
    assert finish(pool).chosen.formula == formula
    assert pool.ledger.stop_reason == "exact"


def test_under_noise_exponents_are_round_and_constants_have_their_errors():
    term, noise = A**2 / C, np.random.default_rng(3).normal(0, 0.2, 300)
    findings = search(INPUTS, 3.7 * term + noise)
    assert re.fullmatch(r"3\.\d+\*x0\*\*2/x2", findings.chosen.formula)
    (constant,) = findings.constants
    assert constant.value == pytest.approx(3.7 + term @ noise / (term @ term))
    assert constant.standard_error == pytest.approx(noise.std() / np.linalg.norm(term), rel=0.02)


def test_a_function_within_a_function_comes_back_with_awkward_constants():
    hours = uniform(600, 1, 0, 30)
    target = 7.3 * np.exp(-5.1 * np.exp(-0.27 * hours[:, 0]))
    assert search(hours, target, 3_000_000).chosen.formula == "7.3*exp(-5.1*exp(-0.27*x0))"


def test_angles_are_tried_in_the_users_units():
    angles = uniform(300, 2, 0, 200)
    target = 0.7 * np.cos(angles[:, 0] - angles[:, 1])
    assert re.fullmatch(r"0\.7\*cos\(x. - x.\)", search(angles, target, 400_000).chosen.formula)


def test_under_noise_a_law_wins_over_the_curves_near_it():
    inputs = uniform(1000, 2) * [1, 0.17]
    target = noisy(inputs[:, 0] / np.sqrt(1 - inputs[:, 1] ** 2), 0.02)
    formula = search(inputs, target, 300_000).chosen.formula
    assert formula == "x0/sqrt(1 - x1**2)"


def test_a_few_rounded_measurements_give_the_plain_law():
    lengths = np.array([[0.25], [0.6], [1.1], [2.3], [4.7], [9.9]])
    periods = 2.006 * np.sqrt(lengths[:, 0]) * (1 + np.array([1, -1, 2, 0, -2, 1]) / 1000)
    pool = pool_for(lengths, periods, evaluations=200_000)
    assert re.fullmatch(r"2\.0\d+\*sqrt\(x0\)", finish(pool).chosen.formula)
    assert pool.ledger.stop_reason == "evaluations"  # passing through six points is no exact fit


def test_a_line_through_the_origin_is_on_the_front_and_no_offset_is_rounded_to_one():
    target = 500 * A[:30] + np.random.default_rng(4).normal(0, 200, 30)
    formulas = [entry.formula for entry in search(INPUTS[:30, :1], target).front]
    assert re.fullmatch(r"[45]\d\d\.\d+\*x0", formulas[1])
    assert not any(formula.endswith(" 1") for formula in formulas)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_front_is_scored_as_printed_and_improves_with_size(preset):
    findings = search(INPUTS, BUMPY, 8000, preset=preset)
    assert findings.chosen in findings.front
    assert findings.chosen.train_rmse < 0.9 * BUMPY.std()
    for entry in findings.front:
        values = eval(entry.formula, vars(np) | dict(zip(NAMES, INPUTS.T, strict=True)))
        assert entry.train_rmse == pytest.approx(np.sqrt(np.mean((values - BUMPY) ** 2)), rel=1e-9)
    for shorter, longer in pairwise(findings.front):
        assert shorter.size < longer.size
        assert shorter.train_rmse > longer.train_rmse


@pytest.mark.parametrize(
    "settings",
    [
        {"local_search": "best-of-species"},
        {"local_search": "best-tenth"},
        {"local_search": "all"},
        {"local_search": "by-size"},
        {"crossover": "neat"},
    ],
)
def test_the_papers_options_beat_having_no_local_search(settings):
    def error(**request):
        return search(INPUTS, 100 * BUMPY, 10_000, **request).chosen.train_rmse

    assert error(preset="paper-neat-gp-ls", settings=settings) < error(preset="paper-neat-gp")


@pytest.mark.parametrize(
    ("inputs_by", "target_by"), [(1e30, 1), (1e-30, 1), (1, 1e30), (1e30, 1e-30)]
)
def test_scale_does_not_matter(inputs_by, target_by):
    target = noisy(A * B + 2 * C, 0.01)
    chosen = search(INPUTS * inputs_by, target * target_by).chosen
    assert chosen.train_rmse / target_by < 0.011 * target.std()
    assert all(number.value for number in numbers_of(chosen.expression))


def test_a_unix_timestamp_is_as_good_as_any_column():
    inputs = np.column_stack([1.7e9 + 3600 * A, B])
    target = noisy(np.sin(A) * B, 0.01)
    assert search(inputs, target, 150_000).chosen.train_rmse < 0.015 * target.std()


def test_a_pole_between_rows_is_reported_only_for_an_exact_fit():
    inputs = uniform(200, 1, -2, 2)
    inputs = inputs[np.abs(inputs[:, 0]) > 0.1]
    law, box = 1 / inputs[:, 0], [(inputs.min(), inputs.max())]
    assert search(inputs, law).chosen.formula == "1/x0"
    for entry in search(inputs, noisy(law, 0.02)).front:
        assert np.isfinite(bounds(entry.expression, box)).all()


@pytest.mark.parametrize(("rows", "columns"), [(5, 2), (30, 3), (300, 5), (20, 200)])
def test_pure_noise_gives_a_constant_or_nearly(rows, columns):
    target = np.random.default_rng(5).normal(size=rows)
    assert search(uniform(rows, columns), target).chosen.size <= 9


def test_a_count_near_zero_does_not_hold_a_law_back():
    counts = np.arange(1.0, 61)
    assert "log(x0)" in search(counts[:, None], noisy(3.3 * np.log(counts), 0.02)).chosen.formula


def test_odd_columns_and_targets():
    padded = np.column_stack([np.full(300, 7.0), A, A])
    assert search(padded, 3 * A).chosen.formula in ("3*x1", "3*x2")
    assert search(INPUTS, np.full(300, 0.1)).chosen.formula == "0.1"
    assert search(INPUTS[:5], (A * B)[:5]).chosen.formula == "x0*x1"
    assert np.isfinite(search(INPUTS[:2], A[:2]).chosen.train_rmse)
    with pytest.raises(InputError, match="every input column is constant"):
        search(np.ones((300, 2)), A)
    with pytest.raises(InputError, match="the target has a number beyond"):
        search(INPUTS, A * 1e307)


def test_a_few_columns_are_found_among_more_columns_than_rows():
    inputs = uniform(100, 300)
    target = noisy(inputs[:, 17] * inputs[:, 250] - 2 * inputs[:, 99], 0.05)
    assert columns_used(search(inputs, target, 300_000).chosen.expression) == [17, 99, 250]


def test_a_long_table_is_searched_on_a_sample_and_scored_on_every_row():
    inputs = uniform(150_000, 2)
    target = noisy(inputs[:, 0] / inputs[:, 1], 0.1)
    pool = pool_for(inputs, target, evaluations=200)
    chosen = finish(pool).chosen
    errors = evaluate(chosen.expression, inputs) - target
    assert chosen.train_rmse == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-12)
    assert chosen.train_rmse < 0.101 * target.std()


@pytest.mark.parametrize("max_size", [1, 3, 7, 15])
def test_max_size_bounds_every_formula(max_size):
    assert search(INPUTS, BUMPY, 20_000, max_size=max_size).front[-1].size <= max_size


def test_only_the_given_functions_occur_and_some_may_not_nest():
    target = np.sin(3 * np.sin(A) + B)
    for entry in search(INPUTS, target, functions="+,*,sin,exp", no_nesting="sin,exp").front:
        assert not {"cos", "log", "tanh", "sqrt", "abs"} & set(functions_in(entry.expression))
        for node in walk(entry.expression):
            if isinstance(node, Call) and node.function in ("sin", "exp"):
                assert not {"sin", "exp"} & set(functions_in(node.arguments[0]))


def test_weights_decide_which_rows_count():
    is_wild = np.arange(300) % 3 == 0
    target = 2.2 * A * B + np.random.default_rng(2).normal(0, np.where(is_wild, 30, 0.03))
    weights = np.where(is_wild, 30, 0.03) ** -2.0
    chosen = finish(pool_for(INPUTS, target, weights, evaluations=60_000)).chosen
    predictions = evaluate(chosen.expression, INPUTS)
    np.testing.assert_allclose(predictions, 2.2 * A * B, atol=0.03)
    assert chosen.train_rmse**2 == pytest.approx(
        np.average((predictions - target) ** 2, weights=weights)
    )


def test_a_starting_formula_needs_only_rough_constants():
    target = 4.4 * np.cos(2.3 * A * B / C) / np.sqrt(1 + 0.7 * np.exp(-B) * C**3)
    start = "cos(2.25*x0*x1/x2)/sqrt(1 + exp(-x1)*x2^3)"
    assert search(INPUTS, target, 2000).chosen.train_rmse > 0.1
    assert search(INPUTS, target, 2000, start_from=start).chosen.train_rmse < 1e-9


@pytest.mark.parametrize(
    "text", ["x0**3 - 1e-30*x1/x2**-1", "-sqrt(x1)*tanh(x0 - 2)", "log(x1) + (x2 - 1.7e9)**2/x0"]
)
def test_a_planted_tree_is_the_formula_it_came_from(text):
    inputs = np.column_stack([A - 3, B * 1e30, C + 1.7e9])
    rows, expression = Rows(inputs, BUMPY), parse_formula(text, NAMES)
    units = choose_scaling(rows, rows, scaled=True)
    back = Decoder(units).literal(encode(expression, units))
    np.testing.assert_allclose(evaluate(back, inputs), evaluate(expression, inputs), rtol=1e-4)
