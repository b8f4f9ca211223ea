"""Backing a cluster up and restoring it, with the commands that users type."""

import io
import os
import subprocess
import sys
import zipfile

import pytest

from evopool.cli.main import main
from evopool_core.regression.search.request import FitRequest
from tests.cluster.test_workers import true_result
from tests.rigs.cluster import fit_locally, open_rig, outcome, wait_for

REQUEST = {"evaluations": 20_000, "seed": 2}


def store_program(rig, *arguments, given=b""):
    return subprocess.run(
        [sys.executable, "-m", "evopool_services.api", *map(str, arguments)],
        env=os.environ | {"EVOPOOL_REDIS_URL": rig.redis_url},
        input=given,
        capture_output=True,
    )


def answers(rig, run, *routes):
    return [rig.store.request("GET", f"/v1/runs/{run}{route}").json() for route in routes]


def test_runs_go_on_from_a_backup_in_another_cluster(rig, tmp_path, capfd):
    ended = rig.store.cancel(rig.submit(evaluations=500)).id
    live = rig.submit(**REQUEST)
    for _ in range(3):
        lease = wait_for(lambda: rig.store.lease("quick"))
        rig.store.push(lease, true_result(rig.store, lease)[1], take_next=False)
    wait_for(lambda: rig.store.status(live).tasks == 3)
    # One task is held at the moment of the backup, and a later one has its result waiting.
    rig.store.lease("slow")
    lease = rig.store.lease("quick")
    rig.store.push(lease, true_result(rig.store, lease)[1], take_next=False)
    calls = rig.store.start({"objective": "math:fsum", "bounds": [[1, 2]], "evaluations": 20}).id
    file = tmp_path / "backup.zip"
    assert main(["backup", str(file), "--data-dir", str(rig.folder)]) == 0
    assert file.stat().st_mode & 0o077 == 0

    with open_rig() as other:
        other.start_all(workers=0)
        own = other.submit(evaluations=500)
        assert main(["restore", str(file), "--data-dir", str(other.folder)]) == 0
        assert [run.id for run in other.store.runs()] == [own, calls, live, ended]
        routes = ("", "/result", "/model", "/species", "/history")
        assert answers(other, ended, *routes) == answers(rig, ended, *routes)
        other.start_worker("worker", None, "--objective", "math:fsum")
        assert outcome(other.finish(live)) == outcome(fit_locally(FitRequest(**REQUEST)).result)
        wait_for(lambda: other.store.status(calls).state == "finished")

        again = store_program(other, "restore", "-", given=file.read_bytes())
        assert again.stderr == b"Runs restored: 0. Already here, and kept: 3.\n"
        assert other.store.status(live).state == "finished"
        for run in (own, calls, live, ended):
            other.store.delete(run)
        assert other.redis.keys("evopool:blob*") == []
    assert "Runs in the backup: 3.\nRuns restored: 3." in capfd.readouterr().err


def of_a_later_format(backup):
    later = io.BytesIO()
    with zipfile.ZipFile(later, "w") as archive:
        archive.writestr("evopool-format", "99")
    return later.getvalue()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda backup: backup[:-100], b"cut short or damaged"),
        (lambda backup: backup.replace(b"created_ms", b"created_mz"), b"cut short or damaged"),
        (of_a_later_format, b"version 99"),
    ],
)
def test_a_backup_that_is_not_whole_changes_nothing(rig, damage, cause):
    run = rig.submit(evaluations=500)
    backup = store_program(rig, "backup", "-").stdout
    rig.store.delete(run)
    refused = store_program(rig, "restore", "-", given=damage(backup))
    assert (refused.returncode, cause in refused.stderr) == (2, True)
    assert rig.redis.keys("evopool:run*") == []


def test_a_backup_replaces_no_file_and_leaves_none_when_it_fails(rig, tmp_path, capfd):
    file = tmp_path / "backup.zip"
    assert main(["backup", str(file), "--data-dir", str(tmp_path)]) == 2
    assert "no `evopool up` is using" in capfd.readouterr().err
    (tmp_path / "redis.sock").touch()  # as a killed Redis leaves it
    assert main(["backup", str(file), "--data-dir", str(tmp_path)]) == 1
    assert ("Redis does not answer" in capfd.readouterr().err, file.exists()) == (True, False)
    file.write_text("the only backup")
    assert store_program(rig, "backup", file).returncode == 2
    assert file.read_text() == "the only backup"
