"""The charts of a classifier. They show the held-back rows, if there are any."""

import numpy as np

from evopool_core.formula.evaluation import evaluate_columns
from evopool_core.regression.classification.scores import roc
from evopool_core.regression.model import Model
from evopool_core.regression.model.outputs import probabilities
from evopool_core.report.charts import guide
from evopool_core.report.plots import Axis, Chart, Confusion, Plot, Series, Values, palette
from evopool_core.report.samples import Sample

MOST_BINS, ROWS_PER_BIN = 10, 15


def class_charts(model: Model, size: int | None, sample: Sample) -> list[Chart]:
    """Rows without a prediction are left out."""
    classes, count = model.result.data.classes, len(sample.target)
    values = [np.full(count, evaluate_columns(one, sample.columns)) for one in model.pick_all(size)]
    found = probabilities(np.column_stack(values))
    is_defined = ~np.isnan(found[:, 0])
    found, actual = found[is_defined], sample.target[is_defined].astype(int)
    curves, calibrations = [guide([0, 1], [0, 1])], [guide([0, 1], [0, 1])]
    for place, number in enumerate(range(len(classes) == 2, len(classes))):
        name, tone = classes[number], palette(place)
        if rates := roc(found[:, number], actual == number):
            curves.append(Series("line", *rates, name, tone))
            bins = _calibration(found[:, number], actual == number)
            calibrations += [Series("line", *bins, name, tone), Series("dots", *bins, tone=tone)]
    cells = np.bincount(actual * len(classes) + found.argmax(axis=1), minlength=len(classes) ** 2)
    shares = Axis("predicted probability"), Axis("share of rows in the class")
    return [
        Plot("ROC curve", curves, Axis("false positive rate"), Axis("true positive rate")),
        Plot("Calibration", calibrations, *shares),
        Confusion("Confusion table", classes, cells.reshape(len(classes), -1).tolist()),
    ]


def _calibration(predicted: Values, is_member: Values) -> tuple[list[float], list[float]]:
    bins = np.array_split(predicted.argsort(), min(len(predicted) // ROWS_PER_BIN + 1, MOST_BINS))
    x, y = ([float(values[rows].mean()) for rows in bins] for values in (predicted, is_member))
    return x, y
