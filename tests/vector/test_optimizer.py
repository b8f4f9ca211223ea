import math
import pickle
import pickletools

import numpy as np
import pytest
from scipy.optimize import Bounds
from sklearn.svm import OneClassSVM

from evopool_core.vector import memory
from evopool_core.vector.engine import STATE_PART
from evopool_core.vector.optimizer import METHODS, Optimizer
from evopool_core.vector.paper.screening import PaperSVM

every_method = pytest.mark.parametrize("method", METHODS)
MIXED = {"rate": (1e-6, 1e3, "log"), "count": (1, 40, "int"), "fixed": (2, 2), "shift": (-1, 3)}


def bowl(points):
    return ((points - 1) ** 2).sum(axis=1)


def run(optimizer, function, evaluations):
    asked = []
    while optimizer.nfev < evaluations and not optimizer.exhausted:
        asked.append(optimizer.ask())
        optimizer.tell(asked[-1], function(asked[-1]))
    return np.concatenate(asked)


@every_method
def test_points_keep_to_bounds_and_scales_and_none_comes_twice(method):
    optimizer = Optimizer(MIXED, method=method, seed=0)
    points = run(optimizer, bowl, 1200)
    low, high = np.array([ends[:2] for ends in MIXED.values()]).T
    assert ((low <= points) & (points <= high)).all()
    assert (points[:, 1] % 1 == 0).all()
    assert len(np.unique(points, axis=0)) == len(points) == optimizer.nfev
    assert optimizer.fun == bowl(points).min() == bowl(optimizer.x[None])[0] < 1.1


def test_a_log_scaled_parameter_is_drawn_evenly_over_its_decades():
    points = Optimizer([(1e-8, 1, "log")], seed=0, batch=1024).ask()
    assert 0.45 < (points < 1e-4).mean() < 0.55


@every_method
@pytest.mark.parametrize(
    ("bounds", "size"), [([(3, 3), (4, 4)], 1), ([(0, 11, "int"), (-4.5, 5, "int")], 120)]
)
def test_a_finite_space_is_evaluated_once_and_is_then_exhausted(method, bounds, size):
    optimizer = Optimizer(bounds, method=method, seed=0)
    points = run(optimizer, bowl, 1000)
    assert len(np.unique(points, axis=0)) == len(points) == size
    assert optimizer.exhausted
    assert optimizer.ask().shape == (0, 2)


@every_method
def test_the_order_and_the_parts_of_telling_do_not_matter(method):
    whole, piecemeal = (Optimizer([(-3, 5)] * 3, method=method, seed=4) for _ in range(2))
    for _ in range(8):
        points = whole.ask()
        values = bowl(points).round()  # with ties
        whole.tell(points, values)
        for row in reversed(range(len(points))):
            assert np.array_equal(piecemeal.ask(), points[: row + 1])
            piecemeal.tell(points[row], values[row])
    assert np.array_equal(whole.ask(), piecemeal.ask())
    assert np.array_equal(whole.x, piecemeal.x)


def test_a_wrong_tell_is_refused_whole():
    optimizer = Optimizer([(0, 1)] * 2, seed=0)
    points = optimizer.ask()
    optimizer.tell(points[:1], [1])
    with pytest.raises(ValueError, match="from 0 to 1"):
        optimizer.tell([points[1], [0.5, 1.5]], [0, 0])
    with pytest.raises(ValueError, match="one value for each row"):
        optimizer.tell(points[1:], [0])
    with pytest.raises(TypeError, match="numbers"):
        optimizer.tell(points[1:3], [0, None])
    assert (optimizer.nfev, optimizer.fun) == (1, 1)
    assert np.array_equal(optimizer.ask(), points[1:])


@every_method
@pytest.mark.parametrize("bounds", [MIXED, [(-3, 5)] * 2])
def test_a_stored_or_pickled_optimiser_goes_on_alike(method, bounds, monkeypatch):
    monkeypatch.setattr(memory, "PAGE_SIZE", 100)
    original, stored = Optimizer(bounds, method=method, seed=1), {}
    while original.nfev < 900:  # past the default method's first two stages
        copy = Optimizer(bounds, method=method, seed=1)
        copy.restore(stored := stored | original.parts(changed_only=True))
        copies = copy, pickle.loads(pickle.dumps(original))
        count = 6 if original.nfev % 4 else None
        for each in (original, *copies):
            points = each.ask()[:count]
            each.tell(points, bowl(points))
        for each in copies:
            assert each.parts(changed_only=False) == original.parts(changed_only=False)


