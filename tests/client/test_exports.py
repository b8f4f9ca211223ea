"""Each export is run by the tool it is meant for, and must agree with `predict`."""

import csv
import ctypes
import io
import random
import subprocess
from functools import reduce
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pytest
import scipy.special
import sympy
from matplotlib.mathtext import MathTextParser
from openpyxl.formula.translate import Translator
from python_calamine import CalamineWorkbook
from sympy.parsing.latex import parse_latex

from evopool import SymbolicRegressor
from evopool_core.formula.definitions import read_definitions
from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Call, Column, Number, call, columns_used, walk
from evopool_core.formula.functions import FUNCTIONS
from evopool_core.formula.mathml import to_mathml
from evopool_core.formula.parsing import parse_formula
from evopool_core.formula.symbolic import to_sympy
from evopool_core.regression.form.form import Filling
from evopool_core.regression.form.reading import read_form
from evopool_core.regression.model import Model
from evopool_core.regression.model.export import export
from evopool_core.regression.model.outputs import predict_file
from evopool_core.tables import ReadOptions

POINTS = np.random.default_rng(0).uniform(-3, 3, (6, 3)).round(4)
PLAIN = "a,b,c,y\n1,2,4,8\n3,1,2,7\n"
ODD_NAMES = [
    *("E", "I", "N", "S", "gamma", "lambda", "sin", "x1", "T (°C)", "温度", "np", "double", "NAN"),
    *("fabs", "prediction", "Symbol", "<script>", "=SUM(A1)", '*/ """ \\', "coding: utf-7", "_x"),
]


def random_expression(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        numbers = [2.0, -1.0, 3.0, 0.5, -0.37, 1.2345678901234567, 2.5e-7]
        return Column(rng.randrange(3)) if rng.random() < 0.65 else Number(rng.choice(numbers))
    function = FUNCTIONS[rng.choice([*FUNCTIONS, *"+-*/"])]
    arguments = [random_expression(rng, depth - 1) for _ in range(function.arity)]
    if function.name == "pow":
        arguments[1] = Number(rng.choice([2.0, 3.0, -1.0, 1.7, -0.4]))
    if function.arity == 1 and not columns_used(arguments[0]):
        arguments[0] = Column(0)
    if function.takes_magnitude and (rng.random() < 0.7 or not columns_used(arguments[0])):
        arguments[0] = call("abs", arguments[0])
    return Call(function.name, tuple(arguments))


def is_tame(expression):
    """Tools differ on overflow and on 1/0 along the way, and rounding differs with the order."""
    parts = np.array([evaluate(node, POINTS) for node in walk(expression)])
    return not ((abs(parts) > 1e5) | (abs(parts) < 1e-9)).any() and np.isfinite(parts[-1]).any()


@pytest.fixture(scope="module")
def models(model_of):
    rng = random.Random(0)
    expressions = list(filter(is_tame, (random_expression(rng, 4) for _ in range(180))))
    calls = {node.function for e in expressions for node in walk(e) if isinstance(node, Call)}
    assert calls == set(FUNCTIONS) and len(expressions) >= 100
    assert any(np.isnan(evaluate(expression, POINTS)).any() for expression in expressions)
    defined = read_definitions(("soft(x)=erf(x)/2", "clamp(x, top)=min(max(soft(x), -0.3), top)"))
    expressions.append(parse_formula("2.5*clamp(a - b, c)**2 - soft(-c)", "abc", defined))
    form = read_form("K - b/(K + a)**2 + n*f(c)**K", model_of(PLAIN, Column(0)).result.data)
    body = call("*", Number(0.7, True), call("square", Column(2)))
    expressions.append(form.filled(Filling({"K": -1.5, "n": -0.2}, {"f": body})))
    return [model_of(PLAIN, expression) for expression in expressions]


def assert_agrees(model, values, points=POINTS, *, where_defined=False):
    expected = evaluate(model.pick()[1], points)
    rows = np.isfinite(expected) | (not where_defined)
    values = np.broadcast_to(values, expected.shape)[rows]
    np.testing.assert_allclose(values, expected[rows], 1e-9, 1e-9, err_msg=model.result.formula)


def by_python(model, points, formula=None):
    functions = {name: getattr(np, name, None) for name in FUNCTIONS}
    functions |= {"min": np.minimum, "max": np.maximum, "erf": scipy.special.erf}
    with np.errstate(all="ignore"):
        return eval(
            formula or model.result.formula,
            functions | dict(zip(model.names, points.T, strict=True)),
        )


def by_numpy(model, points):
    namespace = {}
    exec(export(model, "numpy").encode(), namespace)
    return namespace["predict"](*points.T[columns_used(model.pick()[1])].tolist())


def by_sympy(expression, model, points):
    """SymPy goes on with complex numbers where a real formula is undefined."""
    with np.errstate(all="ignore"):
        return sympy.lambdify(list(map(sympy.Symbol, model.names)), expression)(*points.T)


def by_c(models, points, folder):
    sources = (
        export(model, "c").replace(" predict(", f" predict{n}(") for n, model in enumerate(models)
    )
    (folder / "all.c").write_text("\n".join(sources) + "\n")
    flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "all.c", "-o", "all.so", "-lm"], cwd=folder, check=True)
    library = ctypes.CDLL(folder / "all.so")
    for n, model in enumerate(models):
        function = library[f"predict{n}"]
        function.restype = ctypes.c_double
        yield [
            function(*map(ctypes.c_double, row)) for row in points[:, columns_used(model.pick()[1])]
        ]


