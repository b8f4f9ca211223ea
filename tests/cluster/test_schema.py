"""schemathesis makes requests from the API's own description; none may meet a server error."""

import os
import re
import subprocess
import sys

from benchmarks.cluster.rig import EXAMPLE, TOKEN

EXAMPLES = os.environ.get("EVOPOOL_TEST_EXAMPLES", "15")


def test_no_request_gives_a_server_error(bare_rig, tmp_path):
    dataset = bare_rig.store.upload(EXAMPLE.read_bytes()).id
    run = bare_rig.store.start({"dataset": dataset, "evaluations": 10**6}).id
    lease = bare_rig.store.lease("worker").id
    (tmp_path / "schemathesis.toml").write_text(f"""
        [dictionaries.ids]
        values = ["{run}", "{lease}"]
        [dictionaries.datasets]
        values = ["{dataset}"]
        [parameters]
        "path.id" = {{ dictionary = "ids", probability = 0.8 }}
        "body.dataset" = {{ dictionary = "datasets", probability = 0.8 }}
    """)
    checked = subprocess.run(
        [
            *(sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"),
            *("run", f"{bare_rig.url}/openapi.json", "--header", f"Authorization: Bearer {TOKEN}"),
            *("--checks", "not_a_server_error", "--max-examples", EXAMPLES, "--seed", "0"),
            *("--phases", "coverage,fuzzing", "--request-timeout", "60"),
        ],
        cwd=tmp_path,
        env=os.environ | {"no_proxy": "*"},
        capture_output=True,
        text=True,
    )
    print(checked.stdout, checked.stderr)
    assert checked.returncode == 0
    assert not re.search("Traceback|Warning:", bare_rig.log("store"))
