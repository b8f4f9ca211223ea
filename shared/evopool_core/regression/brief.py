"""A request with everything that it left open decided."""

from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from evopool_core.kernel.opcodes import ARITY, OPCODES
from evopool_core.regression import schedule
from evopool_core.regression.request import FitRequest
from evopool_core.regression.settings import DEFAULT_FUNCTIONS, PAPER_FUNCTIONS, Settings
from evopool_core.regression.tuning import T

PAPER_EVALUATIONS = 100_000
NO_SIZE_LIMIT = 2**30
# The search counts every weight and the offset, and so cannot see how short a formula may print.
LEAST_SEARCHED_SIZE = 11


@dataclass(frozen=True)
class Brief:
    preset: str
    settings: Settings
    functions: tuple[str, ...]
    max_size: int | None
    species: int
    evaluations: int | None
    seed: int

    def rules(self) -> dict[str, Any]:
        """Give the fields of `neat.state.Rules`, with each named option as its number."""
        rules = self.settings.model_dump()
        for name, field in Settings.model_fields.items():
            if get_origin(field.annotation) is Literal:
                rules[name] = get_args(field.annotation).index(rules[name])
        allowed = {OPCODES[name] for name in self.functions}
        return rules | {
            "allowed": [opcode in allowed for opcode in range(len(ARITY))],
            "max_size": searched_size(self.max_size),
            "tuning": [float(v) for v in list(T.values())[:40]],
        }


def searched_size(max_size: int | None) -> int:
    return max(max_size or NO_SIZE_LIMIT, LEAST_SEARCHED_SIZE)


def write_brief(request: FitRequest, rows: int, workers: int) -> Brief:
    is_paper = request.preset != "default"
    evaluations = request.evaluations
    if evaluations is None and request.seconds is None:
        evaluations = schedule.default_evaluations(rows)
        evaluations = min(evaluations // 60 + 100, PAPER_EVALUATIONS) if is_paper else evaluations
    # Only a run that the clock ends may depend on who does the work.
    limits = [request.seconds * workers] if request.seconds else []
    seconds = min(limits + ([schedule.seconds_of(evaluations, rows)] if evaluations else []))
    species = schedule.species_count(seconds)
    if request.seconds:
        species = max(species, schedule.SPECIES_PER_WORKER * workers)
    return Brief(
        preset=request.preset,
        settings=request.resolved_settings(),
        functions=request.functions or (PAPER_FUNCTIONS if is_paper else DEFAULT_FUNCTIONS),
        max_size=request.max_size or (None if is_paper else schedule.size_limit(seconds)),
        species=request.species or (1 if is_paper else species),
        evaluations=evaluations,
        seed=request.seed,
    )
