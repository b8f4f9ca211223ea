"""The settings of the search beyond those of `neat` and `variation`, and the presets."""

from pydantic import Field

from evopool_core.variation.settings import VariationSettings

MAX_SIZE = 500


class Settings(VariationSettings):
    """What one engine needs to be any of the presets. The defaults are the `default` preset."""

    local_search_evaluations: int = Field(5, ge=2, le=1000)
    charge_jacobians: bool = True
    fit_offspring: bool = True
    promising_ratio: float = Field(2.0, ge=1, le=1000)

    parsimony: float = Field(1.0, ge=0, le=100)  # times the usual price of a node
    reject_poles: bool = True
    scale_columns: bool = True
    sample_rows: bool = True
    scouts: bool = True  # whether some species restart
    task_seconds: float = Field(1.0, ge=0.0001, le=600)  # tasks grow to so much counted work


_NEAT_GP_LS = Settings.model_construct(
    population_size=100,
    initial_trees="full",
    selection="neat",
    tournament_size=7,
    survival="better-half",
    crossover_probability=0.7,
    mutation="subtree",
    growth_candidates=0,
    local_search="random",
    local_search_evaluations=40,
    charge_jacobians=False,
    fit_offspring=False,
    parsimony=0.0,
    reject_poles=False,
    scale_columns=False,
    sample_rows=False,
    scouts=False,
)
_GP_LS = _NEAT_GP_LS.model_copy(
    update={
        "initial_trees": "ramped",
        "initial_depth": 6,
        "speciation": False,
        "selection": "tournament",
        "survival": "elite",
        "crossover_probability": 0.9,
    }
)
_NO_LOCAL_SEARCH = {"local_search_probability": 0.0}

PRESETS = {
    "default": Settings.model_construct(),
    "paper-neat-gp-ls": _NEAT_GP_LS,
    "paper-neat-gp": _NEAT_GP_LS.model_copy(update=_NO_LOCAL_SEARCH),
    "paper-gp-ls": _GP_LS,
    "paper-gp": _GP_LS.model_copy(update=_NO_LOCAL_SEARCH),
}

DEFAULT_FUNCTIONS = ("+", "*", "/", "pow", "square", "sqrt", "exp", "log", "sin", "cos", "tanh")
PAPER_FUNCTIONS = ("+", "-", "*", "sqrt", "log", "sin", "cos", "tan", "tanh")
