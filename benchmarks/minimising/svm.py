"""Tuning a support vector machine in 40 calls, beside Optuna's default sampler. It resumes.

python -m benchmarks.minimising.svm [--first-seed 20]

The search sees one split into three folds, and its choice is scored on fresh ones. The first two
tables were tuned on, with other seeds.
"""

import argparse
import warnings
from functools import cache

import numpy as np
import optuna
from sklearn import datasets
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from benchmarks.cache import cached
from benchmarks.minimising.runs import version
from evopool import minimize

CALLS, SEEDS, ROWS = 40, 10, 300
KERNELS, COSTS, GAMMAS = ["rbf", "poly", "sigmoid"], (1e-3, 1e3), (1e-5, 10)
TABLES = {
    "cancer": lambda: datasets.load_breast_cancer(return_X_y=True),
    "moons": lambda: datasets.make_moons(ROWS, noise=0.25, random_state=0),
    "digits": lambda: datasets.load_digits(return_X_y=True),
    "clusters": lambda: datasets.make_classification(
        ROWS, 12, n_informative=6, n_clusters_per_class=3, random_state=0
    ),
}


@cache
def table(name):
    inputs, labels = TABLES[name]()
    rows = np.random.default_rng(0).permutation(len(labels))[:ROWS]
    return scale(inputs[rows]), labels[rows]


def accuracy(name, split, repeats, **parameters):
    inputs, labels = table(name)
    folds = RepeatedStratifiedKFold(n_splits=3, n_repeats=repeats, random_state=split)
    model = SVC(max_iter=20_000, **parameters)
    with warnings.catch_warnings(action="ignore"):
        scores = [
            (model.fit(inputs[train], labels[train]).predict(inputs[test]) == labels[test]).mean()
            for train, test in folds.split(inputs, labels)
        ]
    return float(np.mean(scores))


def with_evopool(score, seed):
    bounds = {"kernel": {"choice": KERNELS}, "C": (*COSTS, "log"), "gamma": (*GAMMAS, "log")}
    return minimize(
        score, bounds, by_name=True, maximize=True, evaluations=CALLS, seed=seed
    ).parameters


def with_optuna(score, seed):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(
        lambda trial: score(
            kernel=trial.suggest_categorical("kernel", KERNELS),
            C=trial.suggest_float("C", *COSTS, log=True),
            gamma=trial.suggest_float("gamma", *GAMMAS, log=True),
        ),
        CALLS,
    )
    return study.best_params


TOOLS = {"evopool": (with_evopool, version("default")), "Optuna": (with_optuna, optuna.__version__)}


def fresh_accuracy(tool, name, seed):
    tune, its_version = TOOLS[tool]

    def run():
        chosen = tune(lambda **parameters: accuracy(name, seed, 1, **parameters), seed)
        return accuracy(name, 10_000 + seed, 5, **chosen)

    return cached(f"svm-{tool}-{its_version}-{name}-{seed}", run)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=20)
    seeds = range(first := parser.parse_args().first_seed, first + SEEDS)
    print("| accuracy, % | evopool | Optuna | difference |\n" + "|---" * 4 + "|")
    for label, names in [*((name, [name]) for name in TABLES), ("all", TABLES)]:
        ours, theirs = (
            100 * np.array([fresh_accuracy(tool, name, seed) for name in names for seed in seeds])
            for tool in TOOLS
        )
        gain, error = (ours - theirs).mean(), (ours - theirs).std(ddof=1) / len(ours) ** 0.5
        print(
            f"| {label} | {ours.mean():.2f} | {theirs.mean():.2f} | {gain:+.2f} ± {error:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
