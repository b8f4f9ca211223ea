"""Fits a data frame through the command line, as a user would fit its CSV file."""

import hashlib
import io
import warnings
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import evopool
import evopool_core
from benchmarks.cache import cached
from benchmarks.own import source_digest, warm_up
from benchmarks.scoring import is_periodic
from evopool import SymbolicRegressor
from evopool.cli.main import main


@cache
def version():
    return source_digest(*evopool.__path__, *evopool_core.__path__)


class Fit:
    """What the command printed, and the model that it saved."""

    def __init__(self, printed, model_file):
        with TemporaryDirectory() as folder:
            (path := Path(folder, "model.json")).write_text(model_file)
            self._model = SymbolicRegressor.load(path)
        self.printed, self.result = printed, self._model.result_
        self.formula, self.size, self.data = (self.result[k] for k in ("formula", "size", "data"))
        self.is_periodic = is_periodic(self.formula)
        self.outliers = set(self.result.get("outliers", ()))

    def predict(self, frame):
        with warnings.catch_warnings(action="ignore"):  # cases ask beyond the rows on purpose
            return self._model.predict(frame[self._model.feature_names_in_])


class Fitter:
    def __init__(self, seed, seconds):
        self.seed, self.formula = seed, ""
        self._options = f"--seed={seed}", f"--seconds={seconds}", "--jobs=1"

    def __call__(self, frame, *options):
        """The target is the last column."""
        table, options = frame.to_csv(index=False), (*self._options, *options)
        asked = hashlib.sha256(repr((table, options)).encode()).hexdigest()[:16]
        fit = Fit(*cached(f"choosing-{version()}-{asked}", lambda: _run(table, options)))
        self.formula = fit.formula
        return fit


def _run(table, options):
    warm_up()
    with TemporaryDirectory() as folder, io.StringIO() as printed:
        source, model = Path(folder, "table.csv"), Path(folder, "model.json")
        source.write_text(table)
        with redirect_stdout(printed), redirect_stderr(printed):
            code = main(["fit", str(source), f"--out={model}", *options])
        if code:
            raise ValueError(printed.getvalue().strip())
        return " ".join(printed.getvalue().split()), model.read_text()
