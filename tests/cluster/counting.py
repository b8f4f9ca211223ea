"""A problem small enough to check by eye: each species is a list of numbers that tasks stir."""

import hashlib
import json
import random

from msgspec import msgpack

from evopool_core.errors import InvalidResultError
from evopool_core.kinds.kind import Report
from evopool_core.pool.pool import Pool
from evopool_core.pool.problem import Progress
from evopool_core.pool.tasks import Result, Task

SPECIES, INDIVIDUALS, ALLOWANCE = 4, 3, 10


class Counting:
    """An individual is (its own name, a digest of every result merged into it, in order)."""

    data, ending = b"counting", None

    def __init__(self):
        self.species = [[[f"{s}.{i}", ""] for i in range(INDIVIDUALS)] for s in range(SPECIES)]
        self.out, self.trail = set(), ""

    def plan(self, number, available):
        idle = sorted(set(range(SPECIES)) - self.out)
        if not idle:
            return None
        self.out.add(idle[0])
        payload = msgpack.encode([self.trail, self.species[idle[0]]])
        return Task(number, idle[0], min(ALLOWANCE, available), payload)

    def merge(self, task, result):
        if result.payload == b"nonsense":
            raise InvalidResultError("it is nonsense")
        self.species[task.slot] = msgpack.decode(result.payload)
        self.trail = _digest(self.trail, result.payload)
        self.out.remove(task.slot)

    def abandon(self, task):
        self.out.remove(task.slot)

    def progress(self, evaluations):
        return Progress(evaluations, 0.0)

    def report_seconds(self):
        return 0.0

    def parts(self, *, changed_only):
        return {"counting": msgpack.encode([self.species, sorted(self.out), self.trail])}

    def restore(self, parts):
        self.species, out, self.trail = msgpack.decode(parts["counting"])
        self.out = set(out)


class CountingSearch:
    def __init__(self, evaluations, seconds=None):
        self.pool = Pool(Counting(), evaluations, seconds)

    def report(self):
        text = json.dumps([self.pool.ledger.budget.spent, self.pool.problem.trail]).encode()
        return Report(text, text, text)


def evolve(task):
    trail, individuals = msgpack.decode(task.payload)
    stirred = [[name, _digest(digest + trail, task.number)] for name, digest in individuals]
    spent = random.Random(task.number).randint(1, task.allowance)
    return Result(task.number, spent, msgpack.encode(stirred))


def undisturbed(evaluations):
    search = CountingSearch(evaluations)
    pool = search.pool
    pool.plan()
    while pool.tasks:
        pool.merge(evolve(pool.tasks[pool.ledger.merged]))
        pool.plan()
    return search.report().result


def _digest(before, more):
    return hashlib.sha256(repr((before, more)).encode()).hexdigest()[:8]
