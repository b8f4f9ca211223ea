"""The Compose files on a Docker engine: `make test-compose`, which `make test` leaves out.

The tests are the steps of one cluster's life, so they run in order. $COMPOSE and $DOCKER name the
commands. The project, image and port are the test's own, and the store is reached through `exec`.
"""

import json
import os
import re
import shlex
import subprocess
import time
from pathlib import Path

import pytest

from tests.rigs.cluster import free_port

ROOT = Path(__file__).parents[2]
COMPOSE = shlex.split(os.environ.get("COMPOSE") or "docker compose")
DOCKER = shlex.split(os.environ.get("DOCKER") or "docker")
NAME, PORT = "evopool-test", free_port()
OBJECTIVE = "calibrate:misfit"
# It sends its arguments to the store from inside its container, and prints the answer.
CALL = """
import http.client, sys
method, path, body, *headers = sys.argv[1:]
store = http.client.HTTPConnection("127.0.0.1", 8000)
store.request(method, path, body or None, dict(zip(headers[::2], headers[1::2])))
print(store.getresponse().read().decode())
"""


def run(*command, given=b""):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("EVOPOOL_")}
    words = list(map(str, command))
    done = subprocess.run(words, cwd=ROOT, env=environment, input=given, capture_output=True)
    if done.returncode:
        output = (done.stdout + done.stderr)[-4000:].decode(errors="replace")
        pytest.fail(f"{shlex.join(words)}\n{output}", pytrace=False)
    return done.stdout


def docker(*words):
    return run(*DOCKER, *words).decode().strip()


def wait_for(condition, seconds=120):
    """Each look starts a process, so it looks seldom."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{condition.__qualname__} did not come true"
        time.sleep(0.5)
    return value


class Project:
    def __init__(self, name, file, folder, **settings):
        env_file = folder / ".env"
        settings["IMAGE"] = NAME
        env_file.write_text("".join(f'EVOPOOL_{k}="{v}"\n' for k, v in settings.items()))
        self.command = [*COMPOSE, "-p", name, "-f", file, "--env-file", env_file]

    def __call__(self, *words):
        return run(*self.command, *words).decode()

    def containers(self, *services):
        return sorted(self("ps", "--quiet", *services).split())


class Cluster(Project):
    def in_store(self, *words, given=b""):
        return run(*self.command, "exec", "-T", "store", *words, given=given)

    def start(self):
        """Start all but the job, so that no further run appears."""
        self("up", "--detach", "--wait", "coordinator", "worker")
        self.token = self.in_store("evopool-store", "token").decode().strip()

    def api(self, path, method="GET", body=None, headers=None):
        headers = headers or ("Authorization", f"Bearer {self.token}")
        text = "" if body is None else json.dumps(body)
        return json.loads(self.in_store("python", "-c", CALL, method, f"/v1{path}", text, *headers))

    def start_endless_run(self):
        dataset = self.api("/runs")[-1]["dataset"]
        fields = {"dataset": dataset, "seconds": 3600, "settings": {"task_seconds": 0.2}}
        return f"/runs/{self.api('/runs', 'POST', fields)['id']}"

    def wait_for_progress(self, path):
        before = self.api(path)["tasks"]
        wait_for(lambda: self.api(path)["tasks"] > before + 8)

    def tasks_done_by(self, container):
        """A worker's name starts with its host's, which is the start of its container's id."""
        return sum(w["tasks"] for w in self.api("/workers") if w["name"].startswith(container[:12]))

    def results(self):
        return {run["id"]: self.api(f"/runs/{run['id']}/result") for run in self.api("/runs")}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(
        *(NAME, "docker-compose.yml", tmp_path_factory.mktemp("cluster")),
        BIND="0.0.0.0",
        PORT=PORT,
        WORKERS=1,
        OBJECTIVES=OBJECTIVE,
        FIT_OPTIONS="--evaluations 20000",
    )
    cluster("down", "--volumes")
    yield cluster
    print(cluster("logs", "--tail", "40"))  # pytest shows it after a failure
    cluster("down", "--volumes")


@pytest.fixture
def endless(cluster):
    path = cluster.start_endless_run()
    yield path
    assert cluster.api(f"{path}/cancel", "POST")["error"] is None
    wait_for(lambda: cluster.api(path)["state"] == "cancelled")


def test_up_builds_one_image_and_fits_the_example(cluster):
    cluster("up", "--build", "--detach")
    assert docker("wait", cluster("ps", "--all", "--quiet", "fit").strip()) == "0"
    assert "compressive_strength = " in cluster("logs", "fit")
    programs = cluster("ps", "--all", "--quiet", "store", "coordinator", "worker", "fit").split()
    images = docker("inspect", "--format", "{{.Image}}", *programs).split()
    assert (len(images), len(set(images))) == (4, 1)


