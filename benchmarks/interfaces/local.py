"""Formulas on this machine, from Python and from the command line."""

from benchmarks.interfaces.inputs import inputs
from benchmarks.interfaces.timing import DEADLINE_SECONDS, command, once, print_times, typical
from evopool import SymbolicRegressor

EXPORTS = ("sympy", "latex", "mathml", "numpy", "c", "excel")


def fits(table, **backend):
    """The same seed and evaluations mean the very same search, wherever it runs."""
    timed = SymbolicRegressor(seconds=DEADLINE_SECONDS, random_state=0, **backend)
    yield f"`fit`, given {DEADLINE_SECONDS} s", once(timed.fit, table.X, table.y)
    model = SymbolicRegressor(evaluations=table.evaluations, random_state=0, **backend)
    yield "`fit`", once(model.fit, table.X, table.y)
    return model


def warm_up(table, **backend):
    return SymbolicRegressor(evaluations=1000, random_state=0, **backend).fit(table.X, table.y)


def python(folder):
    def measure(table):
        model = yield from fits(table)
        yield "`predict`, all rows", typical(model.predict, table.X)
        yield "`predict`, one row", typical(model.predict, table.X[:1])
        yield "`plot()`", typical(model.plot)
        yield "`plot(X, y)`", typical(model.plot, table.X, table.y)
        yield "the slowest export", max(typical(getattr(model, f"to_{to}")) for to in EXPORTS)
        yield "`save`", typical(model.save, folder / "model.json")
        yield "`load`", typical(SymbolicRegressor.load, folder / "model.json")

    warmed = warm_up(inputs(folder)[0])
    warmed.plot(), warmed.to_sympy()
    print_times(measure, inputs(folder))


def fit_command(table, *options):
    return command("fit", table.csv, "--test-size", 0, *options)


def commands(folder):
    model, checkpoint = folder / "model.json", folder / "checkpoint"

    def measure(table):
        budget = ("--evaluations", table.evaluations)
        yield (
            f"`fit`, given {DEADLINE_SECONDS} s",
            fit_command(table, "--seconds", DEADLINE_SECONDS),
        )
        yield "`fit`", fit_command(table, *budget, "--out", model)
        yield "`fit --report`", fit_command(table, *budget, "--report", folder / "report.html")
        checkpoint.unlink(missing_ok=True)
        yield "`fit --checkpoint`", fit_command(table, *budget, "--checkpoint", checkpoint)
        yield "`predict`", command("predict", model, table.csv, "--out", folder / "predicted.csv")
        yield "`export --to c`", command("export", model, "--to", "c")
        yield "`export --to sympy`", command("export", model, "--to", "sympy")

    print_times(measure, inputs(folder))
