"""What the store costs two workers, against two local threads that do the same run.

    python -m benchmarks.cluster.overhead

Both get the same species and seed, so they do the same tasks for as long as both last.
"""

import argparse

from evopool_core.regression.search.request import FitRequest
from tests.rigs.cluster import SERVICES, fit_locally, open_rig


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=60)
    request = FitRequest(seconds=parser.parse_args().seconds)
    here = fit_locally(request, jobs=2).result
    with open_rig() as rig:
        rig.start_all(workers=2)
        before = {name: rig.cpu_seconds(name) for name in SERVICES}
        status = rig.cluster.follow(rig.submit(**request.model_dump()))
        for name in SERVICES:
            print(f"{name:12} {rig.cpu_seconds(name) - before[name]:.1f} s of CPU")
    assert status.species == here.settings["species"]
    local, remote = (run.evaluations / request.seconds for run in (here, status))
    print(f"two threads: {local:,.0f} evaluations a second")
    print(f"two workers: {remote:,.0f}, in {status.tasks:,} tasks: {remote / local:.1%}")


if __name__ == "__main__":
    main()
