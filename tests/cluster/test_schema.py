"""Generated requests, of which none may meet a server error."""

import os
import re
import subprocess
import sys

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from evopool_core import __version__
from evopool_core.regression.search.settings import PRESETS
from tests.rigs.cluster import EXAMPLE, TOKEN

EXAMPLES = int(os.environ.get("EVOPOOL_TEST_EXAMPLES", "5"))


def test_schemathesis_finds_no_server_error(rig, tmp_path):
    dataset = rig.store.upload(EXAMPLE.read_bytes()).id
    run = rig.store.start({"dataset": dataset, "evaluations": 10**6}).id
    spare = rig.store.start({"dataset": dataset}).id
    lease = rig.store.lease("worker")
    (tmp_path / "schemathesis.toml").write_text(f"""
        [dictionaries]
        runs.values = ["{run}"]
        leases.values = ["{lease.id}"]
        versions.values = ["{__version__}"]
        [[operations]]
        include-name = "DELETE /v1/runs/{{id}}"
        parameters = {{ id = "{spare}" }}
        [[operations]]
        include-path-regex = "^/v1/runs/"
        exclude-method = "DELETE"
        parameters = {{ "path.id" = {{ dictionary = "runs", probability = 0.8 }} }}
        [[operations]]
        include-path-regex = "^/v1/leases/"
        [operations.parameters]
        "path.id" = {{ dictionary = "leases", probability = 0.8 }}
        "header.Evopool-Version" = {{ dictionary = "versions", probability = 0.8 }}
    """)
    checked = subprocess.run(
        [
            *(sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"),
            *("run", f"{rig.url}/openapi.json", "--header", f"Authorization: Bearer {TOKEN}"),
            *("--checks", "not_a_server_error", "--max-examples", str(EXAMPLES), "--seed", "0"),
            *("--phases", "coverage,fuzzing", "--request-timeout", "60"),
        ],
        cwd=tmp_path,
        env=os.environ | {"no_proxy": "*"},
        capture_output=True,
        text=True,
    )
    print(checked.stdout, checked.stderr)
    assert checked.returncode == 0
    assert not re.search("Traceback|Warning:", rig.log("store"))


extremes = st.sampled_from(["", "a", "nan", "inf", 1e300, -1e308])
cells = st.floats() | st.integers(-3, 3) | extremes
options = st.fixed_dictionaries(
    {},
    optional={
        "preset": st.sampled_from(list(PRESETS)),
        "seconds": st.floats(1e-300, 1e7),
        "evaluations": st.integers(1, 10**15),
        "seed": st.integers(0, 2**64 - 1),
        "species": st.integers(1, 20),
        "max_size": st.integers(1, 500),
        "weights": st.just("b"),
        "start_from": st.sampled_from(["a*b", "1/0", "a(", "log(-a)**b"]),
        "test_size": st.floats(0, 1),
    },
)


@settings(
    max_examples=8 * EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)
@given(rows=st.lists(st.tuples(cells, cells, cells), min_size=2, max_size=8), options=options)
def test_an_odd_table_starts_a_run_or_is_refused(http, rig, rows, options):
    """schemathesis cannot guess a dataset's id, so it does not get this far."""
    table = "\n".join(",".join(map(str, row)) for row in [("a", "b", "y"), *rows])
    answer = http.post("/v1/datasets", content=table)
    if answer.is_success:
        answer = http.post("/v1/runs", json={"dataset": answer.json()["id"]} | options)
    assert answer.status_code in (200, 422), (table, options, rig.log("store")[-2000:])
    if answer.is_success:
        run = f"/v1/runs/{answer.json()['id']}"
        assert http.post(f"{run}/cancel").json()["state"] != "failed"
        assert http.delete(run).is_success
