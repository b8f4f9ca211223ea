"""A short version of benchmarks/cluster/faults.py."""

import random

from evopool_core.regression.search.request import FitRequest
from tests.rigs.cluster import fit_locally, outcome
from tests.rigs.saboteur import FAULTS, open_saboteur


def test_a_battered_run_ends_as_the_undisturbed_one():
    request, chance = FitRequest(evaluations=300_000), random.Random(0)
    expected = outcome(fit_locally(request).result)
    to_do = [fault for fault in FAULTS if fault != "terminate all"]
    with open_saboteur(pauses=[0.5]) as saboteur:
        for _ in range(len(to_do)):
            model, done = saboteur.battered_fit(request, to_do, chance)
            assert outcome(model.result) == expected
            if not (to_do := [fault for fault in to_do if fault not in done]):
                break
    assert not to_do
