"""Every setting of the search, and the presets."""

from typing import Literal

from pydantic import Field

from evopool_core.checking import Options

MAX_POPULATION = 2000
MAX_SIZE = 500


class Settings(Options):
    """What one engine needs to be any of the presets. The defaults are the `default` preset."""

    population_size: int = Field(32, ge=4, le=MAX_POPULATION)
    initial_trees: Literal["full", "ramped"] = "ramped"
    initial_depth: int = Field(3, ge=1, le=8)
    max_depth: int = Field(17, ge=1, le=100)

    speciation: bool = True
    speciation_threshold: float = Field(0.15, ge=0, le=1)
    size_weight: float = Field(0.5, ge=0, le=1)  # beta in eq. 1

    selection: Literal["neat", "tournament"] = "tournament"
    tournament_size: int = Field(3, ge=1, le=100)
    survival: Literal["better-half", "elite", "all"] = "all"

    crossover: Literal["subtree", "neat"] = "subtree"
    crossover_probability: float = Field(0.1, ge=0, le=1)
    mutation: Literal["subtree", "mixed"] = "mixed"
    growth_candidates: int = Field(44, ge=0, le=48)

    local_search: Literal["random", "best-of-species", "best-tenth", "all", "by-size"] = (
        "best-tenth"
    )
    local_search_probability: float = Field(0.5, ge=0, le=1)
    local_search_evaluations: int = Field(5, ge=2, le=1000)
    charge_jacobians: bool = True
    fit_offspring: bool = True
    promising_ratio: float = Field(2.0, ge=1, le=1000)

    parsimony: float = Field(1.0, ge=0, le=100)  # times the usual price of a node
    reject_poles: bool = True
    scale_columns: bool = True
    sample_rows: bool = True
    scouts: bool = True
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