def test_the_log_is_quiet_and_signs_in_once_without_holding_the_token(cluster):
    cluster.start()
    log = cluster("logs", "store", "coordinator", "worker", "fit")
    assert cluster.token not in log
    assert not re.search("INFO|WARNING|ERROR|Traceback", log)
    for text in (log, cluster.in_store("evopool-store", "link").decode()):
        code = ("Evopool-Code", re.search(rf"http://localhost:{PORT}/#code=(\S+)", text)[1])
        assert cluster.api("/sign-in", "POST", headers=code) == {"token": cluster.token}
        assert "token" not in cluster.api("/sign-in", "POST", headers=code)


def test_scaling_during_a_run_changes_nothing_else(cluster, endless):
    before = cluster.containers()
    cluster("up", "--detach", "--no-recreate", "--scale", "worker=2", "worker")
    (added,) = set(cluster.containers()) - set(before)
    assert set(before) < set(cluster.containers())
    assert cluster("port", "store", "8000").strip() == f"0.0.0.0:{PORT}"
    wait_for(lambda: cluster.tasks_done_by(added))
    assert [list(worker["objectives"]) for worker in cluster.api("/workers")] == [[OBJECTIVE]] * 2
    cluster("up", "--detach", "--no-recreate", "--scale", "worker=1", "worker")


@pytest.mark.parametrize("service", ["worker", "coordinator", "store", "redis"])
def test_a_run_outlives_a_killed_container(cluster, endless, service):
    cluster.wait_for_progress(endless)
    before = cluster.api(endless)["evaluations"]
    (container,) = cluster.containers(service)
    docker("kill", container)
    docker("start", container)  # the engine does not restart what it was told to kill
    wait_for(lambda: docker("inspect", "-f", "{{.State.Health.Status}}", container) == "healthy")
    assert cluster.api(endless)["evaluations"] >= before
    cluster.wait_for_progress(endless)


def test_a_worker_that_is_cut_off_comes_back_by_itself(cluster, endless):
    (worker,) = cluster.containers("worker")
    name = wait_for(lambda: [w["name"] for w in cluster.api("/workers") if w["run"]])[0]
    docker("network", "disconnect", f"{NAME}_default", worker)
    wait_for(lambda: not cluster.api("/workers"))
    assert "No worker is connected" in cluster.api(endless)["notice"]
    docker("network", "connect", f"{NAME}_default", worker)
    cluster.wait_for_progress(endless)
    assert [worker["name"] for worker in cluster.api("/workers")] == [name]


def test_runs_are_there_and_go_on_after_down_and_up(cluster):
    results, token, endless = cluster.results(), cluster.token, cluster.start_endless_run()
    cluster("down")
    cluster.start()
    cluster.wait_for_progress(endless)
    cluster.api(f"{endless}/cancel", "POST")
    assert results.items() < cluster.results().items()
    assert cluster.token == token


def test_a_backup_restores_the_runs_on_new_volumes(cluster):
    results, endless = cluster.results(), cluster.start_endless_run()
    cluster.wait_for_progress(endless)
    backup = cluster.in_store("evopool-store", "backup", "-")
    cluster("down", "--volumes")
    cluster.start()
    assert cluster.api("/runs") == []
    cluster.in_store("evopool-store", "restore", "-", given=backup)
    cluster.wait_for_progress(endless)
    cluster.api(f"{endless}/cancel", "POST")
    assert results.items() < cluster.results().items()


def test_the_workers_file_serves_a_store_by_its_published_port(cluster, tmp_path):
    gateway = "{{range .NetworkSettings.Networks}}{{.Gateway}}{{end}}"
    host = docker("inspect", "--format", gateway, *cluster.containers("worker"))
    workers = Project(
        *(f"{NAME}-workers", "docker-compose.workers.yml", tmp_path),
        URL=f"http://{host}:{PORT}",
        TOKEN=cluster.token,
        OBJECTIVES=OBJECTIVE,
    )
    cluster("stop", "worker")
    try:
        workers("up", "--detach", "--wait")
        fields = {"dataset": cluster.api("/runs")[-1]["dataset"], "evaluations": 5000}
        path = f"/runs/{cluster.api('/runs', 'POST', fields)['id']}"
        wait_for(lambda: cluster.api(path)["state"] == "finished")
        assert cluster.tasks_done_by(*workers.containers())
        assert cluster.token not in workers("logs")
    finally:
        workers("down")
