"""What a browser fetches, by its path under the store's root. All of it is read once."""

import gzip
import hashlib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from string import Template

from evopool_core.report.page import STYLES

FOLDER = Path(__file__).parent / "static"
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@dataclass(frozen=True)
class Asset:
    content: bytes
    media_type: str

    @cached_property
    def gzipped(self) -> bytes:
        return gzip.compress(self.content)


@dataclass(frozen=True)
class Site:
    """The files' folder is named after their content, so a browser may keep them for ever."""

    version: str
    files: dict[str, Asset]
    dashboard: str
    reference: str


@cache
def load_site() -> Site:
    paths = {path.relative_to(FOLDER).as_posix(): path for path in sorted(FOLDER.rglob("*.*"))}
    own = {name: path for name, path in paths.items() if path.suffix in MEDIA_TYPES}
    own |= {f"styles/{path.name}": path for path in sorted(STYLES.iterdir())}  # the report's
    files = {name: Asset(path.read_bytes(), MEDIA_TYPES[path.suffix]) for name, path in own.items()}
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
    }
    dashboard, reference = (
        Template(paths[name].read_text("utf-8")).substitute(slots)
        for name in ("index.html", "reference.html")
    )
    return Site(version, files, dashboard, reference)
