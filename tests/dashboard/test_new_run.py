"""The page that starts a run. What counts is what the run was given, so none needs a worker."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from evopool_core.regression.loss import LOSSES
from evopool_core.regression.search.settings import PRESETS
from tests.dashboard.steps import button, csv_of, fits_the_width, take_refusals, upload
from tests.rigs.browser import PHONE

A, B, C = np.random.default_rng(0).uniform(1, 9, (3, 40)).round(3)


@pytest.fixture
def form(page, rig):
    page.goto(f"{rig.url}/#/new")
    return page


def started(page, rig):
    button(page, "Start").click()
    page.wait_for_url("**/runs/*")
    return rig.cluster.model(page.url.split("/")[-1]).result


def inputs(result):
    return [variable.name for variable in result.data.inputs]


def unfold(page, title):
    page.locator("summary", has_text=title).click()


def role(page, name):
    return page.get_by_label(f"Role of {name}", exact=True)


def workbook(**sheets):
    with pd.ExcelWriter(content := io.BytesIO()) as writer:
        for name, columns in sheets.items():
            pd.DataFrame(columns).to_excel(writer, sheet_name=name, index=False)
    return content.getvalue()


def test_sheets_are_listed_and_choices_outlast_a_new_reading(form, rig):
    spring = {"y": A, "a": B, "b": C, "z": A * B}
    autumn = {name: values[:30] for name, values in spring.items()}
    upload(form, workbook(Spring=spring, Other={"p": A, "q": B}, Autumn=autumn), "t.xlsx")
    sheet = form.get_by_label(re.compile("^Sheet"))
    expect(sheet.locator("option")).to_have_text(["Spring", "Other", "Autumn"])
    form.get_by_label("Column to predict").select_option("y")
    role(form, "b").select_option("unused")

    sheet.select_option("Other")
    expect(form.get_by_role("alert")).to_have_text("Choose the column to predict")
    sheet.select_option("Autumn")
    unfold(form, "Reading the file")
    form.get_by_label("Decimal mark").select_option(",")
    expect(form.get_by_text("Predicting y from 2 columns. Of 30 rows")).to_be_visible()
    result = started(form, rig)
    assert (result.data.target, inputs(result), result.data.sheet) == ("y", ["a", "z"], "Autumn")


def test_a_decimal_mark_belongs_to_one_file(form, rig):
    table = csv_of(a=[f"{a:.3f}" for a in A], y=[f"{b:.3f}" for b in B])
    upload(form, table)
    unfold(form, "Reading the file")
    form.get_by_label("Decimal mark").select_option(",")
    first = form.locator(".column code").first
    expect(first).to_contain_text(f"{1000 * A[0]:.0f} · ")
    upload(form, table, "other.csv")
    expect(first).to_contain_text(f"{A[0]} · ")
    assert started(form, rig).data.inputs[0].high < 10


def test_stray_words_are_ticked_and_typed_ones_are_split(form, rig, complaints):
    upload(form, "")
    expect(form.get_by_role("alert")).to_contain_text("empty")
    take_refusals(complaints, 422)

    form.set_viewport_size(PHONE)
    upload(form, csv_of(a=[-999, -888, *A[2:]], y=[*B[:7], "Bad", '"no, sorry"', *B[9:]]))
    expect(form.get_by_role("alert")).to_contain_text("but also 'Bad'")
    button(form, "Start").click()
    expect(form.get_by_role("alert")).to_be_in_viewport()
    unfold(form, "Reading the file")
    typed = form.get_by_role("textbox", name="Missing values")
    for text, count in (('"missing": ["-999"]', 1), ("-999, -888", 2)):
        typed.fill(text)
        typed.press("Enter")
        expect(form.locator(".column").first).to_contain_text(f"numbers, {count} missing")
    for word in ("no, sorry", "Bad"):
        form.get_by_role("checkbox", name=word).check()
    expect(form.get_by_text("Left out 4 rows")).to_be_visible()
    assert fits_the_width(form)
    assert set(started(form, rig).data.missing) == {"-999", "-888", "Bad", "no, sorry"}


def test_a_few_of_many_columns_take_a_few_clicks(form, rig):
    values = np.random.default_rng(0).normal(size=(200, 12)).round(2)
    names = [f"{'keep' if n % 66 == 1 else 'other'}{n}" for n in range(199)] + ["y"]
    upload(form, csv_of(**dict(zip(names, values, strict=True))))
    button(form, "Use none").click()
    expect(form.get_by_role("alert")).to_contain_text("No column is left")
    form.get_by_label("Filter the columns").fill("KEEP")
    button(form, "Use all").click()
    result = started(form, rig)
    assert (result.data.target, inputs(result)) == ("y", ["keep1", "keep67", "keep133"])


def test_each_column_has_a_role_a_direction_and_a_unit(form, rig):
    rows = np.arange(40)
    upload(form, csv_of(id=rows, rig=rows // 4, kind=rows % 3, time=A, way=B * A, speed=B))
    expect(role(form, "id")).to_have_value("unused")
    for name, wanted in {"id": "input", "rig": "group", "kind": "label", "way": "target"}.items():
        role(form, name).select_option(wanted)
    expect(form.get_by_text("Predicting way, speed from 3 columns")).to_be_visible()
    role(form, "speed").select_option("input")
    form.get_by_label("Directions and units").check()
    form.get_by_label("Direction of time").select_option("only rises")
    for name, unit in {"time": "s", "way": "m", "speed": "m/s"}.items():
        form.get_by_label(f"Unit of {name}").fill(unit)
    result = started(form, rig)
    assert (result.data.target, result.data.targets, result.data.group) == ("way", (), "rig")
    assert inputs(result) == ["id", "kind_0", "kind_1", "kind_2", "time", "speed"]
    assert result.settings["increasing"] == ["time"]
    assert result.units == {"time": "s", "way": "m", "speed": "m/s"}


def test_a_fields_error_stands_beside_it_in_its_own_words(form, rig, complaints):
    upload(form, csv_of(a=A, y=B))
    for title in ("The formula", "Testing"):
        unfold(form, title)
    assert form.get_by_label("Preset").locator("option").all_text_contents() == list(PRESETS)
    losses = form.get_by_role("combobox", name="Loss")
    assert set(LOSSES) < set(losses.evaluate("list => [...list.options].map(one => one.value)"))
    losses.select_option("a quantile…")
    for label, wrong, words, right in [
        ("Share held back", "2", "^It should be less than 1", "0.5"),
        ("Folds", "1", "^“Folds” is from 2 to", "3"),
        ("Functions", ",", "^It should have at least 1 item", ""),
        ("Functions", "+ sqr", "did you mean 'sqrt'", ""),
        ("The loss, typed", "quantile:9", "quantile", "quantile:0.8"),
        ("Form", "k*bump(a)", "^The form cannot be read", "k*a + f(a)"),
    ]:
        control = form.get_by_label(re.compile(f"^{label}(?!ula)"))
        control.fill(wrong)
        button(form, "Start").click()
        expect(control).to_have_accessible_description(re.compile(words))
        expect(form.get_by_role("alert")).to_be_in_viewport()
        control.fill(right)
    result = started(form, rig)
    assert (result.settings["form"], result.settings["loss"]) == ("k*a + f(a)", "quantile:0.8")
    assert (result.data.test_rows, result.settings["folds"]) == (20, 3)
    take_refusals(complaints, *[422] * len(complaints))


def test_start_is_pressed_again_after_a_lost_reply_and_there_is_one_run(form, rig, complaints):
    upload(form, csv_of(a=A, ill=(B > 5).astype(int)))
    form.get_by_label("Its numbers are classes").check()
    form.route("**/v1/runs", lambda route: (route.fetch(), route.abort()), times=1)
    button(form, "Start").click()
    expect(form.get_by_role("alert")).to_contain_text("does not answer")
    assert len(list(rig.store.runs())) == 1
    assert started(form, rig).data.classes == ("0", "1")
    assert len(list(rig.store.runs())) == 1
    assert "ERR_FAILED" in complaints.pop()
