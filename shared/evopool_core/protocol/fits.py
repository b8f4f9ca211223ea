"""A search for formulas on the wire: the request, and the dataset in binary form."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import msgspec
import numpy as np
from msgspec import msgpack
from numpy.typing import NDArray
from pydantic import ConfigDict, Field

from evopool_core.errors import InputError
from evopool_core.formula.names import is_formula_name
from evopool_core.protocol.messages import HASH_PATTERN
from evopool_core.regression.data.classes import MAX_CLASSES
from evopool_core.regression.data.columns import MAX_TARGETS
from evopool_core.regression.data.dataset import Dataset, TableOptions
from evopool_core.regression.data.observations import Observations, Rows
from evopool_core.regression.data.summary import DataSummary
from evopool_core.regression.search.request import FitRequest
from evopool_core.tables.table import MAX_COLUMNS, MAX_ROWS

MAGIC = b"\x00evopool dataset\x00"
FORMAT_VERSION = 2  # version 1 has no groups, places or times
_FLOAT, _INTEGER = np.dtype("<f8"), np.dtype("<i4")


class RunRequest(FitRequest, TableOptions):
    """A dataset, how to read it, and what to search for."""

    model_config = ConfigDict(defer_build=False)  # FastAPI warns of a deferred body

    dataset: str = Field(pattern=HASH_PATTERN, description="The id that its upload gave.")
    name: str | None = Field(None, max_length=200, description="A label for lists of runs.")
    seconds_used: float = Field(
        0, ge=0, description="What the client has spent of `seconds`, on reading and uploading."
    )

    def search(self) -> FitRequest:
        return FitRequest(**self.model_dump(include=set(FitRequest.model_fields)))

    def table_options(self) -> TableOptions:
        given = set(TableOptions.model_fields) & self.model_fields_set
        return TableOptions(**self.model_dump(include=given))


class _Packed(msgspec.Struct, kw_only=True):
    """Each block of numbers holds the input columns one after another, the targets, any weights."""

    summary: bytes
    groups: bytes = b""  # of the training rows, and then of the test rows
    places: bytes = b""
    times: bytes = b""  # of the training rows, if they are in time order
    stands_for: int | None = None  # the number of training rows, if only some are here
    train: memoryview
    test: memoryview


def is_packed(content: bytes) -> bool:
    return content.startswith(MAGIC)


def pack_dataset(dataset: Dataset) -> bytes:
    both = dataset.observations.train, dataset.observations.test
    train, test = (memoryview(b"" if rows is None else _block(rows)) for rows in both)
    groups = _integers(rows.groups for rows in both if rows)
    places = _integers(rows.places for rows in both if rows)
    summary = dataset.summary.model_dump_json().encode()
    times = b"" if (own := dataset.observations.times) is None else own.astype(_FLOAT).tobytes()
    packed = _Packed(
        summary=summary,
        groups=groups,
        places=places,
        times=times,
        stands_for=dataset.observations.train.stands_for,
        train=train,
        test=test,
    )
    return MAGIC + bytes([FORMAT_VERSION]) + msgpack.encode(packed)


def unpack_dataset(content: bytes) -> Dataset:
    """Give the very numbers that were packed, or raise `InputError`."""
    if not content.startswith(tuple(MAGIC + bytes([n + 1]) for n in range(FORMAT_VERSION))):
        raise InputError(f"the dataset is not in version 1 to {FORMAT_VERSION} of the binary form")
    try:
        packed = msgpack.decode(memoryview(content)[len(MAGIC) + 1 :], type=_Packed)
        summary = DataSummary.model_validate_json(packed.summary)
        names = tuple(variable.name for variable in summary.inputs)
        if not 0 < len(set(names)) == len(names) or not all(map(is_formula_name, names)):
            raise ValueError("its inputs' names are not distinct identifiers")
        rows = summary.train_rows + summary.test_rows
        if len(names) > MAX_COLUMNS or rows > MAX_ROWS or summary.train_rows < 2:
            raise ValueError(f"it needs 2 to {MAX_ROWS:,} rows and at most {MAX_COLUMNS:,} columns")
        train, test = _rows(packed.train, summary.train_rows, summary), None
        groups, places = (_halves(part, summary) for part in (packed.groups, packed.places))
        if not (packed.stands_for is None or summary.train_rows <= packed.stands_for <= MAX_ROWS):
            raise ValueError("its rows cannot stand for as many as it says")
        train = replace(train, groups=groups[0], places=places[0], stands_for=packed.stands_for)
        if summary.test_rows:
            test = _rows(packed.test, summary.test_rows, summary)
            test = replace(test, groups=groups[1], places=places[1])
        times = np.frombuffer(packed.times, _FLOAT).astype(np.float64) if packed.times else None
        if times is not None and (len(times) != summary.train_rows or np.isnan(times).any()):
            raise ValueError("it does not hold a time for each training row")
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"the binary dataset cannot be used: {str(error)[:200]}") from None
    return Dataset(Observations(names, train, test, summary, times), summary)


def _block(rows: Rows) -> bytes:
    parts = (rows.inputs, rows.target, rows.further, rows.weights)
    return b"".join(np.asfortranarray(part, _FLOAT).T.data for part in parts if part is not None)


def _integers(parts: Iterable[NDArray[np.int32] | None]) -> bytes:
    return b"".join(np.asarray(part, _INTEGER).tobytes() for part in parts if part is not None)


def _halves(content: bytes, summary: DataSummary) -> Sequence[NDArray[np.int32] | None]:
    if not content:
        return None, None
    numbers = np.frombuffer(content, _INTEGER).astype(np.int32)
    if len(numbers) != summary.train_rows + summary.test_rows:
        raise ValueError("it does not hold a group or a place for each row")
    if numbers.min() < 0 or numbers.max() >= min(summary.rows, MAX_ROWS):
        raise ValueError("it holds a group or a place beyond its table's rows")
    return np.split(numbers, [summary.train_rows])


def _rows(block: memoryview, rows: int, summary: DataSummary) -> Rows:
    inputs, is_weighted = len(summary.inputs), summary.weights is not None
    targets, classes = len(summary.targets) or 1, len(summary.classes)
    if classes == 1 or classes > MAX_CLASSES or targets > (1 if classes else MAX_TARGETS):
        raise ValueError("it has a number of classes or targets that no run may have")
    if len(block) != _FLOAT.itemsize * rows * (inputs + targets + is_weighted):
        raise ValueError("it does not hold as many numbers as it says")
    columns = np.frombuffer(block, _FLOAT).astype(np.float64).reshape(-1, rows)
    if not np.isfinite(columns).all():
        raise ValueError("it holds NaN or infinity")
    if is_weighted and columns[-1].min() <= 0:
        raise ValueError("it holds a weight that is not above zero")
    if classes and not np.isin(columns[inputs], range(classes)).all():
        raise ValueError("it holds a class that it does not name")
    further = columns[inputs + 1 : inputs + targets].T if targets > 1 else None
    weights = columns[-1] if is_weighted else None
    return Rows(columns[:inputs].T, columns[inputs], weights, further=further)
