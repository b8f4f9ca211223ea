"""`evopool predict` and `evopool export`: the uses of a model file."""

import sys
from argparse import Namespace
from collections.abc import Iterator

import msgspec
import numpy as np
from numpy.typing import NDArray

from evopool.cli.files import read_content
from evopool.outputs import PREDICTIONS, check_writable
from evopool.progress import say
from evopool_core.files import write_whole
from evopool_core.formula.expression import columns_used
from evopool_core.formula.names import formula_names
from evopool_core.regression.model import export as exports
from evopool_core.regression.model.file import Model
from evopool_core.regression.model.layout import MAX_MODEL_BYTES
from evopool_core.regression.model.prediction import predict_file
from evopool_core.tables import ReadOptions

ROWS_AT_ONCE = 2**16


def predict(arguments: Namespace) -> None:
    model = _model(arguments)
    check_writable(arguments.out, PREDICTIONS, arguments.model, arguments.data)
    options = ReadOptions.checked(
        **{key: getattr(arguments, key) for key in ReadOptions.model_fields}
    )
    predictions = predict_file(model, read_content(arguments.data), options, arguments.size)
    # As an identifier, no target's name can be a formula to a spreadsheet.
    (header,) = formula_names([f"predicted {model.result.data.target}"])
    pieces = _csv(header, predictions.values)
    if arguments.out:
        write_whole(arguments.out, pieces)
    else:
        sys.stdout.buffer.writelines(pieces)
        sys.stdout.buffer.flush()
    for message in filter(None, [*predictions.notes, predictions.extrapolation, *predictions.gaps]):
        say(message)


def export(arguments: Namespace) -> None:
    model = _model(arguments)
    print(exports.export(model, arguments.to, arguments.size))
    for place in columns_used(model.pick(arguments.size)[1]):
        variable = model.result.data.inputs[place]
        if arguments.to == "excel":
            say(f"{exports.cell_of(variable)} is {variable.column!r}")
        elif arguments.to not in ("numpy", "c") and variable.name != variable.column:
            say(f"{variable.name} is {variable.meaning}")


def _model(arguments: Namespace) -> Model:
    model = Model.from_json(read_content(arguments.model)[: MAX_MODEL_BYTES + 1])
    if arguments.size in (None, model.result.size):
        for warning in model.result.warnings:
            say(f"Warning: {warning}")
    return model


def _csv(header: str, values: NDArray[np.float64]) -> Iterator[bytes]:
    yield f"{header}\n".encode()
    for start in range(0, len(values), ROWS_AT_ONCE):
        # As JSON, floats are written in full several times faster than by `repr`.
        listed = msgspec.json.encode(values[start : start + ROWS_AT_ONCE].tolist())
        yield listed[1:-1].replace(b",", b"\n").replace(b"null", b"NaN") + b"\n"
