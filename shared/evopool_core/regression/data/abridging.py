"""A long table cut down to what its search depends on, so that no more has to travel."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from evopool_core.regression.data.dataset import Dataset
from evopool_core.regression.data.observations import Observations
from evopool_core.regression.data.scaling import sample_places


def abridged(dataset: Dataset) -> Dataset | None:
    """Keep the search's sample and the telling rows. Give None if that is most of the table."""
    data, summary = dataset.observations, dataset.summary
    rows, columns = data.train.inputs.shape
    sample = sample_places(rows, columns, bounded=True)
    if len(sample) > rows / 2:
        return None
    telling = _telling_rows(data)
    # The rows are laid out so that drawing from them gives the same sample again.
    kept = np.full(len(sample) + len(telling), -1)
    kept[sample_places(len(kept), columns, bounded=True)] = sample
    kept[kept < 0] = telling
    note = f"These rows are a sample of {rows:,}, on which the client scores the formulas again."
    summary = summary.model_copy(
        update={"train_rows": len(kept), "test_rows": 0, "notes": (*summary.notes, note)}
    )
    train = replace(data.train.take(kept), stands_for=rows)
    return Dataset(Observations(data.names, train, None, summary), summary)


def _telling_rows(data: Observations) -> NDArray[np.intp]:
    """Find the ends of every range, a row of each class, and a weight that is no whole number."""
    train = data.train
    columns = [*train.inputs.T, train.target]
    columns += [] if train.further is None else list(train.further.T)
    columns += [] if train.weights is None else [train.weights % 1]
    columns += [train.target == number for number in range(data.classes)]
    return np.unique([(column.argmin(), column.argmax()) for column in columns])
