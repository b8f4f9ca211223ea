"""The report, which is one HTML page with no script, and its parts for the dashboard."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from evopool_core.regression.data.observations import Observations
from evopool_core.regression.model import Model
from evopool_core.report import best_point, charts, drawing, findings, wording
from evopool_core.report.findings import Findings

FOLDER = Path(__file__).parent
STYLES = FOLDER / "styles"
MOST_CHARTED = 10  # targets, each of which takes up to 200 kB


def report_page(model: Model, rows: Observations) -> bytes:
    count = len(model.result.data.targets) or 1
    each = [Findings.of(model, rows, target) for target in range(count)]
    report = _templates().get_template("report.html")
    return report.render(model=model, each=each, most_charted=MOST_CHARTED).encode()


def macros(name: str) -> Any:
    """Give a template's macros, each of which writes a part of a page."""
    return _templates().get_template(f"{name}.html").module


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader([FOLDER / "templates", STYLES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {
        "error": wording.error_text,
        "percent": wording.percent_text,
        "count": "{:,}".format,
        "kind": lambda chart: type(chart).__name__,
    }
    modules = {"words": wording, "drawing": drawing, "findings": findings, "best": best_point}
    templates.globals |= modules | {"coverage": charts.COVERAGE}
    return templates
