"""What a visitor does, for the dashboard's tests."""

import re
from pathlib import Path

from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.regression.search.request import FitRequest


def upload(page, content, name="table.csv"):
    content = content.encode() if isinstance(content, str) else content
    file = {"name": name, "mimeType": "text/csv", "buffer": content}
    page.get_by_label("Table", exact=True).set_input_files(file)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def download(page, name):
    with page.expect_download() as started:
        button(page, name).click()
    return Path(started.value.path()).read_bytes()


def csv_of(**columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join(",".join(map(str, row)) for row in [columns, *rows])


def start_fit(rig, table, options=None, **request):
    dataset = read_dataset(table.encode(), TableOptions(**options or {}))
    return rig.cluster.start(dataset, FitRequest(**{"evaluations": 3000} | request)).id


def take_refusals(complaints, *statuses):
    """Chromium itself logs each answer with an error's status."""
    assert [int(re.search(r"status of (\d+)", text)[1]) for text in complaints] == list(statuses)
    complaints.clear()


def fits_the_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
