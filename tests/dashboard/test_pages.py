"""The dashboard in real Chromium, on a real cluster."""

import json
import re
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from evopool_core.formula.expression import Call, Column
from evopool_core.formula.mathml import to_mathml
from evopool_core.protocol.access import sign_in_link
from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.regression.model import Model
from evopool_core.regression.model.export import EXPORTS
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.search.settings import PRESETS
from tests.rigs.browser import CHARTS, PHONE
from tests.rigs.cluster import TOKEN, wait_for

expect.set_options(timeout=60_000)

TARGET = "<img src=x onerror=alert(1)>"
NAME = "<b>bold</b> & <i>"


def upload(page, content, name="table.csv"):
    file = {"name": name, "mimeType": "text/csv", "buffer": content.encode()}
    page.get_by_label("Table", exact=True).set_input_files(file)


def marked_up_table():
    a, b, noise = np.random.default_rng(0).uniform(1, 3, (3, 120))
    rows = zip(a, 5 * a**2 + np.sin(3 * b) + noise / 10, b, strict=True)
    return f"<script>,{TARGET},b\n" + "\n".join(",".join(map(str, row)) for row in rows)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def tab_to(page, control):
    for _ in range(40):
        page.keyboard.press("Tab")
        if control.evaluate("control => control === document.activeElement"):
            return
    raise AssertionError(f"Tab does not reach {control}")


def error_curve(page):
    path = page.get_by_role("img", name="Error against evaluations").locator("path.js-line")
    return path.get_attribute("d")


def take_refusals(complaints, *statuses):
    """Chromium itself logs each answer with an error's status."""
    assert [int(re.search(r"status of (\d+)", text)[1]) for text in complaints] == list(statuses)
    complaints.clear()


def fits_the_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_table_with_markup_for_names_is_uploaded_watched_and_cancelled(page, rig, worker):
    worker.stop()
    assert page.url == f"{rig.url}/#/"
    page.get_by_role("link", name="Upload a table").click()
    upload(page, marked_up_table())
    page.get_by_label("Column to predict").select_option(TARGET)
    expect(page.get_by_role("checkbox", name="<script>")).to_be_checked()
    page.get_by_label("Evaluations").fill("1000000000")
    page.get_by_label("Name", exact=True).fill(NAME)
    button(page, "Start").click()
    expect(page.get_by_role("heading", name=NAME)).to_be_visible()
    expect(page.get_by_text("No worker is connected")).to_be_visible()

    worker.start()
    before = error_curve(page)
    wait_for(lambda: error_curve(page) != before)
    expect(
        page.get_by_role("img", name="The species").locator("path.js-fill").first
    ).to_be_attached()
    expect(page.get_by_role("row", name=rig.store.workers()[0].name)).to_be_visible()
    button(page, "Cancel").click()
    expect(page.locator(".badge")).to_have_text("cancelled")

    run = page.url.split("/")[-1]
    result = rig.cluster.model(run).result
    sizes = page.get_by_role("combobox", name="Formula")
    expect(sizes.locator("option")).to_have_count(len(result.front))
    points = page.get_by_role("img", name="The front").locator(".trace").first.locator(".point")
    expect(points).to_have_count(len(result.front))
    points.first.click(force=True)  # Plotly lays one sheet for the mouse over all points
    page.mouse.move(0, 0)
    expect(sizes).to_have_value("1")
    shown = page.get_by_role("group", name="The formula")
    assert shown.locator("mtext").text_content() == TARGET
    assert np.isclose(
        float(shown.locator("mn").text_content()), float(result.front[0].formula), 1e-3
    )
    sizes.select_option(str(result.size))
    expect(shown.locator("mi", has_text="script").first).to_be_visible()
    expect(page.get_by_text("is the column “<script>”")).to_be_visible()

    page.set_viewport_size(PHONE)
    wait_for(lambda: fits_the_width(page))
    assert page.locator("main :is(script, img, i)").count() == 0
    page.get_by_role("link", name="Runs").click()
    expect(page.get_by_role("link", name=NAME)).to_be_visible()
    assert fits_the_width(page)


