"""The dashboard in real Chromium, on a real cluster."""

import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from evopool_core.protocol.access import sign_in_link
from evopool_core.regression.model import Model
from evopool_core.regression.model.export import EXPORTS
from tests.dashboard.steps import button, fits_the_width, take_refusals, upload
from tests.rigs.browser import CHARTS, PHONE, sign_in
from tests.rigs.cluster import TOKEN, wait_for

TARGET = "<img src=x onerror=alert(1)>"
NAME = "<b>bold</b> & <i>"


def marked_up_table():
    a, b, noise = np.random.default_rng(0).uniform(1, 3, (3, 120))
    rows = zip(a, 5 * a**2 + np.sin(3 * b) + noise / 10, b, strict=True)
    return f"<script>,{TARGET},b\n" + "\n".join(",".join(map(str, row)) for row in rows)


def tab_to(page, control):
    for _ in range(40):
        page.keyboard.press("Tab")
        if control.evaluate("control => control === document.activeElement"):
            return
    raise AssertionError(f"Tab does not reach {control}")


def error_curve(page):
    path = page.get_by_role("img", name="Error against evaluations").locator(".steps path")
    return path.get_attribute("d")


def test_a_table_with_markup_for_names_is_uploaded_watched_and_cancelled(page, rig, worker):
    worker.stop()
    assert page.url == f"{rig.url}/#/"
    page.get_by_role("link", name="Upload a table").click()
    upload(page, marked_up_table())
    page.get_by_label("Column to predict").select_option(TARGET)
    expect(page.get_by_label("Role of <script>")).to_have_value("input")
    page.get_by_label("Evaluations").fill("1000000000")
    page.get_by_label("Name", exact=True).fill(NAME)
    button(page, "Start").click()
    expect(page.get_by_role("heading", name=NAME)).to_be_visible()
    expect(page.get_by_text("No worker is connected")).to_be_visible()
    expect(page.locator(".stat", has_text="Time")).to_contain_text("waiting")

    worker.start()
    before = error_curve(page)
    wait_for(lambda: error_curve(page) != before)
    expect(page.get_by_role("img", name="The species").locator(".area path").first).to_be_attached()
    expect(page.get_by_role("row", name=rig.store.workers()[0].name)).to_be_visible()
    button(page, "Cancel").click()
    expect(page.locator(".badge")).to_have_text("cancelled")

    run = page.url.split("/")[-1]
    result = rig.cluster.model(run).result
    sizes = page.get_by_role("combobox", name="Formula")
    expect(sizes.locator("option")).to_have_count(len(result.front))
    points = page.get_by_role("img", name="Error against size").locator("[data-size]")
    expect(points).to_have_count(len(result.front))
    points.first.click()
    expect(sizes).to_have_value("1")
    shown = page.get_by_role("group", name="The formula")
    assert shown.locator(".subject").text_content() == f"{TARGET} ≈"
    assert np.isclose(
        float(shown.locator("mn").text_content()), float(result.front[0].formula), 1e-3
    )
    sizes.select_option(str(result.size))
    expect(shown.locator("mi:visible", has_text="script").first).to_be_visible()
    expect(page.get_by_text("is the column '<script>'").first).to_be_visible()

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
    expect(page.locator(CHARTS).first).to_be_visible()

    tab_to(page, button(page, "Download model"))
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert Model.from_json(Path(download.value.path()).read_bytes()).result.front == front

    tab_to(page, page.get_by_role("combobox", name="Formula"))
    names = page.locator(".exports button").all_text_contents()
    assert sorted(map(str.lower, names)) == sorted(EXPORTS)
    for name in names:
        tab_to(page, button(page, f"Copy as {name}"))
        page.keyboard.press("Enter")
        expect(page.get_by_text(re.compile(rf"Copied size \d+ as {name}\."))).to_be_visible()
        wanted = rig.store.request("GET", f"/v1/runs/{run}/export?to={name.lower()}").text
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
    stranger.goto(f"{rig.url}/#/new")
    token = stranger.get_by_label("Token")
    expect(token).to_be_focused()
    stranger.keyboard.type("not the token\n")
    expect(stranger.get_by_role("alert")).to_contain_text("does not accept")
    token.fill("not-the-token")
    with stranger.expect_response("**/v1/workers"):
        token.press("Enter")
    expect(stranger.get_by_role("alert")).to_contain_text("does not accept")
    assert stranger.evaluate("sessionStorage.length") == 0
    token.fill(f" {TOKEN} ")
    token.press("Enter")
    expect(stranger.get_by_role("heading", name="New run")).to_be_visible()
    with stranger.context.new_page() as other:
        other.goto(rig.url)
        button(other, "Sign out").click()
        expect(token).to_be_visible()
    take_refusals(complaints, 401)


def test_the_api_reference_lists_every_call_without_a_token(stranger, rig):
    stranger.goto(f"{rig.url}/docs")
    stranger.get_by_text("POST /v1/runs", exact=True).click()
    paths = rig.store.request("GET", "/openapi.json").json()["paths"]
    calls = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert calls <= set(stranger.locator("summary code").all_text_contents())
    expect(stranger.get_by_text("The column to predict").locator("visible=true")).to_be_visible()


def test_the_list_is_paged_and_searched_whole_and_back_returns_to_both(page, rig, complaints):
    wanted = {"objective": "not:offered", "bounds": "0:1"}
    for number in range(27):
        rig.store.start(wanted | {"name": f"trial {number:02}"})
    rows = page.locator(".runs tbody tr")

    def visit_and_return(count):
        expect(rows).to_have_count(count)
        page.get_by_role("link", name="trial 01").click()
        expect(page.get_by_role("heading", name="trial 01")).to_be_visible()
        page.go_back()
        expect(rows).to_have_count(count)

    expect(rows).to_have_count(25)
    button(page, "Older").click()
    visit_and_return(2)
    page.get_by_label("Find a run").fill("TRIAL 0")
    visit_and_return(10)
    expect(page.get_by_label("Find a run")).to_have_value("TRIAL 0")

    page.goto(f"{rig.url}/#/runs/0123456789ab")
    expect(page.get_by_text("There is no run 0123456789ab")).to_be_visible()
    take_refusals(complaints, 404)


@pytest.mark.parametrize("elsewhere", ["docs", "healthz"])
def test_signing_out_reaches_a_tab_that_shows_another_page(stranger, rig, complaints, elsewhere):
    sign_in(stranger, rig)
    stranger.goto(f"{rig.url}/{elsewhere}")
    with stranger.context.new_page() as other:
        sign_in(other, rig)
        button(other, "Sign out").click()
        expect(other.get_by_label("Token")).to_be_visible()
        stranger.wait_for_function("() => localStorage.length")
        stranger.goto(rig.url)
        expect(stranger.get_by_label("Token")).to_be_visible()
        assert TOKEN not in stranger.evaluate("JSON.stringify([sessionStorage, localStorage])")
        sign_in(other, rig)
        stranger.reload()
        expect(button(stranger, "Sign out")).to_be_visible()
    complaints[:] = [text for text in complaints if "401" not in text]  # /healthz has no icon
