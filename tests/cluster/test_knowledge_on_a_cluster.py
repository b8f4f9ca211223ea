"""A cluster gives the local result for each way to say what is known."""

import pytest

from evopool.search import LocalSearch
from evopool_core.protocol.client import RefusedError
from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.regression.search.request import FitRequest
from tests.rigs.cluster import EXAMPLE, outcome

WORKERS = 2
FEATURES = {
    "constants": {"form": "a[age]*(cement/water)**b"},
    "holes": {"form": "f(cement/water)*log(age) + g(fly_ash) - g(superplasticizer) + c"},
    "quantile": {"loss": "quantile:0.9"},
    "functions": {"functions": "+,*,min,erf", "define": ["bump(x)=exp(-x**2)"]},
    "together": {
        "define": ["soft(x)=sqrt(1 + x**2)"],
        "form": "f(cement, water)*log(soft(age)) + c",
        "loss": "soft(y - p)",
        "increasing": ["age", "cement"],
    },
}


@pytest.mark.parametrize("feature", FEATURES)
def test_a_cluster_gives_the_local_result(rig, feature):
    search = FEATURES[feature] | {"evaluations": 4000}
    dataset = read_dataset(EXAMPLE.read_bytes(), TableOptions(form=search.get("form")))
    locally = LocalSearch(dataset, FitRequest(**search), 1, 0.0).run(print).result
    as_file = rig.store.start({"dataset": rig.store.upload(EXAMPLE.read_bytes()).id} | search).id
    assert outcome(rig.finish(as_file)) == outcome(locally)
    if feature == "holes":
        packed = rig.cluster.start(dataset, FitRequest(**search)).id
        assert outcome(rig.finish(packed)) == outcome(locally)
        species = rig.store.request("GET", f"/v1/runs/{packed}/species/0").json()
        assert all("*log(age) + " in one["formula"] for one in species["individuals"])


def test_the_store_points_at_a_mistake(rig):
    upload = rig.store.upload(EXAMPLE.read_bytes())
    with pytest.raises(RefusedError, match="did you mean cement"):
        rig.store.start({"dataset": upload.id, "form": "a*cemnt"})
