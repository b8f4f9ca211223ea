"""A request with everything that it left open decided."""

from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from evopool_core.kernel.opcodes import ARITY, OPCODES
from evopool_core.regression.search import schedule
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.search.settings import DEFAULT_FUNCTIONS, PAPER_FUNCTIONS, Settings

PAPER_EVALUATIONS = 100_000
PAPER_SLOWNESS = 60  # their trees bloat, and their Jacobians are not charged for
NO_SIZE_LIMIT = 2**30
# The search counts every weight and the offset, and so cannot see how short a formula may print.
LEAST_SEARCHED_SIZE = 11


@dataclass(frozen=True)
class Brief:
    preset: str
    settings: Settings
    functions: tuple[str, ...]
    no_nesting: tuple[str, ...]
    start_from: tuple[str, ...]
    max_size: int | None
    species: int
    evaluations: int | None
    seed: int

    def rules(self) -> dict[str, Any]:
        """Give the fields of `neat.state.Rules` that hold for every task of the run."""
        rules = self.settings.model_dump()
        for name, field in Settings.model_fields.items():
            if get_origin(field.annotation) is Literal:
                rules[name] = get_args(field.annotation).index(rules[name])
        offered = _flags(self.functions)
        return rules | {"offered": offered, "allowed": offered, "unnested": _flags(self.no_nesting)}

    def as_json(self) -> dict[str, Any]:
        lists = {
            name: list(getattr(self, name)) for name in ("functions", "no_nesting", "start_from")
        }
        return {"preset": self.preset, **lists, **self.settings.model_dump()}


def searched_size(max_size: int | None) -> int:
    return max(max_size or NO_SIZE_LIMIT, LEAST_SEARCHED_SIZE)


def write_brief(request: FitRequest, rows: int, workers: int, largest_start: int = 0) -> Brief:
    is_paper = request.preset != "default"
    evaluations = request.evaluations
    if evaluations is None and request.seconds is None:
        evaluations = schedule.default_evaluations(rows)
        if is_paper:
            evaluations = min(100 + evaluations // PAPER_SLOWNESS, PAPER_EVALUATIONS)
    # Only a run that the clock ends may depend on who does the work.
    limits = [request.seconds * workers] if request.seconds else []
    seconds = min(limits + ([schedule.seconds_of(evaluations, rows)] if evaluations else []))
    species = schedule.species_count(seconds)
    if request.seconds:
        species = max(species, schedule.SPECIES_PER_WORKER * workers)
    usual_size = max(schedule.size_limit(seconds), 2 * largest_start)
    return Brief(
        preset=request.preset,
        settings=request.resolved_settings(),
        functions=request.functions or (PAPER_FUNCTIONS if is_paper else DEFAULT_FUNCTIONS),
        no_nesting=request.no_nesting,
        start_from=request.start_from,
        max_size=request.max_size or (None if is_paper else usual_size),
        species=request.species or (1 if is_paper else species),
        evaluations=evaluations,
        seed=request.seed,
    )


def _flags(functions: tuple[str, ...]) -> list[bool]:
    opcodes = {OPCODES[name] for name in functions}
    return [opcode in opcodes for opcode in range(len(ARITY))]