def by_libreoffice(rows, formulas, folder):
    """Give each formula's values for `rows`, filled down as a user would. Errors become NaN."""
    book = openpyxl.Workbook()
    book.active.append(["header"])
    for number, row in enumerate(rows, 2):
        filled = [Translator(formula, "A2").translate_formula(f"A{number}") for formula in formulas]
        book.active.append([*row, *filled])
    book.save(folder / "book.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "ods", "book.xlsx"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    sheet = CalamineWorkbook.from_path(folder / "book.ods").get_sheet_by_index(
        0, load_merged_cells=False
    )
    cells = [row[len(rows[0]) :] for row in sheet.to_python()[1:]]
    return np.array([[np.nan if isinstance(c, str) else c for c in row] for row in cells]).T


def test_the_printed_formula(models):
    for model in models:
        assert_agrees(model, by_python(model, POINTS))


def test_numpy(models):
    for model in models:
        assert_agrees(model, by_numpy(model, POINTS))


def test_sympy_as_text_and_as_an_expression(models):
    for model in models:
        for expression in (
            sympy.sympify(export(model, "sympy")),
            to_sympy(model.pick()[1], model.names),
        ):
            assert_agrees(model, by_sympy(expression, model, POINTS), where_defined=True)


def test_latex(models):
    for model in models:
        text = export(model, "latex-exact").replace(r"\operatorname{erf}", r"\erf")
        parsed = parse_latex(text, backend="antlr")
        for name, meant in ("min", sympy.Min), ("max", sympy.Max), ("erf", sympy.erf):
            parsed = parsed.replace(sympy.Function(name), meant)
        assert_agrees(model, by_sympy(parsed.doit(), model, POINTS), where_defined=True)


def from_mathml(element):
    """Read the drawing back as a person would, with Python's rules of precedence."""
    tag, parts = element.tag.rpartition("}")[2], [from_mathml(child) for child in element]
    spelt = {"\u2212": "-", "\u22c5": "*", "\u00d7": "*", "\u2061": "", "ln": "log"}
    if not parts:
        return spelt.get(element.text, element.text)
    if parts[0] == "|":
        return f"abs({parts[1]})"
    layouts = {
        "mfrac": "(({})/({}))",
        "msup": "{}**({})",
        "msqrt": "sqrt(" + "{}" * len(parts) + ")",
    }
    return layouts.get(tag, "{}" * len(parts)).format(*parts)


def test_mathml(models):
    for model in models:
        text = from_mathml(ElementTree.fromstring(to_mathml(model.pick()[1], model.names)))
        assert_agrees(model, by_python(model, POINTS, text))


def test_mathml_and_latex_show_the_digits_that_matter(model_of):
    line = call("+", call("*", Number(-2.3456789e-7), Column(0)), Number(1.23456789))
    model = Model(model_of(PLAIN, line).result, (line,), measured_digits=([4, 7],))
    assert (
        from_mathml(ElementTree.fromstring(export(model, "mathml"))) == "-2.346*10**(-7)*a+1.234568"
    )
    assert export(model, "latex") == r"-2.346 \times 10^{-7} \cdot a + 1.234568"


def test_c(models, tmp_path):
    for model, values in zip(models, by_c(models, POINTS, tmp_path), strict=True):
        assert_agrees(model, values)


def test_excel(models, tmp_path):
    formulas = [export(model, "excel") for model in models]
    for model, values in zip(
        models, by_libreoffice(POINTS.tolist(), formulas, tmp_path), strict=True
    ):
        assert_agrees(model, values)


