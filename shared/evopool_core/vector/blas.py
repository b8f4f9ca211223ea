"""Keeps linear algebra on one thread. More are slower here, and would change the rounding."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_lock = threading.RLock()  # the limit is the process's, so one run must not lift another's


@cache
def lapack() -> Any:
    """SciPy is slow to load, and the store, which only starts runs, has no use for it."""
    from scipy.linalg import lapack

    return lapack


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    lapack()  # SciPy brings a BLAS of its own, which the controller must see
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _lock, _libraries().limit(limits=1):
        yield
