"""Made-up tables in three shapes. No setting of evopool was chosen with them in view."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

# Rows, columns of numbers, and a budget of evaluations that takes about a second.
SHAPES = {"small": (400, 5, 500_000), "long": (1_000_000, 10, 300), "wide": (500, 1000, 400_000)}


@dataclass(frozen=True)
class Input:
    name: str
    X: pd.DataFrame
    y: pd.Series
    csv: Path
    evaluations: int


@cache
def inputs(folder):
    return [_made(folder, name, *shape) for name, shape in SHAPES.items()]


def _made(folder, name, rows, columns, evaluations):
    """A pipe's pressure drop, with 5% noise, a column of text, and columns that do not matter."""
    random = np.random.default_rng(rows)
    names = ["flow", "bore", "length", *(f"sensor{n}" for n in range(columns - 3))]
    X = pd.DataFrame(random.uniform(1, 4, (rows, columns)).round(4), columns=names)
    X = X.assign(lining=random.choice(["steel", "copper", "plastic"], rows))
    drop = X.length * X.flow**1.8 / X.bore**1.2 * (1 + 0.3 * (X.lining == "steel"))
    y = (drop * random.normal(1, 0.05, rows)).round(4).rename("drop")
    path, options = folder / f"{name}.csv", pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(X.assign(drop=y)), path, options)
    return Input(name, X, y, path, evaluations)
