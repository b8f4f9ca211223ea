"""Batter a cluster of real processes, and compare each run with the same run done locally.

    python -m benchmarks.cluster.faults --faults 200 --minutes 4

Each run is noted in a journal, and the next call goes on from there.
"""

import argparse
import json
import random
import signal
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from benchmarks.cluster.proxy import MISHAPS, open_proxy
from benchmarks.cluster.rig import example_dataset, fit_locally, open_rig, outcome, wait_for
from evopool.remote import Cluster
from evopool_core.regression.request import FitRequest

ROLES = ("worker", "store", "coordinator", "redis")
FAULTS = (
    *(f"{action} {role}" for action in ("kill", "pause") for role in ROLES),
    *MISHAPS,
    "kill all",
    "terminate all",
)
PAUSES = (0.5, 2.0, 8.0)  # the longest outlasts a lease, a claim and a call to Redis
WORKERS = 2


class Saboteur:
    def __init__(self, rig, proxy, pauses=PAUSES):
        self.rig, self.proxy, self.pauses = rig, proxy, pauses

    def battered_fit(self, request, faults, chance):
        """Do as many of the faults as the run lasts for. Give its model, and the faults done."""
        cluster, done = Cluster(self.proxy.url, say=lambda text: None), []
        with cluster.store, ThreadPoolExecutor(1) as client:
            runs_before = self.rig.metric("runs_started_total")
            self.proxy.armed.append(("drop reply", "/runs"))
            run = cluster.start(example_dataset(), request).id
            assert self.rig.metric("runs_started_total") == runs_before + 1
            cluster.store.patience_seconds = 60
            following = client.submit(cluster.follow, run)
            for fault in faults:
                if not self._moves_on(run):
                    break
                time.sleep(chance.uniform(0, 0.1))
                if self._inflict(fault, chance, following):
                    done.append(fault)
            status = following.result(300)
            assert status.state == "finished", status
            return cluster.model(run), done

    def _moves_on(self, run):
        """Wait for a merge, so that each fault meets a cluster at work."""
        before = self.rig.store.status(run).tasks

        def moved():
            status = self.rig.store.status(run)
            return status if status.tasks > before or status.state != "running" else None

        return wait_for(moved).stop_reason is None

    def _inflict(self, fault, chance, following):
        if fault in MISHAPS:
            self.proxy.armed.append((fault, chance.choice(["/result", "/result", ""])))
            wait_for(lambda: not self.proxy.armed or following.done())
            happened = not self.proxy.armed
            self.proxy.armed.clear()
            return happened
        if following.done():
            return False
        action, role = fault.split()
        names = [name for name in self.rig.children if role == "all" or name.startswith(role)]
        victims = names if role == "all" else [chance.choice(names)]
        first = {"kill": signal.SIGKILL, "pause": signal.SIGSTOP, "terminate": signal.SIGTERM}
        for name in victims:
            self.rig.send(name, first[action])
        if action == "pause":
            time.sleep(chance.choice(self.pauses))
            self.rig.send(victims[0], signal.SIGCONT)
        else:
            for name in victims:
                self.rig.children[name].process.wait(20)
            self.rig.revive()
        return True


@contextmanager
def open_saboteur(**options):
    with open_rig() as rig, open_proxy(rig.port) as proxy:
        rig.start_all(WORKERS, proxy.url)
        yield Saboteur(rig, proxy, **options)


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