def test_by_keyboard_a_run_is_opened_exported_downloaded_extended_and_deleted(page, rig, worker):
    worker.start()
    run = rig.submit(evaluations=20_000)
    front = rig.finish(run).front
    link = page.get_by_role("link", name="compressive_strength")
    tab_to(page, link)
    page.wait_for_event("requestfinished")  # the list is refreshed, and the focus must survive
    page.keyboard.press("Enter")
    expect(page.locator(CHARTS)).to_have_count(3)

    tab_to(page, button(page, "Download model"))
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert Model.from_json(Path(download.value.path()).read_bytes()).result.front == front

    tab_to(page, page.get_by_role("combobox", name="Formula"))
    page.keyboard.press("Home")
    page.keyboard.press("ArrowDown")
    for to in (to for to in EXPORTS if to != "latex-named"):
        tab_to(page, page.get_by_role("button", name=re.compile(f"^Copy as {to}$", re.I)))
        page.keyboard.press("Enter")
        expect(
            page.get_by_text(re.compile(f"Copied size {front[1].size} as {to}", re.I))
        ).to_be_visible()
        query = {"to": to, "size": front[1].size}
        wanted = rig.store.request("GET", f"/v1/runs/{run}/export", params=query).text
        assert page.evaluate("navigator.clipboard.readText()") == wanted.rstrip()

    tab_to(page, page.locator("summary"))
    page.keyboard.press("Enter")
    expect(page.locator("details tbody tr")).to_have_count(rig.store.status(run).species)

    button(page, "Extend").press("Enter")
    tab_to(page, page.get_by_role("spinbutton", name="Evaluations"))
    page.keyboard.type("5000\n")
    wait_for(lambda: rig.store.status(run).evaluations > 20_000)
    button(page, "Delete").press("Enter")
    button(page, "Delete for good").press("Enter")
    expect(page.get_by_text("No runs yet")).to_be_visible()


def test_the_stores_refusals_are_shown_and_can_be_answered(page, rig, complaints):
    problem = page.get_by_role("alert")
    page.goto(f"{rig.url}/#/new")
    upload(page, "")
    expect(problem).to_contain_text("empty")
    expect(button(page, "Start")).to_be_disabled()

    upload(page, "x,y\n" + "".join(f"{n**2},{'Bad' if n == 7 else n / 3}\n" for n in range(40)))
    button(page, "Start").click()
    expect(problem).to_contain_text('"missing": ["Bad"]')
    page.get_by_label("Missing values").fill("Bad")
    assert page.get_by_label("Preset").locator("option").all_text_contents() == list(PRESETS)
    page.get_by_label("Functions").fill("+ sqr")
    button(page, "Start").click()
    expect(problem).to_contain_text("did you mean 'sqrt'?")
    page.get_by_label("Functions").fill("+ sqrt")
    button(page, "Start").click()
    expect(page.get_by_text("Left out 1 row")).to_be_visible()

    page.goto(f"{rig.url}/#/runs/0123456789ab")
    expect(page.get_by_text("There is no run 0123456789ab")).to_be_visible()
    take_refusals(complaints, 422, 422, 422, 404)


def test_minimising_runs_show_their_best_point_or_their_failure(page, rig, worker):
    worker.start()
    wanted = {"bounds": "rate=0.01:10:log,stages=1:8:int", "evaluations": 40}
    good, bad = (
        rig.store.start(wanted | {"objective": f"objectives:{name}"}).id
        for name in ("bowl", "broken")
    )
    page.get_by_role("link", name="objectives:bowl").click()
    expect(page.locator(".badge")).to_have_text("finished")
    with page.expect_download() as download:
        button(page, "Download result").click()
    result = json.loads(Path(download.value.path()).read_text())
    assert result == rig.store.request("GET", f"/v1/runs/{good}/result").json()
    value = page.get_by_role("row", name="rate").get_by_role("cell").nth(1)
    wait_for(lambda: np.isclose(float(value.text_content()), result["x"][0]))
    expect(page.locator(".chart path.js-line")).to_be_attached()

    page.goto(f"{rig.url}/#/runs/{bad}")
    expect(page.get_by_text(re.compile("The run failed.*<b>no convergence</b>"))).to_be_visible()


def test_the_list_is_paged_and_searched_whole(page, rig):
    wanted = {"objective": "not:offered", "bounds": "0:1"}
    for number in range(27):
        rig.store.start(wanted | {"name": f"trial {number:02}"})
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(25)
    button(page, "Older").click()
    expect(rows).to_have_count(2)
    page.get_by_label("Find a run").fill("TRIAL 0")
    expect(rows).to_have_count(10)


def test_a_link_signs_in_once(stranger, rig, complaints):
    link = sign_in_link(rig.url, rig.store.sign_in_code())
    stranger.goto(link)
    button(stranger, "Sign out").click()
    assert stranger.url == f"{rig.url}/#/"
    stranger.goto(link)
    expect(stranger.get_by_text("That link has been used")).to_be_visible()
    take_refusals(complaints, 401)


