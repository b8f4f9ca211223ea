"""How many new rows 90% prediction intervals cover, on real tables.

python -m benchmarks.intervals FILE.tsv [--folds K] [--evaluations N]

The file lists tables as for `listed_tables`. Each quarter of a table, in whole groups, is new to a
fit of the rest. That fit is the command's: it holds rows back, or below 50 rows has five folds.
With --folds it is the estimator's, which holds none back.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
from sklearn.model_selection import GroupKFold

from benchmarks.scoring import halves
from benchmarks.tables import public_frame
from evopool.search import LocalSearch
from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.regression.model.outputs import bounds_of, intervals_for, predict_file
from evopool_core.regression.search.request import FitRequest
from evopool_core.tables import ReadOptions

COVERAGE, QUARTERS, FOLDS = 0.9, 4, 5


def outcomes(known, new, group, arguments):
    """Give each new row's prediction, and whether its interval holds it."""
    options = TableOptions(group=group or None, test_size=0 if arguments.folds else None)
    dataset = read_dataset(known.to_csv(index=False).encode(), options)
    folds = arguments.folds or (0 if dataset.observations.test else FOLDS)
    folds = min(folds, known[group].nunique()) if group else folds
    request = FitRequest(evaluations=arguments.evaluations * (1 + folds), folds=folds)
    model = LocalSearch(dataset, request, 1, 0.0).run(print)
    predicted = predict_file(model, new.to_csv(index=False).encode(), ReadOptions()).values
    low, high = bounds_of(intervals_for(model, COVERAGE, None), predicted, COVERAGE)
    target = new.iloc[:, -1].to_numpy()
    return np.column_stack([predicted, (low <= target) & (target <= high)])


def coverage_of(listed, arguments):
    """Give the rows covered and all rows: of the whole, its bottom fifth and its top fifth."""
    frame = public_frame(
        listed["package"], listed["table"], listed["target"], listed["left_out"].split()
    )
    frame, group = frame.dropna(), listed["group"]
    splitter = GroupKFold(QUARTERS, shuffle=True, random_state=1)
    splits = splitter.split(frame, groups=frame[group] if group else range(len(frame)))
    rows = np.vstack([outcomes(frame.iloc[a], frame.iloc[b], group, arguments) for a, b in splits])
    covered, fifth = rows[np.argsort(rows[:, 0]), 1], len(rows) // 5
    return [(part.sum(), len(part)) for part in (covered, covered[:fifth], covered[-fifth:])]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list")
    parser.add_argument("--folds", type=int)
    parser.add_argument("--evaluations", type=int, default=100_000, help="for each search")
    arguments = parser.parse_args()
    listed = csv.DictReader(Path(arguments.list).read_text().splitlines(), delimiter="\t")
    counts = {table["table"]: coverage_of(table, arguments) for table in listed}
    print("Each cell is pooled over rows / the mean over tables.\n")
    print("| tables | all rows | bottom fifth | top fifth |\n|---|---|---|---|")
    for title, names in halves(list(counts)).items():
        covered, rows = np.array([counts[name] for name in names]).T
        cells = (
            f"{c.sum() / n.sum():.1%} / {np.mean(c / n):.1%}"
            for c, n in zip(covered, rows, strict=True)
        )
        print(f"| {title} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
