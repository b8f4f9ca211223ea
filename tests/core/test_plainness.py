import re

import numpy as np

from evopool_core.formula.parsing import parse_formula
from evopool_core.formula.printing import to_python
from evopool_core.formula.simplifying import Simplifier
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.data.scaling import choose_scaling
from evopool_core.regression.search.progress import SearchProgress
from evopool_core.regression.search.settings import Settings
from evopool_core.regression.selection.laws import law_length, plainest
from evopool_core.regression.selection.refitting import refit
from evopool_core.regression.selection.scoring import Scorer
from evopool_core.regression.tuning import SHORTENING_TASKS
from tests.core.searching import noisy, uniform

X = uniform(1000, 1)[:, 0]


def choose(target, usual, *rivals):
    rows = Rows(X[:, None], noisy(target, 0.02))
    units = choose_scaling(rows, rows, scaled=True)
    judge = Scorer(rows, Simplifier(units.box), Settings())
    chosen, *others = (
        judge.score(refit(parse_formula(text, ["x"]), rows, 30).expression)
        for text in (usual, *rivals)
    )
    return to_python(plainest(chosen, others, judge, units.ranges, 10).expression, ["x"])


def test_a_rival_wins_once_its_numbers_are_rounded():
    formula = choose(2.7 * X**3, "2.71*x**3 + 0.01*sin(7.1*x)", "2.6*x**3.1 + 0.1")
    assert re.fullmatch(r"2\.\d+\*x\*\*3", formula)


def test_a_plain_rival_does_not_win_with_a_worse_fit():
    assert "sin" in choose(X**2 + 0.1 * np.sin(7.1 * X), "x**2 + 0.1*sin(7.1*x)", "1.01*x**2")


def test_a_law_may_have_a_pole_beyond_its_data_but_not_within():
    padded = "1.3/(x - 0.8) + 0.001*tanh(0.7*x)"
    assert "tanh" not in choose(1.3 / (X - 0.8), padded, "1.3/(x - 0.8)")
    with_pole = "1.3/(x - 0.8) + 1e-12/(x - 3)"
    assert "x - 3" not in choose(1.3 / (X - 0.8), padded + " + 0.001*sin(2.1*x)", with_pole)


def test_round_numbers_and_common_functions_make_a_shorter_law():
    texts = ["x**2", "x**3", "x**2.5", "x**2.31", "exp(2.31*x)", "tanh(2.31*x)"]
    lengths = [law_length(parse_formula(text, ["x"])) for text in texts]
    assert lengths == sorted(set(lengths))


def test_a_long_exact_fit_is_shrunk_for_longer_than_a_short_one():
    def is_done(size, seconds_since):
        course = SearchProgress(4, 50, seconds_of_work=3.0)
        course.note_exact_fit(size)
        course.tasks_since_exact = SHORTENING_TASKS + 1
        course.seconds_of_work += seconds_since
        return course.is_done

    assert [is_done(9, 0), is_done(40, 0.1), is_done(40, 5)] == [True, False, True]


def test_a_column_out_of_a_thousand_does_not_win_by_fitting_the_noise():
    random = np.random.default_rng(0)
    inputs, noise = random.uniform(1, 5, (200, 1000)), random.normal(0, 0.1, 200)
    # As near to the noise as a search gets by combining so many columns.
    inputs[:, 1] = random.normal(size=200) + 4 * noise
    rows, names = Rows(inputs, 2.7 * inputs[:, 0] + noise), [f"x{i}" for i in range(1000)]
    units = choose_scaling(rows, rows, scaled=True)
    judge = Scorer(rows, Simplifier(units.box), Settings())
    law, rival = (
        judge.score(refit(parse_formula(text, names), rows, 30).expression)
        for text in ("2.7*x0", "2.7*x0 + 0.03*x1")
    )
    assert rival.rmse < 0.96 * law.rmse
    assert plainest(law, [rival], judge, units.ranges, 10) is law
