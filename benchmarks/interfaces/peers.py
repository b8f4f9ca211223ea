"""Predicting and reading, beside NumPy and pandas."""

import json
import sys

import numpy as np
import pandas as pd

from benchmarks.interfaces.inputs import inputs
from benchmarks.interfaces.timing import duration, print_heading, print_row, run, typical
from evopool import SymbolicRegressor

READERS = {
    "pandas": ("import pandas", "pandas.read_csv(path, **options)"),
    "evopool": (
        "from evopool.cli.files import read_content\n"
        "from evopool_core.tables import read_table; read_table(b'a,b\\n1,2\\n')",
        "read_table(read_content(path))",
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


def predicting(folder):
    """The estimator against its own printed formula, evaluated by NumPy on the same array."""
    table = inputs(folder)[1]
    X = np.ascontiguousarray(table.X.drop(columns="lining"))
    model = SymbolicRegressor(evaluations=300_000, random_state=0).fit(X[:400], table.y[:400])
    names = vars(np) | {f"x{place}": column for place, column in enumerate(X.T)}
    print_heading("nodes", "one row", "a million rows", "the same in NumPy")
    for wanted in (5, 15, 50):
        entry = min(model.front_, key=lambda entry, wanted=wanted: abs(entry["size"] - wanted))
        ours = (typical(model.predict, rows, size=entry["size"]) for rows in (X[:1], X))
        print_row(entry["size"], *map(duration, (*ours, typical(eval, entry["formula"], names))))


def reading(folder):
    """Files of 100 MB, each read in a new process: the best of three. Memory is its peak."""
    random, path = np.random.default_rng(0), folder / "large.csv"
    numbers = pd.DataFrame(random.normal(50, 20, (20_000, 10))).add_prefix("c")
    mixed = numbers.round(3).assign(
        kind=random.choice(["steel", "brass", "oak"], len(numbers)),
        day=pd.date_range("2020", periods=len(numbers), freq="min"),
        gappy=numbers["c0"].round(1).where(numbers["c1"] > 20),
    )
    print_heading("cells", "time", "times `pandas.read_csv`", "memory, in file sizes")
    for name, table, options in (
        ("17 digits", numbers, {}),
        ("2 decimals", numbers.round(2), {}),
        ("with text, dates and gaps", mixed, {}),
        ("decimal commas", numbers.round(3), {"sep": ";", "decimal": ","}),
    ):
        header, body = table.to_csv(index=False, **options).split("\n", 1)
        size = path.write_text(header + "\n" + body * round(1e8 / len(body)))
        (pandas_seconds, _), (seconds, peak_kib) = (_read(how, path, options) for how in READERS)
        ratios = seconds / pandas_seconds, peak_kib * 1024 / size
        print_row(name, duration(seconds), *(f"{ratio:.2f}" for ratio in ratios))


def _read(reader, path, options):
    program = READ_AND_MEASURE.format(*READERS[reader])
    command = [sys.executable, "-c", program, path, json.dumps(options)]
    return min(tuple(map(float, run(command).stdout.split())) for _ in range(3))
