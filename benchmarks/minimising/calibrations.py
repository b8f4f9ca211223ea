"""Five ODE calibrations with several minima. The data are simulated, with 2% noise."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.integrate import odeint
from scipy.optimize import least_squares


class Model(NamedTuple):
    slopes: object
    start: list
    hours: float
    truth: list
    bounds: list


MODELS = {
    "lotka_volterra": Model(
        lambda y, t, a, b, c, d: (y[0] * (a - b * y[1]), y[1] * (d * y[0] - c)),
        [1, 0.5], 12, [1.5, 1, 3, 1], [(0.2, 4), (0.2, 3), (0.5, 6), (0.2, 3)],
    ),
    "fitzhugh_nagumo": Model(
        lambda y, t, a, b, c: (c * (y[0] - y[0] ** 3 / 3 + y[1]), -(y[0] - a + b * y[1]) / c),
        [-1, 1], 20, [0.2, 0.2, 3], [(-1, 1), (-0.5, 1), (0.5, 8)],
    ),
    "forced_spring": Model(
        lambda y, t, k, c, f, w: (y[1], f * np.cos(w * t) - k * y[0] - c * y[1]),
        [1, 0], 12, [4, 0.3, 1.2, 1.1], [(0.5, 12), (0.05, 2), (0.2, 3), (0.3, 3)],
    ),
    "van_der_pol": Model(
        lambda y, t, mu, w, bias: (y[1], mu * (1 - y[0] ** 2) * y[1] - w * w * y[0] + bias),
        [2, 0], 15, [1.2, 1.6, 0.3], [(0.1, 4), (0.4, 3), (-1, 1)],
    ),
    "brusselator": Model(
        lambda y, t, a, b, k: (a - y[0] - (flow := b * y[0] - k * y[0] ** 2 * y[1]), flow),
        [1, 1], 20, [1, 3, 1], [(0.3, 2.5), (1, 6), (0.3, 2.5)],
    ),
}  # fmt: skip


def calibration(name):
    """Give the residuals, the bounds, and the least sum of squares."""
    model = MODELS[name]
    times = np.linspace(0, model.hours, 30)

    def simulate(x):
        with warnings.catch_warnings(action="ignore"):
            return odeint(model.slopes, model.start, times, tuple(x)).ravel().clip(-1e3, 1e3)

    clean = simulate(model.truth)
    data = clean + 0.02 * clean.std() * np.random.default_rng(0).standard_normal(len(clean))

    def residuals(x):
        return simulate(x) - data

    return (
        residuals,
        np.array(model.bounds, float),
        2 * least_squares(residuals, model.truth, diff_step=1e-5).cost,
    )
