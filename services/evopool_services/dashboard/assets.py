"""What a browser fetches, by its path under the store's root. All of it is read once."""

import base64
import gzip
import hashlib
import re
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import distribution
from pathlib import Path
from string import Template

FOLDER = Path(__file__).parent / "static"
PLOTLY = "plotly/package_data/plotly.min.js"
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@dataclass(frozen=True)
class Asset:
    content: bytes
    media_type: str

    @cached_property
    def gzipped(self) -> bytes:
        return gzip.compress(self.content, compresslevel=1)  # the first visitor waits for this


@dataclass(frozen=True)
class Site:
    """The files' folder is named after their content, so a browser may keep them for ever."""

    version: str
    files: dict[str, Asset]
    dashboard: str
    reference: str
    security_policy: str


@cache
def load_site() -> Site:
    paths = {path.relative_to(FOLDER).as_posix(): path for path in sorted(FOLDER.rglob("*.*"))}
    own = {name: path for name, path in paths.items() if path.suffix in MEDIA_TYPES}
    plotly = Path(str(distribution("plotly").locate_file(PLOTLY)))
    files = {
        name: Asset(path.read_bytes(), MEDIA_TYPES[path.suffix])
        for name, path in (own | {"plotly.js": plotly}).items()
    }
    version = hashlib.sha256(b"".join(file.content for file in files.values())).hexdigest()[:12]
    folder = f"static/{version}"
    slots = {
        "static": folder,
        # Without these, each level of imports would cost a round trip.
        "preloads": "\n".join(
            f'<link rel="modulepreload" href="{folder}/{name}">'
            for name in own
            if name.endswith(".js")
        ),
        "map_styles": _map_styles_id(files["plotly.js"].content),
    }
    dashboard, reference = (
        Template(paths[name].read_text("utf-8")).substitute(slots)
        for name in ("index.html", "reference.html")
    )
    return Site(version, files, dashboard, reference, _security_policy())


def _security_policy() -> str:
    # Plotly adds an empty <style> and fills it by script, so only the empty text is let in.
    empty = base64.b64encode(hashlib.sha256().digest()).decode()
    return (
        f"default-src 'none'; script-src 'self'; style-src 'self' 'sha256-{empty}'; "
        "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    )


def _map_styles_id(plotly: bytes) -> str:
    """Plotly injects styles for maps, against the policy, unless an element has this id."""
    found = re.search(rb'getElementById\("([0-9a-f]{64})"\)', plotly)
    return found[1].decode() if found else "map-styles"
