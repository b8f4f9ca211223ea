"""Times what a user waits for, through every interface: python -m benchmarks.interfaces [PART ...]

Run it on an idle Linux machine with two cores. It prints the tables of docs/speed.md.
"""

import argparse
import os
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.interfaces.timing import TINY_FIT, run

# Each part is a function of that name in the module beside it.
PARTS = {
    "python": "local",
    "commands": "local",
    "dask": "remote",
    "cluster": "remote",
    "dashboard": "dashboard",
    "minimising": "minimising",
    "predicting": "peers",
    "reading": "peers",
    "starting": "promises",
    "stopping": "promises",
    "threads": "promises",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    names = parser.parse_args().parts
    if unknown := set(names) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}")
    for variable in ("PYTHONDONTWRITEBYTECODE", "EVOPOOL_URL"):
        os.environ.pop(variable, None)
    run(TINY_FIT)  # compiles the search, if this machine has not yet
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            print(f"\n{name}", flush=True)
            getattr(import_module(f"benchmarks.interfaces.{PARTS[name]}"), name)(Path(scratch))
