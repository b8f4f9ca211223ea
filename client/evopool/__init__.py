"""Short, accurate formulas for a table of data."""

from typing import TYPE_CHECKING

from evopool_core import __version__

if TYPE_CHECKING:
    from evopool.estimator import SymbolicRegressor

__all__ = ["SymbolicRegressor", "__version__"]


def __getattr__(name: str) -> object:
    # scikit-learn takes a second to import, which the command line must not pay.
    if name == "SymbolicRegressor":
        from evopool.estimator import SymbolicRegressor

        return SymbolicRegressor
    raise AttributeError(f"module 'evopool' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
