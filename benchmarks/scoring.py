"""Scores a formula from its text alone, so that every tool is measured in the same way."""

import numpy as np
import sympy

_FUNCTIONS = {
    name: getattr(np, name) for name in ("sqrt", "exp", "log", "sin", "cos", "tan", "tanh", "abs")
}
_FUNCTIONS |= {"Abs": np.abs, "asin": np.arcsin, "atan": np.arctan, "pi": np.pi, "E": np.e}


def predictions(formula, inputs, **names):
    """Evaluate a formula over x0, x1, ... in float64. Pass only text that a benchmark made."""
    columns = {f"x{index}": inputs[:, index] for index in range(inputs.shape[1])}
    with np.errstate(all="ignore"):
        return eval(formula, {"__builtins__": {}, **_FUNCTIONS, **columns, **names}) + np.zeros(
            len(inputs)
        )


def rmse(predicted, target):
    """Infinite if any prediction is undefined."""
    with np.errstate(all="ignore"):
        return float(
            np.nan_to_num(np.sqrt(np.mean((predicted - target) ** 2)), nan=np.inf, posinf=np.inf)
        )


def test_rmse(formula, split):
    return rmse(predictions(formula, split.test_inputs), split.test_target)


def sympy_size(formula):
    """The nodes of SymPy's tree, constants included, which is SRBench's measure."""
    return len(list(sympy.preorder_traversal(sympy.sympify(formula))))


def model_rmse(model, split):
    """Fit a scikit-learn model, and give its test error."""
    model.fit(split.train_inputs, split.train_target)
    return rmse(model.predict(split.test_inputs), split.test_target)


def is_periodic(formula):
    return "sin(" in formula or "cos(" in formula


def halves(items):
    """Settings are tuned on the even-numbered tables or laws, so the others are shown apart."""
    return {"even (tuned on)": items[::2], "odd (held out)": items[1::2], "all": items}


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))
