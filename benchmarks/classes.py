"""Test log loss on tables of classes, over that of a cross-validated logistic regression.

Every tool gets one core and the same numbers. Every second table is kept out of tuning.
"""

import argparse
import csv
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.cache import cached
from benchmarks.tables import TRAIN_SHARE, Split, public_frame

GPLEARN_SECONDS = 30
SPEED_ROWS = 150_000_000  # evaluations times rows: about a second
# (R package, table, target, columns to leave out)
TABLES = [
    ("carData", "TitanicSurvival", "survived", []),
    ("DAAG", "spam7", "yesno", []),
    ("carData", "Womenlf", "partic", []),
    ("datasets", "iris", "Species", []),
]


def listed(path):
    rows = csv.DictReader(Path(path).read_text().splitlines(), delimiter="\t")
    return [(r["package"], r["table"], r["target"], (r["left_out"] or "").split()) for r in rows]


def splits_of(table, count):
    frame = public_frame(*table).dropna()
    texts = frame.iloc[:, :-1].select_dtypes(exclude="number")
    numbers = frame.iloc[:, :-1].select_dtypes("number")
    indicators = [pd.get_dummies(texts[c], drop_first=texts[c].nunique() == 2) for c in texts]
    inputs = pd.concat([numbers, *indicators], axis=1).to_numpy(float)
    target = np.unique(frame.iloc[:, -1].astype(str), return_inverse=True)[1]
    for seed in range(count):
        train, test = train_test_split(
            np.arange(len(target)), train_size=TRAIN_SHARE, stratify=target, random_state=seed
        )
        yield Split(table[1], seed, inputs[train], target[train], inputs[test], target[test])


def test_loss(model, split):
    return log_loss(split.test_target, model.predict_proba(split.test_inputs))


def logistic(split):
    tuned = LogisticRegressionCV(Cs=20, scoring="neg_log_loss", max_iter=2000)
    model = make_pipeline(StandardScaler(), tuned)
    return test_loss(model.fit(split.train_inputs, split.train_target), split)


def boosting(split):
    model = HistGradientBoostingClassifier(
        learning_rate=0.05, max_iter=1000, max_depth=4, early_stopping=True, random_state=0
    )
    return test_loss(model.fit(split.train_inputs, split.train_target), split)


def gplearn(split):
    """It has no time limit, so it runs a generation at a time. It takes only two classes."""
    from gplearn.genetic import SymbolicClassifier

    if split.train_target.max() > 1:
        return None
    functions = ("add", "sub", "mul", "div", "sqrt", "log")
    search = SymbolicClassifier(function_set=functions, warm_start=True, random_state=0)
    model, started = make_pipeline(StandardScaler(), search), time.process_time()
    search.generations = 0
    while time.process_time() - started < GPLEARN_SECONDS:
        search.generations += 1
        model.fit(split.train_inputs, split.train_target)
    return test_loss(model, split)


def evopool(split, budget):
    from evopool import SymbolicClassifier

    model = SymbolicClassifier(n_jobs=1, random_state=split.seed, **budget)
    started, cpu_started = time.monotonic(), time.process_time()
    model.fit(split.train_inputs, split.train_target)
    seconds = time.monotonic() - started, time.process_time() - cpu_started
    sizes = [output["size"] for output in model.result_["outputs"]]
    return test_loss(model, split), float(np.median(sizes)), *seconds


def speed_ratio(split):
    """Evaluations a CPU second with two classes, over those with squared errors on 0 and 1."""
    from evopool import SymbolicClassifier, SymbolicRegressor

    def rate(model):
        started = time.process_time()
        model.fit(split.train_inputs, split.train_target)
        return model.evaluations_ / (time.process_time() - started)

    options = {"n_jobs": 1, "random_state": 0, "evaluations": SPEED_ROWS // len(split.train_target)}
    rate(SymbolicClassifier(evaluations=1))  # loads the compiled search
    return rate(SymbolicClassifier(**options)) / rate(SymbolicRegressor(loss="squared", **options))


def peer(measure, split):
    return cached(f"classes-{measure.__name__}-{split.fingerprint}", lambda: measure(split))


def measured(table, arguments):
    splits = list(splits_of(table, arguments.splits))
    base, slow = [peer(logistic, split) for split in splits], None
    row = {"table": table[1], "classes": splits[0].train_target.max() + 1, "loss": np.mean(base)}
    row["boosting"] = np.mean([peer(boosting, split) for split in splits]) / row["loss"]
    slow = None if arguments.no_gplearn else peer(gplearn, splits[0])
    row["gplearn"] = slow / base[0] if slow else np.nan
    if arguments.label:
        budget = {"seconds": arguments.seconds}
        key = f"classes-{arguments.label}-{arguments.seconds}"
        own = [cached(f"{key}-{s.fingerprint}", lambda s=s: evopool(s, budget)) for s in splits]
        losses, sizes, seconds, cpu_seconds = np.transpose(own)
        row |= {"evopool": losses.mean() / row["loss"], "size": np.median(sizes)}
        row |= {"seconds": seconds.mean(), "cpu": cpu_seconds.mean()}
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--list", help="a TSV file of package, table, target and left_out")
    parser.add_argument("--label", help="evopool's results are kept under it; none runs the peers")
    parser.add_argument("--half", choices=["tuned", "unseen"])
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--no-gplearn", action="store_true")
    parser.add_argument("--speed", action="store_true", help="only compare evaluations a second")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    tables = listed(arguments.list) if arguments.list else TABLES
    if arguments.speed:
        for split in (next(splits_of(table, 1)) for table in tables):
            if split.train_target.max() == 1:
                print(f"{split.table:16} {split.train_inputs.shape} {speed_ratio(split):.2f}")
        return
    halves = {"tuned": tables[::2], "unseen": tables[1::2]}
    frames = {
        half: pd.DataFrame([measured(table, arguments) for table in tables]).set_index("table")
        for half, tables in halves.items()
        if arguments.half in (None, half)
    }
    print(pd.concat(frames).round(3).to_string())
    for half, frame in (frames | {"all": pd.concat(frames)}).items():
        ratios = frame.filter(["evopool", "boosting", "gplearn"]).dropna(axis=1, how="all")
        means = (f"{n} {gmean(r.dropna()):.3f} (worst {r.max():.2f})" for n, r in ratios.items())
        size = f"; median size {frame['size'].median():g}" if arguments.label else ""
        print(f"{half}: {', '.join(means)}{size}")


if __name__ == "__main__":
    main()
