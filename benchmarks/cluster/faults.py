"""Batter a cluster of real processes, and compare each run with the same run done locally.

    python -m benchmarks.cluster.faults --faults 200 --minutes 4

Each run is noted in a journal, and the next call goes on from there.
"""

import argparse
import json
import random
import sys
import time
from collections import Counter
from pathlib import Path

from evopool_core.regression.search.request import FitRequest
from tests.rigs.cluster import fit_locally, outcome
from tests.rigs.saboteur import FAULTS, open_saboteur


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--faults", type=int, default=200, help="stop at this many in the journal")
    parser.add_argument("--minutes", type=float, default=60, help="start no run after this long")
    parser.add_argument("--evaluations", type=int, default=600_000, help="of each run")
    parser.add_argument("--journal", type=Path, default=Path("faults.jsonl"))
    arguments = parser.parse_args()
    arguments.journal.touch()
    runs = [json.loads(line) for line in arguments.journal.read_text().splitlines()]
    deadline = time.monotonic() + 60 * arguments.minutes
    with open_saboteur() as saboteur:
        while sum(len(run["faults"]) for run in runs) < arguments.faults:
            if time.monotonic() > deadline:
                break
            runs.append(_one_run(saboteur, len(runs), arguments.evaluations))
            with arguments.journal.open("a") as journal:
                print(json.dumps(runs[-1]), file=journal)
    faults = Counter(fault for run in runs for fault in run["faults"])
    same = sum(run["same"] for run in runs)
    print(f"{faults.total()} faults over {len(runs)} runs; {same} ended as the undisturbed run did")
    for fault in FAULTS:
        print(f"{faults[fault]:5} {fault}")
    return same != len(runs)


def _one_run(saboteur, seed, evaluations):
    chance, request = random.Random(seed), FitRequest(evaluations=evaluations, seed=seed)
    faults = chance.sample(FAULTS, len(FAULTS))
    try:
        model, done = saboteur.battered_fit(request, faults, chance)
    except (AssertionError, OSError) as error:  # a run that hangs or fails is noted too
        logs = {name: saboteur.rig.log(name)[-3000:] for name in saboteur.rig.children}
        return {"seed": seed, "faults": [], "same": False, "error": repr(error), "logs": logs}
    same = outcome(model.result) == outcome(fit_locally(request).result)
    return {"seed": seed, "faults": done, "same": same, "formula": model.result.formula}


if __name__ == "__main__":
    sys.exit(main())
