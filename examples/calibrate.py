"""Calibrate an ODE model of a batch fermentation: cells grow on a substrate, by Monod's law.

python examples/calibrate.py        # on this machine
python examples/calibrate.py URL    # on workers that offer examples/calibrate.py:misfit
"""

import sys

import numpy as np
from scipy.integrate import odeint

# Simulated from growth=0.42, saturation=1.8, cell_yield=0.5 and decay=0.03, with noise of 0.05 g/L.
HOURS = np.arange(0.0, 25, 2)
CELLS = [0.11, 0.22, 0.34, 0.76, 1.27, 2.32, 3.69, 4.34, 4.15, 3.96, 3.7, 3.46, 3.34]
SUBSTRATE = [9.99, 9.8, 9.44, 8.74, 7.3, 5.05, 1.76, 0.05, 0.0, 0.05, 0.07, 0.02, 0.0]
START = [0.1, 10.0]

BOUNDS = {
    "growth": (0.05, 2, "log"),  # 1/h
    "saturation": (0.1, 20, "log"),  # g/L
    "cell_yield": (0.1, 1),  # g/g
    "decay": (0.001, 0.3, "log"),  # 1/h
}


def slopes(state, hours, growth, saturation, cell_yield, decay):
    cells, substrate = state
    rate = growth * substrate / (saturation + abs(substrate))
    return (rate - decay) * cells, -rate * cells / cell_yield


def residuals(parameters):
    """The differences between the model and the measurements, in g/L."""
    simulated = odeint(slopes, START, HOURS, args=tuple(parameters), mxstep=10_000)
    return (simulated.T - [CELLS, SUBSTRATE]).ravel()


def misfit(parameters):
    """Their root mean square: one number, from which the search learns less in a call."""
    return np.sqrt(np.mean(residuals(parameters) ** 2))


if __name__ == "__main__":
    from evopool import minimize

    where = {"url": sys.argv[1]} if len(sys.argv) > 1 else {"n_jobs": 2}
    result = minimize(misfit, BOUNDS, evaluations=300, seed=1, batch=2, verbose=True, **where)
    for name, value in result.parameters.items():
        print(f"{name} = {value:.3g}")
    print(f"misfit = {result.fun:.3g} g/L, after {result.nfev} simulations")
