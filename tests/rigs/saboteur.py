"""Kills and pauses the processes of a cluster, and loses its requests, while a run goes on."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from evopool.remote import Cluster
from tests.rigs.cluster import example_dataset, open_rig, wait_for
from tests.rigs.proxy import MISHAPS, open_proxy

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
