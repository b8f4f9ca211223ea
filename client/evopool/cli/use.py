"""`evopool predict` and `evopool export`: the uses of a model file."""

import re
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
from evopool_core.regression.data.summary import DataSummary
from evopool_core.regression.model import export as exports
from evopool_core.regression.model.file import Model
from evopool_core.regression.model.layout import MAX_MODEL_BYTES
from evopool_core.regression.model.outputs import (
    any_of,
    bounds_of,
    doubts_of,
    intervals_for,
    output_names,
    predict_file,
    probabilities,
)
from evopool_core.tables import ReadOptions

ROWS_AT_ONCE = 2**16


def predict(arguments: Namespace) -> None:
    model = _model(arguments)
    check_writable(arguments.out, PREDICTIONS, arguments.model, arguments.data)
    options = ReadOptions.checked(
        **{key: getattr(arguments, key) for key in ReadOptions.model_fields}
    )
    data, coverage = model.result.data, arguments.interval
    intervals = [] if coverage is None else intervals_for(model, coverage, arguments.size)
    predictions = predict_file(model, read_content(arguments.data), options, arguments.size)
    names, values = output_names(data), predictions.values
    if intervals:
        values = np.column_stack([values, *bounds_of(intervals, values, coverage)])
        targets = data.targets or [data.target]
        names += [f"{end} {target}" for end in ("low", "high") for target in targets]
    # As an identifier, no target's name can be a formula to a spreadsheet.
    pieces = _csv(",".join(formula_names(names)), values, data)
    if arguments.out:
        write_whole(arguments.out, pieces)
    else:
        sys.stdout.buffer.writelines(pieces)
        sys.stdout.buffer.flush()
    messages = [*predictions.notes, predictions.extrapolation, *predictions.gaps]
    for message in filter(None, [*messages, *doubts_of(intervals, coverage)]):
        say(message)


def export(arguments: Namespace) -> None:
    model = _model(arguments)
    print(exports.export(model, arguments.to, arguments.size))
    meanings = {}  # the indicators of one column share its cell
    for place in columns_used(any_of(model, arguments.size)):
        variable = model.result.data.inputs[place]
        if arguments.to == "excel":
            meanings[exports.cell_of(variable)] = repr(variable.column)
        elif arguments.to not in ("numpy", "c") and variable.name != variable.column:
            meanings[variable.name] = variable.meaning
    for name, meaning in meanings.items():
        say(f"{name} is {meaning}")
    if arguments.to not in ("numpy", "c") and (model.further or model.result.data.classes):
        say(exports.outputs_sentence(model.result.data))


def _model(arguments: Namespace) -> Model:
    model = Model.from_json(read_content(arguments.model)[: MAX_MODEL_BYTES + 1])
    model = model.for_target(arguments.target)
    if arguments.size in (None, model.result.size):
        for warning in model.result.warnings:
            say(f"Warning: {warning}")
    return model


def _csv(header: str, values: NDArray[np.float64], data: DataSummary) -> Iterator[bytes]:
    yield f"{header}\n".encode()
    labels = [_cell(name) for name in data.classes]
    for start in range(0, len(values), ROWS_AT_ONCE):
        # As JSON, floats are written in full several times faster than by `repr`.
        piece = values[start : start + ROWS_AT_ONCE]
        piece = probabilities(piece) if labels else piece
        listed = msgspec.json.encode(piece.tolist()).replace(b"null", b"NaN")
        if piece.ndim == 1:
            yield listed[1:-1].replace(b",", b"\n") + b"\n"
            continue
        lines = listed[2:-2].split(b"],[")
        if labels:
            likeliest = zip(piece.argmax(axis=1).tolist(), lines, strict=True)
            lines = [b"%s,%s" % (labels[k] * (b"NaN" not in line), line) for k, line in likeliest]
        yield b"\n".join(lines) + b"\n"


def _cell(label: str) -> bytes:
    """Quote a class, and keep a spreadsheet from running it."""
    if re.match(r"\s*[-+=@].", label, re.DOTALL) and not re.fullmatch(
        r"[-+]?[\d.]+(e[-+]?\d+)?", label
    ):
        label = "'" + label
    if re.search(r'[",;\s]', label):
        label = '"' + label.replace('"', '""') + '"'
    return label.encode()
