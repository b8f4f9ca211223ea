"""A fit with a form, as the pool sees it: a search within its holes, or a free one beside it."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from msgspec import msgpack, structs

from evopool_core.errors import InputError, option
from evopool_core.formula.bounds import is_bounded
from evopool_core.formula.expression import Call, Expression, walk
from evopool_core.formula.functions import expanded
from evopool_core.formula.names import check_not_hidden
from evopool_core.pool.problem import StopReason
from evopool_core.regression import tuning
from evopool_core.regression.data.observations import Observations
from evopool_core.regression.data.scaling import TableScaling, search_data
from evopool_core.regression.form.form import Form
from evopool_core.regression.form.labels import by_label
from evopool_core.regression.form.reading import read_form
from evopool_core.regression.form_fitting import form_tuning, holes
from evopool_core.regression.form_fitting.constants import required
from evopool_core.regression.form_fitting.descent import linear_constants
from evopool_core.regression.form_fitting.hole_selector import HoleSelector
from evopool_core.regression.form_fitting.regression_selector import RegressionSelector
from evopool_core.regression.problem import Regression
from evopool_core.regression.search.form_encoding import FormDecoder, FormEncoder, FormTable, slots
from evopool_core.regression.search.packed import PackedTrees
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.selection.selected import ScoredFront


def regression_for(request: FitRequest) -> type[Regression]:
    if request.form is None:
        return Regression
    return HoleSearch if request.has_holes else NonlinearRegression


def sole_regression(observations: Observations, request: FitRequest, workers: int) -> Regression:
    """Give the problem of a fit that has one target of numbers."""
    own = regression_for(request)(observations, request, workers)
    if isinstance(own, NonlinearRegression) and request.has_units:
        with suppress(InputError):  # only the form's constants may reach the target's unit
            return ConsistentSearchBeside(own, observations, request, workers)
    return own


class _WithForm(Regression):
    _form: Form

    def _prepared(
        self, request: FitRequest, scaling: TableScaling
    ) -> tuple[FitRequest, TableScaling]:
        if (summary := self._working.data.summary) is None:
            raise InputError("a form needs the summary of its table")
        self._form = read_form(request.form or "", summary, self._definitions, request)
        calls = (node for node in walk(expanded(self._form.outline)) if isinstance(node, Call))
        check_not_hidden((node.function for node in calls), self._working.data.names)
        if shapes := self._working.shapes:
            self._working.shapes = by_label(shapes, self._form, summary)
        return request, scaling

    def settings_in_force(self) -> dict[str, Any]:
        understood = {"constants": self._form.constants, "holes": list(self._form.holes)}
        return super().settings_in_force() | understood


class NonlinearRegression(_WithForm):
    """It works in the table's own units, so where those are given, its search would ignore them."""

    selector_class = RegressionSelector
    _selector: RegressionSelector

    @property
    def ending(self) -> StopReason | None:
        return super().ending or ("exhausted" if self._has_units else None)

    def in_table_units(self, selected: ScoredFront) -> ScoredFront:
        found = super().in_table_units(selected)
        if not self._has_units:
            return found
        given = tuple(start for start in found.starts if start.given)
        return replace(found, front=(found.chosen,), starts=given)

    def _prepared(
        self, request: FitRequest, scaling: TableScaling
    ) -> tuple[FitRequest, TableScaling]:
        self._names_noise, self._has_units = request.loss == "auto", request.has_units
        return super()._prepared(request, scaling)

    def _adopt(self, scaling: TableScaling) -> None:
        super()._adopt(scaling)
        self._selector.use(self._form, self._names_noise)


class ConsistentSearchBeside(Regression):
    """A search that keeps to the units, and whose choice is shown beside a nonlinear regression."""

    def __init__(
        self, own: Regression, observations: Observations, request: FitRequest, workers: int
    ) -> None:
        loss = own.request.typed_loss or own.request.loss
        free = {"form": None, "loss": loss, "evaluations": own.request.evaluations}
        super().__init__(observations, request.model_copy(update=free), workers)
        self._own = own

    def report(self) -> ScoredFront:
        found, free = self._own.report(), super().report().chosen
        return replace(found, starts=tuple(dict.fromkeys([*found.starts, free])))

    def report_seconds(self) -> float:
        return self._own.report_seconds() + super().report_seconds()

    def settings_in_force(self) -> dict[str, Any]:
        return self._own.settings_in_force()


class HoleSearch(_WithForm):
    """Sizes and their limits count only what fills the holes."""

    selector_class = HoleSelector
    _selector: HoleSelector

    @property
    def data(self) -> bytes:
        rows = self._table.rows(self._sample)
        return msgpack.encode(search_data(rows, self._scaling, self._table_rows))

    def settings_in_force(self) -> dict[str, Any]:
        settings = super().settings_in_force()
        return settings | {
            "max_size": settings["max_size"] and settings["max_size"] + self._form.size
        }

    def _prepared(
        self, request: FitRequest, scaling: TableScaling
    ) -> tuple[FitRequest, TableScaling]:
        super()._prepared(request, scaling)
        form, data, sample = self._form, self._working.data, self._sample
        if request.start_from:
            raise InputError(f"a form with holes is the start, so leave out {option('start_from')}")
        if request.max_size:
            if request.max_size < (least := form.size + len(form.calls)):
                raise InputError(f"the form alone needs a {option('max_size')} of {least}")
            request = request.model_copy(update={"max_size": request.max_size - form.size})
        self._table = FormTable(form, bool(self._working.shapes))
        self._table.check(data)
        scaling = self._table.scaling(scaling, sample, request.resolved_settings().scale_columns)
        return request, structs.replace(scaling, form_scales=holes.usual_sizes(form, sample))

    def _adopt(self, scaling: TableScaling) -> None:
        super()._adopt(scaling)
        form, sample, shapes = self._form, self._sample, self._working.shapes
        flat = holes.with_constants(form, sample.first(tuning.QUICK_ROWS), shapes)
        curved = holes.with_power_laws(form, sample, scaling.ranges)
        if not (flat or shapes or self.request.given_max_size):  # as for f(a) - f(b) in a divisor
            flat = curved
        fits = [required(flat, form, self._working.data, shapes), *filter(None, [curved])]
        has_poles = not is_bounded(fits[0], scaling.box)
        first = holes.typical_values(
            form, fits[-1], self._table.rows(sample.first(form_tuning.FORM_ROWS))
        )
        for name, size in zip(slots(form), scaling.form_scales, strict=True):
            if (
                not 1 / form_tuning.PLAUSIBLE_SIZE
                < abs(first[name]) / size
                < form_tuning.PLAUSIBLE_SIZE
            ):
                first[name] = size
        linear = linear_constants(form.outline)
        self._encoder = FormEncoder(self._table, scaling, first, linear, has_poles)
        self._decoder = FormDecoder(form, scaling, self._definitions)
        self._selector.use(form, fits, has_poles)
        starts = tuple(filter(None, map(self._encoded, fits)))
        self._planner = replace(self._planner, form=self._encoder.scaled, starts=starts)

    def _encoded(self, expression: Expression) -> PackedTrees | None:
        return self._encoder.encode(expression)
