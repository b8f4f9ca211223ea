"""Units over HTTP, on a cluster with two workers."""

import numpy as np
import pandas as pd
import pytest

from evopool.search import LocalSearch
from evopool_core.protocol.client import RefusedError
from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.regression.search.request import FitRequest
from tests.rigs.cluster import outcome

WORKERS = 2
V, H, M, NOISE = np.random.default_rng(0).uniform(1, 9, (4, 80))
ENERGY = (M * V**2 / 2 + 9.81 * M * H / 100) * (0.99 + NOISE / 500)
TABLE = pd.DataFrame({"v": V, "h": H, "m": M, "E": ENERGY})
CONTENT = TABLE.to_csv(index=False).encode()
UNITS = {
    "units": {"v": "m/s", "h": "cm", "m": "kg"},
    "target_unit": "J",
    "known_constants": {"g": "9.81 m/s**2"},
    "evaluations": 6000,
}


@pytest.mark.parametrize(
    "changes",
    [{}, {"form": "m*f(v, h)"}, {"known_constants": {}}],
    ids=["groups", "a form", "nothing to search"],
)
def test_a_run_with_units_ends_as_it_does_locally(rig, changes):
    request, dataset = UNITS | changes, read_dataset(CONTENT, TableOptions())
    run = rig.store.start({"dataset": rig.store.upload(CONTENT).id} | request).id
    locally = LocalSearch(dataset, FitRequest(**request), 1, 0.0).run(print).result
    result = rig.finish(run)
    assert outcome(result) == outcome(locally)
    assert (result.named_formula, result.units["E"]) == (locally.named_formula, "J")
    best = rig.store.request("GET", f"/v1/runs/{run}/species").json()[0]["best"]
    if result.evaluations:
        np.testing.assert_allclose(TABLE.eval(best["formula"]), ENERGY, rtol=0.5)


def test_a_missing_dimension_is_refused(rig):
    request = {"dataset": rig.store.upload(CONTENT).id} | UNITS | {"target_unit": "V"}
    with pytest.raises(RefusedError, match="current is missing"):
        rig.store.start(request)
