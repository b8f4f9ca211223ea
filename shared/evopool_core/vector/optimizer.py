"""Ask and tell: hands out points, and takes their values."""

import math
import secrets
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Literal

from evopool_core.errors import InputError, option
from evopool_core.vector.archive import Observation
from evopool_core.vector.domain.box import Array
from evopool_core.vector.domain.constraints import Constraints, as_list
from evopool_core.vector.domain.parameter import Value
from evopool_core.vector.domain.space import Space
from evopool_core.vector.engine import Engine
from evopool_core.vector.paper.screening import Classifier, OneClassScreen
from evopool_core.vector.state import Plan
from evopool_core.vector.telling import Reply, observations, read_calls

METHODS = ("default", "code", "cbs-code")
USUAL_BATCH, MOST_BATCH = 8, 1024


class Optimizer:
    """Minimises a function that the caller evaluates. It pickles between calls.

    `bounds` has a `(low, high)` for each parameter, in a list or by name in a dict. A third
    entry, "log" or "int", makes the parameter log-scaled or an integer. An entry may also be
    `{"low": 0, "high": 10, "step": 0.5}` or `{"choice": ["a", "b"]}`. `x0` is evaluated first.
    `batch` is how many points the default method asks for at a time, 8 unless given.
    `residuals`, `constraints` and `maximize` are as in `minimize`. No point is asked for twice
    unless `noisy` is True, or "check" for one repeat that finds out, or replicates have differed.
    `classifier` replaces the one-class SVM of the method "cbs-code".
    """

    __module__ = "evopool"  # so that a pickle names it as users do, wherever its source moves

    def __init__(
        self,
        bounds: Any,
        *,
        method: str = "default",
        seed: int | None = None,
        x0: Any = None,
        batch: int | None = None,
        residuals: bool = False,
        constraints: Any = (),
        noisy: bool | Literal["check"] | None = None,
        maximize: bool = False,
        classifier: Classifier | None = None,
    ) -> None:
        if method not in METHODS:
            raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
        if classifier is not None and method != "cbs-code":
            raise InputError("only the method 'cbs-code' takes a classifier")
        if seed is not None and (not isinstance(seed, Integral) or seed < 0):
            raise InputError(f"seed must be a whole number from 0, not {seed!r}")
        if noisy not in (None, True, False, "check"):
            raise InputError(f"noisy must be True, False, 'check' or None, not {noisy!r}")
        constraints = as_list(constraints)
        own = {"batch": batch, "residuals": residuals, "constraints": constraints, "noisy": noisy}
        check_options(method, maximize=maximize, **own)
        self.space = Space.of(bounds, x0)
        self.seed = secrets.randbits(31) if seed is None else int(seed)
        self.constraints = Constraints(constraints, self.space)
        self._options = own | {"method": method, "maximize": maximize, "classifier": classifier}
        self._sign = -1 if maximize else 1
        self._plan = Plan(
            space=self.space,
            constraints=self.constraints,
            is_default=method == "default",
            seed=self.seed,
            x0=None if x0 is None else self.space.checked_start(x0),
            batch=int(batch or USUAL_BATCH),
            screen=OneClassScreen(classifier) if method == "cbs-code" else None,
            has_residuals=bool(residuals),
            noisy=noisy,
        )
        self.engine = Engine(self._plan)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the arguments and the versioned parts, which later releases can still read."""
        bounds = [parameter.as_dict() for parameter in self.space.parameters]
        x0 = None if self._plan.x0 is None else self._plan.x0.tolist()
        arguments = self._options | {"bounds": bounds, "seed": self.seed, "x0": x0}
        return {"arguments": arguments, "parts": self.parts(changed_only=False)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Optimizer.__init__(self, **state["arguments"])
        self.restore(state["parts"])

    def ask(self, n: int | None = None) -> Array:
        """Give `n` further points, one a row, or else all that await a value.

        There are fewer only if the space has no more.
        """
        if n is None:
            return self.engine.waiting()
        if not isinstance(n, Integral) or not 0 <= n <= 100 * MOST_BATCH:
            raise InputError(f"ask takes a count from 0 to {100 * MOST_BATCH:,}, not {n!r}")
        return self.engine.further(int(n))

    def tell(self, points: Any, values: Any) -> None:
        """Take values for any points within the bounds. NaN and infinities rank last.

        A point settles the nearest one that is out, if any. A value is what an objective of
        `minimize` would return. If anything is wrong, nothing is taken.
        """
        rows, replies = read_calls(
            points,
            values,
            self.space,
            self.constraints.outputs,
            has_residuals=self._plan.has_residuals,
        )
        self.take(rows, replies)

    def take(self, points: Array, replies: Sequence[Reply]) -> None:
        """Tell calls that have been checked."""
        counts = {len(reply.residuals) for reply in replies if reply.residuals is not None}
        if len(counts := counts | {self.engine.residual_count} - {0}) > 1:
            raise InputError(f"some calls have {min(counts)} residuals, and some {max(counts)}")
        if len(points):
            self.engine.take(self.observe(points, replies))

    def observe(self, points: Array, replies: Sequence[Reply]) -> list[Observation]:
        return observations(points, replies, self.constraints, self._sign)

    @property
    def x(self) -> Array | None:
        """The best point so far. With noise, it is the one that a model of the values prefers."""
        found = self.engine.found()
        return None if found is None else found.point.copy()

    @property
    def parameters(self) -> dict[str, Value]:
        """`x` by name, with the value of each choice."""
        return {} if self.x is None else self.space.by_name(self.x)

    @property
    def fun(self) -> float:
        """The value at `x`, which is infinite until one is finite. With noise, an estimate."""
        found = self.engine.found()
        return self._sign * (math.inf if found is None else found.value)

    @property
    def fun_error(self) -> float | None:
        """The standard error of `fun`, if there is noise."""
        found = self.engine.found()
        return None if found is None else found.error

    @property
    def feasible(self) -> bool:
        """Whether `x` meets the constraints. If no call did, it is the one that came nearest."""
        found = self.engine.found()
        return found is not None and found.is_feasible

    @property
    def standard_errors(self) -> dict[str, float] | None:
        """With residuals: of each parameter that is free, and no choice."""
        found = self.engine.found()
        return None if found is None else found.uncertainty(self.space)[0]

    @property
    def nfev(self) -> int:
        return self.engine.evaluations

    @property
    def failed(self) -> int:
        """How many values were not finite."""
        return self.engine.failed

    @property
    def generations(self) -> int:
        return self.engine.generations

    @property
    def exhausted(self) -> bool:
        """Whether every point has been evaluated, as can happen if all parameters are integers."""
        return self.engine.is_exhausted

    def parts(self, *, changed_only: bool) -> dict[str, bytes]:
        """Serialise the state in named parts: all, or those changed since the last such call."""
        return self.engine.parts(changed_only=changed_only)

    def restore(self, parts: Mapping[str, bytes]) -> None:
        """Take the state that `parts` gave, on an optimiser made with the same arguments."""
        self.engine.restore(parts)


def check_options(method: str, *, batch: Any, maximize: bool, **own: Any) -> None:
    """Refuse what does not go together. `own` are options that only the default method has."""
    for name, given in {"batch": batch is not None, **own}.items():
        if given and method != "default":
            raise InputError(f"only the default method takes {option(name)}, and not {method}")
    if batch is not None and not (isinstance(batch, Integral) and 1 <= int(batch) <= MOST_BATCH):
        raise InputError(f"{option('batch')} must be from 1 to {MOST_BATCH}, not {batch!r}")
    if maximize and own.get("residuals"):
        raise InputError(
            f"{option('residuals')} are minimised, which excludes {option('maximize')}"
        )
