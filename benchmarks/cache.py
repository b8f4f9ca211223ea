"""Keeps slow measurements on disk, so that a benchmark resumes and a peer is measured once."""

import json
import platform

from platformdirs import user_cache_path

FOLDER = user_cache_path("evopool-benchmarks") / platform.node()


def cached(key, measure):
    """Return what `measure()` gave for this key on this machine, calling it only if it must."""
    path = FOLDER / f"{key}.json"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        unfinished.write_text(json.dumps(measure()))
        unfinished.replace(path)
    return json.loads(path.read_text())