def test_excel_with_text_and_gaps_agrees_with_predict(model_of, tmp_path):
    odd = '")&A1&"\nx'
    rows = [["p", odd, 1.5], ["q", "oil", 2.5], ["r", odd, 3.5], ["s", "oil", 4.5]]

    def table(rows):
        text = io.StringIO()
        csv.writer(text).writerows([["name", "kind", "a", "y"], *([*row, 1.5] for row in rows)])
        return text.getvalue()

    model = model_of(table(rows), call("+", Column(0), Column(1)))
    rows += [["t", "tar", 1.5], ["u", "oil", None]]
    (values,) = by_libreoffice(rows, [export(model, "excel")], tmp_path)
    np.testing.assert_equal(values, [1.5, 3.5, 3.5, 5.5, np.nan, np.nan])
    np.testing.assert_equal(values, predict_file(model, table(rows).encode(), ReadOptions()).values)


def test_odd_names_stay_columns(model_of, tmp_path):
    points = np.random.default_rng(1).normal(size=(4, len(ODD_NAMES)))
    text = io.StringIO()
    csv.writer(text).writerows([[*ODD_NAMES, "*/ y \\"], *([*row, 1] for row in points.tolist())])
    terms = [call("*", Number(n + 1.5), Column(n)) for n in range(len(ODD_NAMES))]
    total = reduce(lambda left, right: call("+", left, right), terms)
    model = model_of(text.getvalue(), call("sin", call("abs", total)))
    parsed = sympy.sympify(export(model, "sympy"))
    assert {symbol.name for symbol in parsed.free_symbols} == set(model.names)
    for values in (
        by_python(model, points),
        by_numpy(model, points),
        by_sympy(parsed, model, points),
        by_sympy(to_sympy(model.pick()[1], model.names), model, points),
        *by_c([model], points, tmp_path),
    ):
        assert_agrees(model, values, points)
    latex = export(model, "latex")
    assert all(name in latex for name in (r"\gamma", r"\lambda", "x_{1}", r"\mathit{T\_C}"))
    MathTextParser("path").parse(f"${latex.replace('温度', 'T')}$")
    drawn = ElementTree.fromstring(export(model, "mathml"))
    names = [name.text for name in drawn.findall(".//{*}mi")]
    assert len(names) == 1 + len(ODD_NAMES)
    assert {"script", "T_C", "温度", "sin_", "\u03bb", "SUM_A1"} <= set(names)


def test_sympy_keeps_an_exponential_of_a_timestamp_in_one_piece(model_of):
    model = model_of(
        PLAIN, call("exp", call("*", Number(1e-3), call("-", Column(0), Number(1.7e9))))
    )
    points = POINTS + 1.7e9
    assert_agrees(model, by_sympy(to_sympy(model.pick()[1], model.names), model, points), points)


@pytest.mark.parametrize(
    "formula",
    ["exp(0.5*a - 1000.25)", "3*b/(1 + 2*exp(-0.5*(a - 2000.5)))", "exp(0.5*a - 1e3)*exp(0.1*b)"],
)
def test_sympy_keeps_any_exponential_far_from_zero_finite(model_of, formula):
    model, points = (
        model_of(PLAIN, parse_formula(formula, ["a", "b", "c"])),
        np.add(POINTS, [2000, 0, 0]),
    )
    for parsed in (sympy.sympify(export(model, "sympy")), to_sympy(model.pick()[1], model.names)):
        assert_agrees(model, by_sympy(parsed, model, points), points)


def test_a_constant_in_numpy_is_given_for_each_row(model_of):
    exec(export(model_of(PLAIN, Number(7.0)), "numpy"), module := {})
    assert (
        module["predict"](*POINTS.T).tolist() == module["predict"](b=range(6)).tolist() == [7] * 6
    )
    assert module["predict"]() == 7


def test_a_number_that_stands_for_a_gap_gives_nan(model_of, tmp_path):
    model = model_of(PLAIN, call("+", Column(0), Column(2)), missing=["-999", "Bad", "1e30"])
    points = np.array([[1, -999, 2], [-999, 1, 2], [1, 1, 1e30]])
    (tmp_path / "m.json").write_bytes(model.to_json())
    for values in (
        by_numpy(model, points),
        by_sympy(sympy.sympify(export(model, "sympy")), model, points),
        by_sympy(SymbolicRegressor.load(tmp_path / "m.json").to_sympy(), model, points),
        *by_c([model], points, tmp_path),
        *by_libreoffice(points.tolist(), [export(model, "excel")], tmp_path),
    ):
        np.testing.assert_equal(values, [3, np.nan, np.nan])


@pytest.mark.parametrize("to", ["numpy", "c"])
def test_code_notes_the_ranges_of_its_inputs(model_of, to):
    code = export(model_of(PLAIN, call("+", Column(0), Column(2))), to)
    assert "a: 1.0 to 3.0 in training" in code and "c: 2.0 to 4.0 in training" in code
    assert " b" not in code
