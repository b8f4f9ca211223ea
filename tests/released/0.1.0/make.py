"""Made the files beside it. Run it with evopool 0.1.0 installed, from that release's source folder:

    PYTHONPATH=. .venv/bin/python PATH/TO/make.py

It uses that release's internals to stop runs half-way, so it is not kept up to date.
`expected.json` has what the release itself read from each file.
"""

import csv
import dataclasses
import io
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

import numpy as np
from msgspec import msgpack

from benchmarks.cluster.rig import open_rig, wait_for
from evopool import Optimizer, SymbolicRegressor
from evopool.cli.main import main
from evopool_core import __version__
from evopool_core.formula.expression import Call, size, walk
from evopool_core.formula.functions import FUNCTIONS
from evopool_core.formula.parsing import parse_formula
from evopool_core.formula.printing import to_python
from evopool_core.pool.checkpoint import Checkpoint
from evopool_core.pool.journal import Journal
from evopool_core.pool.pool import Pool
from evopool_core.pool.tasks import StopFlag, Task
from evopool_core.regression.dataset import TableOptions, read_dataset
from evopool_core.regression.evolver import RegressionEvolver
from evopool_core.regression.model import Model
from evopool_core.regression.result import FrontEntry
from evopool_worker.offers import Offers

HERE = Path(__file__).parent.resolve()
BOUNDS = "a=-5:5,rate=0.001:10:log,count=0:9:int"
PYTHON_BOUNDS = {"a": (-5, 5), "rate": (0.001, 10, "log"), "count": (0, 9, "int")}


def evopool(*arguments):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), write_through=True)) as out:
        assert main(list(map(str, arguments))) == 0
    return out.buffer.getvalue().decode()


