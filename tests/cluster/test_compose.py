"""The Compose files' own commands and environments, started as processes.

Only addresses and paths are changed, to ones on this machine.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

from tests.rigs.cluster import TOKEN, free_port, open_rig, wait_for

ROOT = Path(__file__).parents[2]
MAIN, WORKERS = (
    yaml.safe_load((ROOT / name).read_text())
    for name in ("docker-compose.yml", "docker-compose.workers.yml")
)


def interpolate(text, variables):
    def value(match):
        return variables.get(match[1], match[2]) if match[1] else "$"

    return re.sub(r"\$\$|\$\{(\w+):[-?]([^}]*)\}", value, text)


class Containers:
    def __init__(self, rig):
        self.rig, self.redis_port = rig, free_port()

    def command(self, name, service, words=None, **variables):
        table = interpolate(MAIN["services"]["fit"]["volumes"][1]["source"], variables)
        changes = {
            "redis:6379": f"127.0.0.1:{self.redis_port}",
            "redis-cli": f"redis-cli -p {self.redis_port}",
            "store:8000": "127.0.0.1:8000",
            "0.0.0.0": "127.0.0.1",
            "8000": str(self.rig.port),
            "/tmp/heartbeat": f"{self.rig.folder}/{name}.heartbeat",
            "/secrets": f"{self.rig.folder}/secrets",
            "/table": str(ROOT / table),
        }

        def localise(text):
            for inside, outside in changes.items():
                text = text.replace(inside, outside)
            return interpolate(text, variables)

        environment = [f"{key}={text}" for key, text in service.get("environment", {}).items()]
        programs = f"PATH={Path(sys.executable).parent}:{os.environ['PATH']}"
        return ["env", programs, *map(localise, [*environment, *(words or service["command"])])]

    def start(self, name, service, *more, **variables):
        self.rig.start(name, *self.command(name, service, **variables), *more)
        kind, *check = service["healthcheck"]["test"]
        check = self.command(name, service, check if kind == "CMD" else ["sh", "-c", *check])
        wait_for(lambda: subprocess.run(check, capture_output=True).returncode == 0, 180)


def test_the_services_become_healthy_and_the_job_prints_formulas():
    services = MAIN["services"]
    with open_rig() as rig:
        containers = Containers(rig)
        redis_address = ["--port", containers.redis_port, "--bind", "127.0.0.1"]
        containers.start("redis", services["redis"], *redis_address)
        for name in ("store", "coordinator", "worker"):
            containers.start(name, services[name])
        token = subprocess.check_output(
            containers.command("store", services["store"], ["evopool-store", "token"]), text=True
        )
        assert token.strip() != TOKEN  # it was made at the first start
        remote = {"EVOPOOL_URL": rig.url, "EVOPOOL_TOKEN": token, "EVOPOOL_OBJECTIVES": "math:fsum"}
        containers.start("remote", WORKERS["services"]["worker"], **remote)
        assert "objective_offered objective=math:fsum" in rig.log("remote")
        job = containers.command("fit", services["fit"], EVOPOOL_FIT_OPTIONS="--evaluations 20000")
        printed = subprocess.check_output(job, text=True)
    assert "compressive_strength = " in printed
    assert "$(docker compose exec -T store evopool-store token)" in printed


def test_only_the_store_is_published_and_only_on_loopback():
    ports = {name: service.get("ports") for name, service in MAIN["services"].items()}
    assert [interpolate(port, {}) for port in ports.pop("store")] == ["127.0.0.1:8000:8000"]
    assert not any(ports.values())
    on_redis_network = {
        n for n, s in MAIN["services"].items() if "storage" in s.get("networks", [])
    }
    assert on_redis_network == {"redis", "store", "coordinator"}
    assert MAIN["networks"]["storage"]["internal"]


def test_the_images_step_that_compiles_the_search_runs():
    (code,) = re.findall(r'RUN python -c "(from evopool.*)"', (ROOT / "Dockerfile").read_text())
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
