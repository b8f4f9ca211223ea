"""What is shown of one target: its formula, or one for each class, with the charts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from markupsafe import Markup

from evopool_core.formula.mathml import to_mathml
from evopool_core.regression.data.observations import Observations
from evopool_core.regression.data.outputs import output_observations
from evopool_core.regression.model import Model
from evopool_core.regression.model.effects import inputs_by_column
from evopool_core.regression.model.result import FitResult, FrontEntry
from evopool_core.report.charts import effect_charts, fit_charts, front_chart
from evopool_core.report.class_charts import class_charts
from evopool_core.report.plots import Chart
from evopool_core.report.samples import Sample, samples_of_fit
from evopool_core.report.typesetting import typeset
from evopool_core.report.wording import shown_formula

LARGEST_TYPESET = 150  # nodes; a larger formula reads better as wrapped text
ROOMS = {"narrow": 24, "wide": 52}  # characters to a line; the style sheet shows what fits


@dataclass(frozen=True)
class Findings:
    model: Model
    rows: Observations  # all of them, or a sample of a large table's

    @classmethod
    def of(cls, model: Model, rows: Observations, target: int) -> Self:
        if not model.result.data.targets:
            return cls(model, rows)
        return cls(model.outputs[target], output_observations(rows, target))

    @property
    def result(self) -> FitResult:
        return self.model.result

    @cached_property
    def samples(self) -> list[Sample]:
        return samples_of_fit(self.model, self.rows)

    @property
    def r_squared(self) -> str | None:
        """It takes the spread of the very rows that the RMSE is of."""
        result, rows = self.result, self.rows.test or self.rows.train
        if len(rows.target) != (result.data.test_rows or result.data.train_rows):
            return None
        rmse = result.test_rmse if self.rows.test else result.train_rmse
        spread = rows.rmse(rows.target - rows.mean(rows.target))
        if rmse is None or not spread:
            return "undefined"
        unexplained = (rmse / spread) * (rmse / spread)
        return f"{1 - unexplained:.{3 if unexplained > 0.01 else 6}g}"

    def front_chart(self) -> Chart:
        return front_chart(self.model, self.result)

    def fit_charts(self) -> list[Chart]:
        if self.result.data.classes:
            return class_charts(self.model, None, self.samples[-1])
        agreement, residuals, *curve = fit_charts(self.model, None, self.samples)
        return [*curve, agreement, residuals]

    def effect_charts(self, output: Model) -> list[Chart]:
        return effect_charts(output, None, self.samples[0])


def column_count(model: Model) -> int:
    return len(inputs_by_column(model.pick()[1], model.result.data))


def typeset_formula(model: Model, entry: FrontEntry) -> dict[str, Markup]:
    mathml = entry.size <= LARGEST_TYPESET and to_mathml(model.shown(entry), model.names)
    return _in_each_room(mathml or None, shown_formula(model, entry))


def typeset_named(model: Model) -> dict[str, Markup]:
    mathml = model.result.size <= LARGEST_TYPESET and to_mathml(*model.named())
    return _in_each_room(mathml or None, model.result.named_formula)


def _in_each_room(mathml: str | None, text: str) -> dict[str, Markup]:
    plain = Markup("<code>{}</code>").format(text)
    forms = {name: (mathml and typeset(mathml, room)) or plain for name, room in ROOMS.items()}
    return forms if len(set(forms.values())) > 1 else {"any": forms["wide"]}