def write_table(name, header, rows):
    with Path(name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def growth_table():
    """A count, repeated ids, noise in proportion to the target, and rows repeated but for the count."""
    random = np.random.default_rng(0)
    dose, angle = np.exp(random.uniform(0, 4, 64)).round(2), random.uniform(0, 1.5, 64).round(2)
    mass = (2 * dose**1.5 * (1 + angle) * np.exp(random.normal(0, 0.1, 64))).round(2)
    rows = np.column_stack([101 + random.integers(8, size=64), dose, angle, mass])
    rows = random.permutation(np.vstack([rows, rows[:16]]))
    numbered = [[n + 1, int(row[0]), *row[1:]] for n, row in enumerate(rows.tolist())]
    write_table("growth.csv", ["time_s", "subject", "dose", "atan", "mass"], numbered)
    observations = read_dataset(Path("growth.csv").read_bytes(), TableOptions()).observations
    assert observations.names == ("subject", "dose", "atan")
    # Rows are numbered from 0, and a repeated one goes by its first place.
    return {
        name: [rows[:, -1].tolist().index(y) for y in getattr(observations, name).target]
        for name in ("train", "test")
    }


def models():
    random = np.random.default_rng(1)
    header = ["atan", "hypot", "T (°C)", "oil", "wear"]
    rows = [
        [a, h, t, oil, round(a * h + t / 50 + 3 * (oil == "A+") + random.normal(0, 0.05), 3)]
        for a, h, t, oil in zip(
            *random.uniform([0.2, 1, 20], [1.2, 3, 90], (60, 3)).round(2).T.tolist(),
            random.choice(["A+", "A-", "plain"], 60).tolist(),
            strict=True,
        )
    ]
    write_table("wear.csv", header, rows)
    write_table("wear-new.csv", header[:-1], [row[:-1] for row in rows[:8]])
    evopool("fit", "wear.csv", "--evaluations", 30_000, "--max-size", 20, "--out", "wear.json")

    # No search would choose a formula with every function, so one is put on the front.
    model = Model.from_json(Path("wear.json").read_bytes())
    _, _, t, *oils = model.names
    expression = parse_formula(
        f"-sin(atan) * cos(hypot) + tan(atan) / sqrt({t}) - exp(tanh(atan - hypot))"
        f" + log(abs(atan - {t})) + hypot**1.25 * square(atan) + 3 * {oils[0]} - 0.5 * {oils[-1]}",
        model.names,
    )
    assert {n.function for n in walk(expression) if isinstance(n, Call)} == set(FUNCTIONS)
    formula = to_python(expression, model.names)
    entry = FrontEntry(formula=formula, size=size(expression), train_rmse=0.01, test_rmse=0.02)
    result = model.result.model_copy(update={"front": (*model.result.front, entry)})
    model = dataclasses.replace(model, result=result, expressions=(*model.expressions, expression))
    Path("wear.json").write_bytes(model.to_json())

    def predictions(*options):
        return list(map(float, evopool("predict", "wear.json", "wear-new.csv", *options).split()[1:]))

    by_size = {each.size: predictions("--size", each.size) for each in result.front}
    return {"chosen": predictions(), "by_size": by_size}


def checkpoint(name, stop_after, *options):
    """Press Ctrl-C once this many evaluations are merged."""
    arguments = ["fit", "growth.csv", "--checkpoint", name, "--json", *map(str, options)]
    merge, pressed = Pool.merge, []

    def merge_and_press(pool, result):
        merge(pool, result)
        if pool.ledger.budget.spent >= stop_after and not pressed:
            pressed.append(signal.raise_signal(signal.SIGINT))

    with mock.patch.object(Pool, "merge", merge_and_press):
        evopool(*arguments)
    content = Path(name).read_bytes()
    assert any(part.startswith("task/") for part in Checkpoint.from_bytes(content).parts)
    so_far = json.loads(evopool(*arguments, "--evaluations", 1))
    Path(name).write_bytes(content)
    return {"arguments": arguments, "so_far": so_far}


def journal(name, *command):
    with tempfile.NamedTemporaryFile("r") as calls:
        environment = os.environ | {"CALLS_FILE": calls.name, "CRASH_AFTER": "45"}
        crashing = ["sh", "-c", 'CRASH_PID=$$ exec "$@"', "sh", sys.executable, *command]
        assert subprocess.run(crashing, env=environment).returncode == -signal.SIGKILL
        points = [list(map(float, line.split())) for line in calls]
    assert Journal.from_bytes(Path(name).read_bytes()).entries and len(points) == 45
    return {"calls": points}


def estimator(name, rows):
    table = np.loadtxt("growth.csv", delimiter=",", skiprows=1)[rows]
    inputs, target = table[:, 1:-1], table[:, -1]
    assert len(np.unique(target)) < len(target)
    model = SymbolicRegressor(evaluations=20_000, species=2, random_state=0, warm_start=True)
    Path(name).write_bytes(pickle.dumps(model.fit(inputs, target)))
    return {"rows": rows, "result": model.result_, "predictions": model.predict(inputs[:8]).tolist()}


def optimizer(method):
    from objective import cost

    search = Optimizer(PYTHON_BOUNDS, method=method, seed=0)
    while search.nfev < 100:
        search.tell(points := search.ask(), list(map(cost, points)))
    search.tell(points := search.ask()[:3], [np.nan, *map(cost, points[1:])])
    Path(f"optimizer-{method}.pickle").write_bytes(pickle.dumps(search))
    facts = {"nfev": search.nfev, "fun": search.fun, "x": search.x.tolist()}
    return facts | {"out": search.ask().tolist()}


def cluster():
    with open_rig() as rig, Offers(["objective:cost"], otherwise=RegressionEvolver) as offers:
        rig.start_all(workers=0)
        store = rig.store

        def do(lease):
            evolver = offers.evolver(store.prepared(lease.prepared))
            result = evolver.evolve(msgpack.decode(lease.task, type=Task), StopFlag())
            store.push(lease, result, take_next=False)

        def take(worker):
            return wait_for(lambda: store.lease(worker, offers.versions))

        def work_until(condition):
            while not condition():
                if lease := store.lease("worker", offers.versions):
                    do(lease)

        def finished(run):
            work_until(lambda: store.status(run).state == "finished")
            return run

        # The command line uploads a table as it has read it, and other clients the file itself.
        fit = ["fit", "growth.csv", "--evaluations", 20_000, "--species", 2, "--name", "done"]
        evopool(*fit, "--url", rig.url, "--detach")
        runs = {"finished formulas": finished(next(store.runs()).id)}
        minimum = {"objective": "objective:cost", "bounds": BOUNDS}
        runs["finished minimising"] = finished(store.start(minimum | {"evaluations": 40}).id)
        table = {"dataset": store.upload(Path("growth.csv").read_bytes()).id, "species": 4}
        runs["live formulas"] = fit = store.start(table | {"evaluations": 200_000}).id
        work_until(lambda: store.status(fit).evaluations >= 20_000)
        held = [take(f"formulas{number}") for number in range(4)]  # the next run gets the worker
        runs["live minimising"] = least = store.start(minimum | {"evaluations": 120}).id
        work_until(lambda: store.status(least).evaluations >= 40)
        held += [take(f"minimising{number}") for number in range(2)]
        # Each run is left with a task leased, a later one done but not merged, and some waiting.
        do(held[1])
        do(held[5])
        store.leave("formulas2")
        store.leave("formulas3")
        time.sleep(2)  # for the interim reports
        routes = {"formulas": ["result", "history", "species"], "minimising": ["result", "calls"]}
        answers = {
            name: {"status": store.request("GET", f"/v1/runs/{run}").json()}
            | {
                route: store.request("GET", f"/v1/runs/{run}/{route}").json()
                for route in routes[name.split()[1]]
            }
            for name, run in runs.items()
        }
        for run in (fit, least):
            for key in ("waiting", "holders", "results"):
                assert rig.redis.exists(f"evopool:run:{run}:{key}"), (run, key)
        rig.redis.save()
        shutil.copyfile(rig.folder / "dump.rdb", "cluster.rdb")
    return answers


def make():
    assert __version__ == "0.1.0"
    os.chdir(HERE)
    for old in [*HERE.glob("*.checkpoint"), *HERE.glob("*.journal")]:
        old.unlink()
    by_name = f"""-m evopool minimize objective:cost --bounds {BOUNDS} --evaluations 120
        --checkpoint command.journal"""
    in_python = f"""import evopool, objective
evopool.minimize(objective.cost, {PYTHON_BOUNDS}, evaluations=120, seed=0, checkpoint="python.journal")"""
    paper = ["--preset", "paper-neat-gp-ls", "--set", "population_size=40", "--species", 2]
    expected = {
        "split": growth_table(),
        "wear.json": models(),
        "default.checkpoint": checkpoint(
            "default.checkpoint", 40_000, "--evaluations", 150_000, "--species", 3
        ),
        "paper.checkpoint": checkpoint("paper.checkpoint", 20_000, "--evaluations", 100_000, *paper),
        "command.journal": journal("command.journal", *by_name.split()),
        "python.journal": journal("python.journal", "-c", in_python),
        "estimator-80-rows.pickle": estimator("estimator-80-rows.pickle", list(range(80))),
        "estimator-30-rows.pickle": estimator("estimator-30-rows.pickle", [*range(24), *range(6)]),
        **{f"optimizer-{m}.pickle": optimizer(m) for m in ("default", "code", "cbs-code")},
        "cluster.rdb": cluster(),
    }
    lines = (f"{json.dumps(name)}: {json.dumps(facts)}" for name, facts in expected.items())
    Path("expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    make()
