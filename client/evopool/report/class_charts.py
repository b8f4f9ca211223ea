"""The charts of a classifier. They show the held-back rows, if there are any."""

import numpy as np

from evopool.report.charts import BLUE, LONGEST_LEVEL, Chart, Spec, as_text, axis, guide
from evopool.report.samples import Sample, Values
from evopool_core.formula.evaluation import evaluate_columns
from evopool_core.regression.classification.scores import roc
from evopool_core.regression.model import Model
from evopool_core.regression.model.outputs import probabilities

MOST_BINS, ROWS_PER_BIN = 10, 15
COLOURS = (BLUE, "#d95f02", "#1b9e77", "#e7298a", "#7570b3", "#a6761d", "#66a61e", "#666666")


def class_charts(model: Model, size: int | None, sample: Sample) -> list[Chart]:
    """Rows without a prediction are left out."""
    classes, count = model.result.data.classes, len(sample.target)
    values = [np.full(count, evaluate_columns(one, sample.columns)) for one in model.pick_all(size)]
    found = probabilities(np.column_stack(values))
    is_defined = ~np.isnan(found[:, 0])
    found, actual = found[is_defined], sample.target[is_defined].astype(int)
    curves, calibrations = [], []
    for number in range(len(classes) == 2, len(classes)):
        name, colour = (
            as_text(classes[number]),
            COLOURS[(number - (len(classes) == 2)) % len(COLOURS)],
        )
        line = {"name": name, "legendgroup": name, "showlegend": True, "line": {"color": colour}}
        if rates := roc(found[:, number], actual == number):
            curves.append(line | {"x": rates[0].tolist(), "y": rates[1].tolist(), "mode": "lines"})
            calibrations.append(line | _calibration(found[:, number], actual == number))
    diagonal, shares = guide([0, 1], [0, 1]), {"range": [-0.02, 1.02]}
    return [
        Chart(
            "ROC curve",
            [*curves, diagonal],
            axis("false positive rate", **shares),
            axis("true positive rate", **shares),
        ),
        Chart(
            "Calibration",
            [*calibrations, diagonal],
            axis("predicted probability", **shares),
            axis("share of rows in the class", **shares),
        ),
        _confusion(classes, actual, found.argmax(axis=1)),
    ]


def _calibration(predicted: Values, is_member: Values) -> Spec:
    bins = np.array_split(predicted.argsort(), min(len(predicted) // ROWS_PER_BIN + 1, MOST_BINS))
    x, y = ([float(values[rows].mean()) for rows in bins] for values in (predicted, is_member))
    return {"x": x, "y": y, "mode": "lines+markers"}


def _confusion(classes: tuple[str, ...], actual: Values, predicted: Values) -> Chart:
    count, places = len(classes), list(range(len(classes)))
    cells = np.bincount((actual * count + predicted).astype(int), minlength=count**2)
    table = {
        "type": "heatmap",
        "z": cells.reshape(count, count).tolist(),
        "texttemplate": "%{z}",
        "hovertemplate": "%{z} rows<extra></extra>",
        "colorscale": [[0, "white"], [1, BLUE]],
        "zmin": 0,
        "showscale": False,
    }
    names = [as_text(name, LONGEST_LEVEL) for name in classes]
    ticks = {"tickvals": places, "ticktext": names, "showgrid": False, "zeroline": False}
    across, down = axis("predicted", **ticks), axis("actual", autorange="reversed", **ticks)
    return Chart("Confusion table", [table], across, down)
