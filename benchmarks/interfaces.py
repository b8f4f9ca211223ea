"""Times what a user waits for: python -m benchmarks.interfaces [PART ...]

Run it on an idle Linux machine with at least two cores.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd

CONCRETE = Path(__file__).parents[1] / "examples/concrete.csv"
EVOPOOL = [str(Path(sys.executable).with_name("evopool"))]
TINY_FIT = [*EVOPOOL, "fit", CONCRETE, "--evaluations", "1000"]
READERS = {
    "pandas": ("import pandas", "pandas.read_csv(path, **options)"),
    "evopool": (
        "from evopool_core.tables import read_table; read_table(b'a,b\\n1,2\\n')",
        "read_table(open(path, 'rb').read())",
    ),
}
READ_AND_MEASURE = """
import json, sys, time
{0}
path, options = sys.argv[1], json.loads(sys.argv[2])
started = time.perf_counter()
table = {1}
seconds = time.perf_counter() - started
print(seconds, next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
"""


def run(command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options)


def wall_seconds(command, repeats=7):
    run(command)
    return statistics.median(timeit.repeat(lambda: run(command), number=1, repeat=repeats))


def start(folder):
    """Whole commands from the shell, with the search already compiled."""
    model = folder / "model.json"
    for name, command in {
        "--help": [*EVOPOOL, "--help"],
        "fit, 1,000 evaluations": [*TINY_FIT, "--out", model],
        "predict": [*EVOPOOL, "predict", model, CONCRETE],
        "export --to c": [*EVOPOOL, "export", model, "--to", "c"],
    }.items():
        print(f"{name}: {wall_seconds(command):.2f} s")


def compiling(folder):
    started = time.perf_counter()
    said = run(TINY_FIT, env=os.environ | {"EVOPOOL_CACHE_DIR": str(folder)}).stderr
    print(f"first fit: {time.perf_counter() - started:.1f} s; says so: {'Compiling' in said}")


def threads(folder):
    """One search on two threads, against the very same search in two one-thread processes."""

    def rate(jobs, processes):
        command = [*EVOPOOL, "fit", CONCRETE, "--json", "--evaluations", "1e6", "--jobs", str(jobs)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        fits = [subprocess.Popen(command, **options) for _ in range(processes)]
        results = [json.loads(fit.communicate()[0]) for fit in fits]
        return sum(result["evaluations"] / result["seconds"] for result in results)

    run(TINY_FIT)
    for _ in range(3):
        together, apart = rate(jobs=2, processes=1), rate(jobs=1, processes=2)
        print(
            f"two threads {together:,.0f}/s, two processes {apart:,.0f}/s: {together / apart:.0%}"
        )


def deadline(folder):
    """The wall time of the estimator's `fit` against its `seconds`."""
    from evopool import SymbolicRegressor

    rng = np.random.default_rng(0)
    SymbolicRegressor(evaluations=100).fit(rng.normal(size=(9, 2)), rng.normal(size=9))
    for rows in (1_000, 1_000_000):
        X = rng.uniform(1, 5, (rows, 10))
        y = X[:, 0] * np.sin(X[:, 1]) + rng.normal(size=rows)
        for seconds in (0.5, 3):
            started = time.perf_counter()
            SymbolicRegressor(seconds=seconds, random_state=0).fit(X, y)
            print(f"{rows:,} rows, seconds={seconds}: {time.perf_counter() - started:.2f} s")


def interrupt(folder):
    """From Ctrl-C to the end of the process, with the result printed."""
    large = folder / "large.csv"
    header, body = CONCRETE.read_text().split("\n", 1)
    large.write_text(header + "\n" + body * 1000)
    for name, table in (("1,030 rows", CONCRETE), ("a million rows", large)):
        command = [*EVOPOOL, "fit", table, "--seconds", "600", "--json"]
        fit = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        time.sleep(8)
        pressed = time.perf_counter()
        fit.send_signal(signal.SIGINT)
        reason = json.loads(fit.communicate()[0])["stop_reason"]
        print(f"{name}: {reason} in {time.perf_counter() - pressed:.2f} s")


def predict(folder):
    """The estimator against its own printed formula, evaluated by NumPy on the same array."""
    from evopool import SymbolicRegressor

    table = pd.read_csv(CONCRETE)
    frame, y = table.iloc[:, :-1], table.iloc[:, -1]
    X = np.ascontiguousarray(frame)
    model, named = (
        SymbolicRegressor(evaluations=300_000, random_state=0).fit(x, y) for x in (X, frame)
    )
    many = X[np.random.default_rng(0).integers(len(X), size=1_000_000)]

    def best(call, number):
        return min(timeit.repeat(call, number=number, repeat=7)) / number

    for name, fitted, row in (("array", model, X[:1]), ("frame", named, frame[:1])):
        print(f"one row ({name}): {best(lambda: fitted.predict(row), 500) * 1e6:.0f} µs")  # noqa: B023
    names = vars(np) | {f"x{place}": column for place, column in enumerate(many.T)}
    chosen = next(entry for entry in model.front_ if entry["formula"] == model.formula_)
    for entry in (model.front_[1], model.front_[len(model.front_) // 3], chosen):
        ours = best(lambda entry=entry: model.predict(many, size=entry["size"]), 1)
        numpy = best(lambda entry=entry: eval(entry["formula"], names), 1)
        print(
            f"a million rows, size {entry['size']}: {ours * 1e3:.1f} ms, NumPy {numpy * 1e3:.1f} ms"
        )


def read(folder):
    """Files of 100 MB, against `pandas.read_csv`. Memory is the whole process's peak."""
    rng, path = np.random.default_rng(0), folder / "large.csv"
    numbers = pd.DataFrame(rng.normal(50, 20, (20_000, 10))).add_prefix("c")
    mixed = numbers.round(3).assign(
        kind=rng.choice(["steel", "brass", "oak"], len(numbers)),
        day=pd.date_range("2020", periods=len(numbers), freq="min"),
        gappy=numbers["c0"].round(1).where(numbers["c1"] > 20),
    )
    for name, table, options in (
        ("17 digits", numbers, {}),
        ("2 decimals", numbers.round(2), {}),
        ("text, dates and gaps", mixed, {}),
        ("decimal commas", numbers.round(3), {"sep": ";", "decimal": ","}),
    ):
        header, body = table.to_csv(index=False, **options).split("\n", 1)
        size = path.write_text(header + "\n" + body * round(1e8 / len(body)))
        figures = {}
        for reader, lines in READERS.items():
            command = [
                sys.executable,
                "-c",
                READ_AND_MEASURE.format(*lines),
                path,
                json.dumps(options),
            ]
            figures[reader] = min(tuple(map(float, run(command).stdout.split())) for _ in range(3))
        (seconds, peak_kib), (pandas_seconds, _) = figures["evopool"], figures["pandas"]
        print(
            f"{name}: {seconds:.2f} s, {seconds / pandas_seconds:.2f} times pandas' time; "
            f"peak memory {peak_kib * 1024 / size:.1f} times the file"
        )


PARTS = {
    part.__name__: part for part in (start, compiling, threads, deadline, interrupt, predict, read)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # as in an installed copy
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch))
