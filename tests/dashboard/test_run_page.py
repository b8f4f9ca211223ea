"""A run's page: what it shows, what is taken away from it, and what it says of outages."""

import json
import re
import signal

import numpy as np
import pytest
from playwright.sync_api import expect

from evopool_core.regression.model import Model
from evopool_core.regression.model.export import export
from tests.dashboard.steps import button, csv_of, download, fits_the_width, start_fit
from tests.rigs.browser import CHARTS, PHONE
from tests.rigs.cluster import wait_for

X, NOISE = np.linspace(0, 10, 120), np.random.default_rng(0).normal(0, 0.1, 120)


@pytest.fixture
def visit(page, rig, worker):
    """Open the page of a run that has ended, and give its result."""
    worker.start()

    def visit(run):
        wait_for(lambda: rig.store.status(run).state != "running", 120)
        page.goto(f"{rig.url}/#/runs/{run}")
        page.locator(".answer > *").first.wait_for()
        return rig.store.request("GET", f"/v1/runs/{run}/result").json()

    return visit


def minimise(rig, name, bounds, **options):
    wanted = {"objective": f"objectives:{name}", "bounds": bounds, "evaluations": 24}
    return rig.store.start(wanted | options).id


def copied(page, name):
    button(page, f"Copy as {name}").click()
    expect(page.get_by_text(re.compile(rf"Copied size \d+ as {name}\."))).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def test_the_size_that_is_picked_is_downloaded_reported_and_kept_on_reloading(page, rig, visit):
    result = visit(rig.submit(evaluations=8000))
    for role in ("simplest", "most_accurate"):
        named = re.compile(f"Size {result[role]['size']}(, train RMSE| is both)")
        expect(page.get_by_text(named)).to_be_visible()
    picked = result["front"][1]
    assert picked["size"] != result["size"]
    page.get_by_role("combobox", name="Formula").select_option(str(picked["size"]))
    model = Model.from_json(download(page, "Download model"))
    assert (model.result.formula, model.result.test_rmse) == (
        picked["formula"],
        picked["test_rmse"],
    )
    assert len(model.result.effects) < len(result["effects"])
    assert f'class="whole">{picked["formula"]}<' in download(page, "Download report").decode()
    page.reload()
    expect(page.locator(".whole")).to_have_text(picked["formula"])
    expect(page.get_by_role("combobox", name="Formula")).to_have_value(str(picked["size"]))
    expect(button(page, "Copy as LaTeX-named")).to_be_hidden()


def test_what_is_taken_from_a_live_run_is_what_is_shown(page, rig, worker):
    """The page is cut off from news, so that the run is sure to move on without it."""
    worker.start()
    run, held = rig.submit(evaluations=10**9), []
    page.goto(f"{rig.url}/#/runs/{run}")
    page.locator(".whole").wait_for()
    page.route(f"**/v1/runs/{run}", lambda route: held.append(route))
    wait_for(lambda: page.title() and held)
    shown = page.locator(".whole").text_content()
    rig.store.cancel(run)
    while rig.finish(run).formula == shown:
        rig.store.request("POST", f"/v1/runs/{run}/extend", json={"evaluations": 20_000})
    model = Model.from_json(download(page, "Download model"))
    assert model.result.formula == shown
    assert copied(page, "C") == export(model, "c").rstrip()
    held[0].continue_()
    page.unroute(f"**/v1/runs/{run}")
    expect(page.get_by_label("The export")).to_be_hidden()


def test_a_run_leads_with_its_warnings_and_draws_a_curve_that_a_finger_scrolls(page, rig, visit):
    table = csv_of(x=X, y=np.minimum(X, 30 - 3 * X) + NOISE + 99 * (np.arange(120) == 17))
    result = visit(start_fit(rig, table, {"split": "last"}, start_from="exp(0.3*x)", loss="robust"))
    expect(page.get_by_role("status").filter(has_text=result["warnings"][0])).to_be_in_viewport()
    expect(page.get_by_role("listitem").filter(has_text=result["effects"][0])).to_be_visible()
    expect(page.get_by_text(result["noise"])).to_be_visible()
    expect(page.get_by_text("counting the data rows from 1: row 18 (y = 100")).to_be_visible()
    expect(page.locator(".front small", has_text="given")).to_be_visible()
    curve = page.get_by_role("img", name="y against x")
    expect(curve.locator(".dots path")).to_have_count(120)
    expect(curve.locator(".area path")).to_be_visible()
    expect(curve.locator(".aside title")).to_contain_text("row 18")

    page.set_viewport_size(PHONE)
    assert fits_the_width(page)
    curve.evaluate("chart => chart.scrollIntoView({block: 'center'})")
    before, drawn = page.evaluate("scrollY"), curve.inner_html()
    touch = page.context.new_cdp_session(page)
    for kind, y in [("touchStart", 400), *(("touchMove", y) for y in range(380, 280, -20))]:
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 220, "y": y}]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    wait_for(lambda: page.evaluate("scrollY") > before + 40)
    assert (curve.inner_html(), page.evaluate("visualViewport.scale")) == (drawn, 1)


