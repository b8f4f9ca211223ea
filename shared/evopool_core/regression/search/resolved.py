"""A request with everything that it left open decided."""

import math
from dataclasses import dataclass
from typing import Any

from evopool_core.formula.definitions import read_definitions
from evopool_core.formula.functions import FunctionSet
from evopool_core.regression import tuning
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.search import schedule
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.search.settings import DEFAULT_FUNCTIONS, PAPER_FUNCTIONS, Settings
from evopool_core.regression.shapes import ShapeOptions
from evopool_core.regression.typed_loss import NAMES
from evopool_core.regression.units.options import UnitOptions


@dataclass(frozen=True)
class ResolvedRequest:
    preset: str
    settings: Settings
    functions: FunctionSet
    start_from: tuple[str, ...]
    loss: str  # "auto" only if the noise is to be inferred
    prefer: str
    max_size: int | None
    given_max_size: int | None  # only this one binds a linear model
    species: int
    evaluations: int | None
    seed: int
    knowledge: dict[str, Any]  # what was said of shapes and units
    is_logistic: bool = False  # then `loss` is "squared", for no noise is inferred
    typed_loss: str = ""  # likewise
    form: str | None = None

    def as_json(self) -> dict[str, Any]:
        return {
            "preset": self.preset,
            "functions": list(self.functions.names),
            "define": list(self.functions.defined),
            "no_nesting": list(self.functions.unnested),
            "start_from": list(self.start_from),
            "loss": "logistic" if self.is_logistic else self.typed_loss or self.loss,
            "prefer": self.prefer,
            **({"form": self.form} if self.form else {}),
            **self.knowledge,
            **self.settings.model_dump(),
        }


def resolve(
    request: FitRequest, train: Rows, workers: int, largest_start: int = 0
) -> ResolvedRequest:
    is_paper, rows = request.preset != "default", train.count
    # Whole numbers may count repeated rows, and then say nothing about the noise.
    has_weights = train.weights is not None and bool((train.weights % 1).any())
    typed_loss = "" if request.loss in NAMES else request.loss
    # A nonlinear regression is by least squares unless told otherwise, as it is everywhere else.
    is_beside_form = request.form is not None and not request.has_holes
    if not train.is_squared or (is_beside_form and request.loss == "auto"):
        request = request.model_copy(update={"loss": "squared"})
    evaluations = request.evaluations
    if evaluations is None and request.seconds is None:
        evaluations = schedule.default_evaluations(rows)
        if is_beside_form:
            evaluations = math.ceil(tuning.BESIDE_FORM_SECONDS / schedule.seconds_of(1, rows))
        if is_paper:
            evaluations = min(100 + evaluations // tuning.PAPER_SLOWNESS, tuning.PAPER_EVALUATIONS)
    # Only a run that the clock ends may depend on who does the work.
    limits = [request.seconds * workers] if request.seconds else []
    seconds = min(limits + ([schedule.seconds_of(evaluations, rows)] if evaluations else []))
    species = schedule.species_count(seconds)
    if request.seconds:
        species = max(species, tuning.SPECIES_PER_WORKER * workers)
    usual_size = max(schedule.size_limit(seconds), 2 * largest_start)
    functions = request.functions or (PAPER_FUNCTIONS if is_paper else DEFAULT_FUNCTIONS)
    functions = tuple(dict.fromkeys([*functions, *map(str, read_definitions(request.define))]))
    return ResolvedRequest(
        preset=request.preset,
        settings=request.resolved_settings(),
        functions=FunctionSet(functions, request.no_nesting, request.define),
        start_from=request.start_from,
        loss="squared" if request.loss == "auto" and (is_paper or has_weights) else request.loss,
        prefer=request.prefer,
        given_max_size=request.max_size,
        max_size=request.max_size or (None if is_paper else usual_size),
        species=request.species or (1 if is_paper else species),
        evaluations=evaluations,
        seed=request.seed,
        knowledge=request.model_dump(
            mode="json",
            include={*ShapeOptions.model_fields, *UnitOptions.model_fields},
            exclude_defaults=True,
        ),
        is_logistic=train.is_logistic,
        typed_loss=typed_loss,
        form=request.form,
    )
