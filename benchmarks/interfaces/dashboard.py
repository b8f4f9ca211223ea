"""A table's way through the dashboard, in Chromium, as a person waits for each step."""

from benchmarks.interfaces.inputs import inputs
from benchmarks.interfaces.local import warm_up
from benchmarks.interfaces.remote import WORKERS
from benchmarks.interfaces.timing import once, print_times
from tests.rigs.browser import CHARTS, DESKTOP, open_browser, sign_in
from tests.rigs.cluster import open_rig


def dashboard(folder):
    def upload(table):
        page.get_by_label("Table", exact=True).set_input_files(table.csv)
        page.get_by_label("Column to predict").wait_for()

    def drawn():
        page.wait_for_function("all => document.querySelectorAll(all).length >= 3", arg=CHARTS)

    def cancel():
        page.get_by_role("button", name="Cancel", exact=True).click()
        page.locator(".badge", has_text="cancelled").wait_for()

    def measure(table):
        page.goto(f"{rig.url}/#/new")
        yield "from choosing a file to its columns", once(upload, table)
        page.get_by_label("Evaluations").fill("1000000000")
        start = page.get_by_role("button", name="Start", exact=True)
        yield "from Start to the run's charts", once(lambda: (start.click(), drawn()))
        yield "from Cancel to its end", once(cancel)
        yield "reloading the run's page", once(lambda: (page.reload(), drawn()))

    with open_rig() as rig, open_browser() as browser:
        rig.start_all(WORKERS)
        warm_up(inputs(folder)[0], url=rig.url)
        page = browser.new_page(viewport=DESKTOP)
        sign_in(page, rig)
        print_times(measure, inputs(folder))