def test_each_of_several_targets_is_shown_picked_and_copied(page, rig, visit):
    table = csv_of(x=X, p=X**2 + NOISE, q=3 * X + NOISE)
    first, second = visit(start_fit(rig, table, {"target": ("p", "q")}, folds=2))["outputs"]
    expect(page.get_by_text("Cross-validated in 2 folds")).to_be_visible()
    page.get_by_label("Target", exact=True).select_option("q")
    expect(page.locator(".whole")).to_have_text(second["formula"])
    page.get_by_role("combobox", name="Formula").select_option("1")
    model = Model.from_json(download(page, "Download model"))
    assert [one.result.size for one in model.outputs] == [first["size"], 1]
    constant = model.outputs[1].result
    assert constant.intervals.quantiles[0] > 5 * second["intervals"]["quantiles"][0]
    assert constant.warnings and model.result.warnings == (f"For 'q': {constant.warnings[0]}",)
    assert copied(page, "Excel") == export(model.for_target("q"), "excel")


def test_classes_have_their_own_scores_and_charts(page, rig, visit):
    grades = [f"Stainless steel grade {number}" for number in (304, 316, 410)]
    visit(start_fit(rig, csv_of(x=X, steel=np.take(grades, np.digitize(X + 9 * NOISE, [3, 7])))))
    expect(page.get_by_role("group", name="The formula")).to_have_count(3)
    expect(page.locator(".confusion tbody th")).to_have_text(grades)

    visit(start_fit(rig, csv_of(x=X, ill=np.where(X + 20 * NOISE > 5, "yes", "no"))))
    expect(page.get_by_text("In a typical row, log-odds(ill = yes)")).to_be_visible()
    page.get_by_role("combobox", name="Formula").select_option("1")
    expect(page.get_by_role("row", name="this model").get_by_role("cell").nth(1)).to_have_text(
        "0.5"
    )


def test_a_best_point_has_digits_for_its_bounds_and_its_constraints_and_noise(page, rig, visit):
    bounds = "nm=1550.001:1550.004,stages=1:8:int"
    result = visit(minimise(rig, "bowl", bounds, constraints=["nm >= 1550.0023", "stages <= 9"]))
    assert json.loads(download(page, "Download result")) == result
    value, ends, _ = page.get_by_role("row", name="nm").get_by_role("cell").all_text_contents()
    assert abs(float(value) - result["x"][0]) < 1e-7 and ends == "1550.001 to 1550.004"
    expect(page.get_by_text("stages <= 9 holds, with 8 to spare")).to_be_visible()
    expect(page.locator(CHARTS)).to_have_count(1)

    wanted = {"constraints": ["stress <= 250"], "noisy": True, "evaluations": 64}
    assert visit(minimise(rig, "beam", "w=1:5,h=1:5", **wanted))["feasible"]
    expect(page.get_by_text("Calls are noisy")).to_be_visible()
    expect(
        page.get_by_text(re.compile("stress <= 250 (holds|is estimated to hold)"))
    ).to_be_visible()

    visit(minimise(rig, "beam", "w=1:5,h=1:5", constraints=["stress <= 0"], noisy=False))
    expect(page.get_by_text("stress <= 0 is broken by")).to_be_visible()
    expect(page.locator(".badge")).to_have_text("infeasible")


@pytest.mark.parametrize("on_error", ["stop", "skip"])
def test_a_run_whose_every_call_failed_says_so_and_why(page, rig, visit, on_error):
    visit(minimise(rig, "broken", "0:1", on_error=on_error, evaluations=8))
    expect(page.locator(".banner.problem", has_text="<b>no convergence</b>")).to_be_visible()
    expect(page.locator(".badge")).to_have_text("failed")
    expect(page.locator(".parameters")).to_have_count(0)
    page.get_by_role("link", name="Runs").click()
    expect(page.locator(".runs .badge")).to_have_text("failed")


def test_the_page_says_what_is_so_when_the_cluster_fails(page, rig, complaints):
    page.goto(f"{rig.url}/#/runs/{minimise(rig, 'unoffered', '0:1')}")
    expect(page.locator(".stat", has_text="Time")).to_contain_text("waiting")
    with rig.paused("store"):
        expect(page.get_by_text("slow to answer")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)

    page.context.set_offline(True)
    button(page, "Cancel").click()
    expect(page.get_by_text("The store does not answer")).to_have_count(2)
    expect(page.get_by_text("This page is as of")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_have_count(0)
    assert all("ERR_INTERNET_DISCONNECTED" in text for text in complaints)
    complaints.clear()

    rig.end("coordinator", signal.SIGTERM)
    try:
        button(page, "Cancel").click()
        expect(page.locator(".badge")).to_have_text("cancelling")
        expect(page.get_by_text("The run ends when evopool-coordinator starts")).to_be_visible()
        expect(page.get_by_text(re.compile(r"none for \d+ (s|min)"))).to_be_visible()
    finally:
        rig.start_coordinator()
    expect(page.locator(".badge")).to_have_text("cancelled")
    expect(page.get_by_text("No coordinator")).to_be_hidden()
