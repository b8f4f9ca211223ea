"""Every kind of run."""

from evopool_core.kinds import formulas, minimising
from evopool_core.kinds.kind import Fetch, Search, Spec

KINDS = {
    kind.name: kind
    for kind in (
        minimising.KIND,
        formulas.KIND,  # last, since it takes the requests that no other kind's field marks
    )
}


def reopen(stored_spec: bytes, fetch: Fetch) -> Search:
    return KINDS[Spec.model_validate_json(stored_spec).kind].reopen(stored_spec, fetch)
