"""Keeps linear algebra on one thread. More are slower here, and would change the rounding."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import scipy.linalg  # noqa: F401  (it brings a BLAS of its own, which the controller must see)
from threadpoolctl import ThreadpoolController

_libraries = ThreadpoolController().select(user_api="blas")
_lock = threading.RLock()  # the limit is the process's, so one run must not lift another's


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _lock, _libraries.limit(limits=1):
        yield