def test_a_proxys_refusal_signs_nobody_out(page, complaints):
    page.route("**/v1/workers", lambda route: route.fulfill(status=401), times=1)
    page.get_by_role("link", name="Workers").click()
    expect(page.get_by_text("A proxy answered for the store")).to_be_visible()
    expect(page.get_by_text("A proxy answered for the store")).to_be_hidden()
    expect(button(page, "Sign out")).to_be_visible()
    take_refusals(complaints, 401)


def test_a_pasted_token_signs_in_new_tabs_until_one_signs_out(stranger, rig, complaints):
    stranger.goto(f"{rig.url}/#/workers")
    token = stranger.get_by_label("Token")
    expect(token).to_be_focused()
    stranger.keyboard.type("not the token\n")
    expect(stranger.get_by_role("alert")).to_contain_text("does not accept")
    token.fill("not-the-token")
    with stranger.expect_response("**/v1/workers"):
        token.press("Enter")
    expect(stranger.get_by_role("alert")).to_contain_text("does not accept")
    token.fill(f" {TOKEN} ")
    token.press("Enter")
    expect(stranger.get_by_role("heading", name="Workers")).to_be_visible()
    with stranger.context.new_page() as other:
        other.goto(rig.url)
        button(other, "Sign out").click()
        expect(token).to_be_visible()
    take_refusals(complaints, 401)


def test_an_outage_is_shown_until_it_is_over(page, complaints):
    expect(page.get_by_text("No runs yet")).to_be_visible()
    page.context.set_offline(True)
    expect(page.get_by_text("The store does not answer. Trying again")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_text("The store does not answer")).to_be_hidden()
    assert all("ERR_INTERNET_DISCONNECTED" in text for text in complaints)
    complaints.clear()


def test_a_formula_too_wide_for_its_line_keeps_its_meaning(stranger, rig):
    a, b, c = map(Column, range(3))
    total = Call("+", (a, b))
    formula = Call("/", (Call("sqrt", (total,)), Call("*", (c, Call("pow", (total, total))))))
    stranger.goto(f"{rig.url}/docs")
    pieces = stranger.evaluate(
        """async (mathml) => {
          const { typeset } = await import(new URL("run/typeset.js", document.scripts[0].src));
          return typeset("y", mathml, 2).map((piece) => piece.textContent);
        }""",
        to_mathml(formula, "abc"),
    )
    assert pieces == ["y=", "(√(a", "+b))", "/(c", "⋅(a", "+b)^(a", "+b))"]


def test_the_api_reference_lists_every_call_without_a_token(stranger, rig):
    stranger.goto(f"{rig.url}/docs")
    stranger.get_by_text("POST /v1/runs", exact=True).click()
    paths = rig.store.request("GET", "/openapi.json").json()["paths"]
    calls = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert calls <= set(stranger.locator("summary code").all_text_contents())
    expect(stranger.get_by_text("The column to predict").first).to_be_visible()


def test_a_run_says_what_its_formula_does_and_warns_if_it_fails(page, rig, worker):
    worker.start()
    x, noise = np.linspace(0, 10, 120), np.random.default_rng(0).normal(0, 0.1, 120)
    y = np.minimum(x, 30 - 3 * x) + noise + 99 * (np.arange(120) == 17)
    table = "x,y\n" + "\n".join(f"{a},{b}" for a, b in zip(x, y, strict=True))
    dataset = read_dataset(table.encode(), TableOptions(split="last"))
    run = rig.cluster.start(dataset, FitRequest(evaluations=5000, start_from="exp(0.3*x)")).id
    result = rig.finish(run)
    page.goto(f"{rig.url}/#/runs/{run}")
    expect(page.get_by_role("status").filter(has_text=result.warnings[0])).to_be_visible()
    expect(page.get_by_role("listitem").filter(has_text=result.effects[0])).to_be_visible()
    expect(page.get_by_text("Set aside, counting the data rows from 1: row 18.")).to_be_visible()
    expect(page.get_by_text(f"Your formula, refitted: {result.starts[0].formula}")).to_be_visible()


def test_numbers_are_classified_on_request(page, rig, worker):
    worker.start()
    x, noise = np.random.default_rng(0).normal(size=(2, 120))
    page.get_by_role("link", name="Upload a table").click()
    upload(page, "x,ill\n" + "\n".join(f"{a},{int(a > b)}" for a, b in zip(x, noise, strict=True)))
    page.get_by_label("Its numbers are classes").check()
    page.get_by_label("Evaluations").fill("3000")
    button(page, "Start").click()
    expect(page.get_by_text("A logistic regression: Log loss")).to_be_visible()
    expect(page.get_by_text("In a typical row, log-odds(ill = 1)")).to_be_visible()
