"""A run has an output, with a formula of its own, for each target or class."""

from dataclasses import replace

from evopool_core.regression.data.classes import ClassRows
from evopool_core.regression.data.observations import Observations, Rows
from evopool_core.regression.data.summary import DataSummary


def output_count(data: Observations) -> int:
    """Of two classes, the log-odds of the second say it all."""
    if data.classes:
        return 1 if data.classes == 2 else data.classes
    return 1 if data.train.further is None else 1 + data.train.further.shape[1]


def output_rows(data: Observations, rows: Rows, output: int) -> Rows:
    """Give some rows of `data` with that output's target alone. They share their inputs."""
    if data.classes:
        return ClassRows.of(rows, output + (data.classes == 2), data.train.count)
    if rows.further is None:
        return rows
    target = rows.further[:, output - 1].copy() if output else rows.target
    return replace(rows, target=target, further=None)


def output_observations(data: Observations, output: int) -> Observations:
    test = data.test and output_rows(data, data.test, output)
    summary = data.summary and output_summary(data.summary, output)
    return Observations(data.names, output_rows(data, data.train, output), test, summary)


def output_summary(data: DataSummary, output: int) -> DataSummary:
    if data.classes:
        own = data.classes[output + (len(data.classes) == 2)]
        return data.model_copy(update={"formula_class": own})
    return data.model_copy(update={"target": data.targets[output]}) if data.targets else data
