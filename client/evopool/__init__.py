"""Short, accurate formulas for a table of data, and the minimum of a costly function."""

from importlib import import_module
from typing import TYPE_CHECKING

from evopool_core import __version__
from evopool_core.errors import ObjectiveError

if TYPE_CHECKING:
    from evopool.classifier import SymbolicClassifier
    from evopool.estimator import SymbolicRegressor
    from evopool.minimising.api import minimize
    from evopool_core.vector.optimizer import Optimizer

__all__ = [
    "ObjectiveError",
    "Optimizer",
    "SymbolicClassifier",
    "SymbolicRegressor",
    "__version__",
    "minimize",
]

# scikit-learn and SciPy take a second to import, which the command line must not pay.
_HOMES = {
    "SymbolicClassifier": "evopool.classifier",
    "SymbolicRegressor": "evopool.estimator",
    "minimize": "evopool.minimising.api",
    "Optimizer": "evopool_core.vector.optimizer",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'evopool' has no attribute {name!r}")
    found = getattr(import_module(_HOMES[name]), name)
    if isinstance(found, type):
        found.__module__ = __name__  # so a pickle names it as users do, wherever it moves to
    return found


def __dir__() -> list[str]:
    return __all__
