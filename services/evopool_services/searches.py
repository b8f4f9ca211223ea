"""The steps that depend on the kind of a run."""

from collections.abc import Callable

from evopool_core.minimising.calls import read_outcome
from evopool_core.pool.tasks import Result, Task
from evopool_services import formulas, minima
from evopool_services.spec import Spec
from evopool_services.storage.offers import Need


def reopen(stored_spec: bytes, fetch: Callable[[str], bytes]) -> formulas.Search | minima.Search:
    spec = Spec.model_validate_json(stored_spec)
    if spec.kind == "minimising":
        return minima.Search.reopen(spec, fetch)
    return formulas.reopen(stored_spec, fetch)


def check_result(need: Need, task: Task, result: Result) -> None:
    """Raise `InvalidResultError` for a result that could not be merged."""
    if need.objective:
        read_outcome(result)
    else:
        formulas.check_result(task, result)