def test_what_is_saved_for_a_generation_does_not_grow_with_the_run():
    optimizer, sizes = Optimizer([(0, 10**6, "int")] * 2, method="code", seed=0), []
    for _ in range(60):
        run(optimizer, lambda points: np.sin(points).sum(axis=1), optimizer.nfev + 1)
        sizes.append(sum(map(len, optimizer.parts(changed_only=True).values())))
    assert max(sizes[30:]) < 1.1 * max(sizes[:30])


def test_a_later_format_is_refused():
    optimizer = Optimizer([(0, 1)])
    parts = optimizer.parts(changed_only=False)
    parts[STATE_PART] = parts[STATE_PART].replace(b"version\x02", b"version\x03")
    with pytest.raises(ValueError, match="upgrade evopool"):
        optimizer.restore(parts)


@every_method
def test_the_starting_point_comes_first_to_the_last_digit(method):
    start = {"shift": 0.1, "rate": 0.003, "count": 7, "fixed": 2}
    assert Optimizer(MIXED, method=method, x0=start).ask()[0].tolist() == [0.003, 7, 2, 0.1]


@every_method
def test_no_global_random_state_is_touched(method):
    before = pickle.dumps(np.random.get_state())
    run(Optimizer(Bounds([0, 0], [2, 2]), method=method), bowl, 100)
    assert pickle.dumps(np.random.get_state()) == before


@pytest.mark.parametrize(
    ("bounds", "options", "message"),
    [
        ([], {}, "from 1 to 1000 parameters"),
        ([(0, 1)] * 1001, {}, "from 1 to 1000 parameters"),
        ((0, 1), {}, r"must be \(low, high\)"),
        ("0:1", {}, "list of"),
        ([(0, None)], {}, r"must be \(low, high\)"),
        ([(0, math.inf)], {}, "numbers within"),
        ([(math.nan, 1)], {}, "numbers within"),
        ({"k": (2, 1)}, {}, "low bound of k"),
        ([(0, 1, "log")], {}, "above 0"),
        ([(0.2, 0.8, "int")], {}, "none from"),
        ([(0, 1, "exp")], {}, "scale of x0"),
        ([(0, 1)], {"x0": [2]}, "from 0 to 1"),
        ([(0, 1)], {"x0": [0, 0]}, "2 values for 1"),
        ([(0, 4, "int")], {"x0": [0.5]}, "integer"),
        ([(0, 1)], {"method": "de"}, "one of default"),
        ([(0, 1)], {"seed": -1}, "seed"),
        ([(0, 1)], {"batch": 0}, "from 1 to"),
        ([(0, 1)], {"classifier": OneClassSVM()}, "cbs-code"),
    ],
)
def test_bad_arguments_are_named(bounds, options, message):
    with pytest.raises(ValueError, match=message):
        Optimizer(bounds, **options)


class Verdict:
    def __init__(self, score):
        self.score = score

    def fit(self, rows):
        assert np.allclose([*rows.mean(axis=0), rows.std()], [0, 0, 0, 1])

    def decision_function(self, rows):
        return np.full(len(rows), self.score)


@pytest.mark.parametrize(("score", "evaluated"), [(1, 90), (-1, 30)])
def test_a_classifier_decides_but_each_member_keeps_a_trial(score, evaluated):
    optimizer = Optimizer([(0, 9)] * 3, method="cbs-code", seed=0, classifier=Verdict(score))
    run(optimizer, bowl, 1)
    assert len(optimizer.ask()) == evaluated


def test_the_papers_classifier_scores_as_scikit_learn_does():
    rows, trials = np.random.default_rng(0).normal(size=(2, 30, 7))
    ours = PaperSVM()
    ours.fit(rows)
    expected = OneClassSVM(gamma="auto").fit(rows).decision_function(trials)
    assert ours.decision_function(trials) == pytest.approx(expected)


@pytest.mark.parametrize("method", METHODS)
def test_a_pickle_names_only_the_public_class(method):
    pickled = pickle.dumps(Optimizer([(0, 1)], method=method, x0=[0.5]), protocol=2)
    named = [name for code, name, _ in pickletools.genops(pickled) if code.name == "GLOBAL"]
    assert [name for name in named if "evopool" in name] == ["evopool Optimizer"]
