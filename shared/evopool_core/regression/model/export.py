"""A model's formula for other tools. A table's own text appears only in comments and strings."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import groupby, product

from evopool_core.errors import InputError
from evopool_core.formula import printing
from evopool_core.formula.expression import Expression, columns_used, sum_of
from evopool_core.formula.mathml import to_mathml
from evopool_core.formula.names import GREEK, NUMBERED, made_distinct
from evopool_core.formula.printing import print_in
from evopool_core.regression.data.summary import DataSummary, Input
from evopool_core.regression.model.file import Model
from evopool_core.regression.model.links import SCORE, SOFTMAX, probabilities_of

LONGEST_EXCEL_FORMULA = 8192
# Keywords, the macros that compilers predefine, and what the function's body uses.
_TAKEN_IN_C = frozenset({
    "alignas", "alignof", "asm", "auto", "bool", "break", "case", "char", "const", "constexpr",
    "continue", "default", "do", "double", "else", "enum", "extern", "false", "float", "for",
    "goto", "if", "inline", "int", "long", "nullptr", "register", "restrict", "return", "short",
    "signed", "sizeof", "static", "struct", "switch", "true", "typedef", "typeof", "union",
    "unsigned", "void", "volatile", "while",
    "errno", "i386", "linux", "unix", "math_errhandling",
    "fabs", "isfinite", "prediction",
})  # fmt: skip
_C_CHOICES = """\
#ifndef EVOPOOL_CHOICES
#define EVOPOOL_CHOICES
// Unlike fmin and fmax, these are undefined where either argument is.
static inline double LESSER(double a, double b) { return a < b || isnan(a) ? a : b; }
static inline double GREATER(double a, double b) { return a > b || isnan(a) ? a : b; }
#endif

"""
_NUMPY_LINKS = {
    "identity": "return prediction",
    "logit": "return 1 / (1 + np.exp(-prediction[..., 0]))",
    "softmax": "prediction = np.exp(prediction - prediction.max(axis=-1, keepdims=True))\n"
    "    return prediction / prediction.sum(axis=-1, keepdims=True)",
}
_C_SOFTMAX = """\
    {
        double most = prediction[0], total = 0;
        for (int k = 1; k < COUNT; k++) if (prediction[k] > most) most = prediction[k];
        for (int k = 0; k < COUNT; k++) total += prediction[k] = exp(prediction[k] - most);
        for (int k = 0; k < COUNT; k++) prediction[k] /= total;
    }
"""


@dataclass(frozen=True)
class _Formula:
    expression: Expression
    data: DataSummary
    names: list[str]  # of its inputs, and then of any named constants
    units: Mapping[str, str]
    function: str = "predict"

    @property
    def used(self) -> list[int]:
        return columns_used(self.expression)

    @property
    def gaps(self) -> list[tuple[int, float]]:
        return gap_values(self.data, self.expression)

    def comment(self, start: str, names: list[str]) -> str:
        """Say what is predicted, and over what range of each input it was fitted."""

        def unit(name: str) -> str:
            return f" (in {self.units[name]!r})" if name in self.units else ""

        target = f"{self.data.subject!r}{unit(self.data.target)}"
        lines = [f"Predicts {target}, or NaN where the formula is undefined."]
        for place in self.used:
            variable = self.data.inputs[place]
            line = f"  {names[place]}{unit(variable.name)}: "
            if names[place] != variable.column:
                line += f"{variable.meaning}; "
            lines.append(line + f"{variable.low!r} to {variable.high!r} in training")
        return "".join(f"{start} {line}\n" for line in lines)


def export(model: Model, to: str, size: int | None = None) -> str:
    """Print the front's formula of this size, by default the chosen one, for the tool `to`."""
    if to not in EXPORTS:
        raise InputError(f"cannot export to {to!r}: choose from {', '.join(EXPORTS)}")
    model.pick_all(size)
    first, *further = model.outputs
    formulas = [_formula(first, to, size), *(_formula(one, to, None) for one in further)]
    if to in _PROGRAMS:
        return _PROGRAMS[to](formulas)
    kind, classes = to.partition("-")[0], model.result.data.classes
    if len(classes) > 2 and kind in SOFTMAX:  # written out for each class, nobody could read it
        return "\n".join(
            [*(_score(f, kind, at) for at, f in enumerate(formulas, 1)), SOFTMAX[kind]]
        )
    if classes:
        linked = probabilities_of([one.expression for one in formulas], capped=to == "excel")
        formulas = [replace(one, expression=e) for one, e in zip(formulas, linked, strict=True)]
    return "\n".join(map(_WRITERS[to], formulas))


def _score(formula: _Formula, kind: str, number: int) -> str:
    text, start = _WRITERS[kind](formula), SCORE[kind].format(number)
    return start + text if kind == "latex" else text.replace(">", ">" + start, 1)


def _formula(model: Model, to: str, size: int | None) -> _Formula:
    (entry, expression), names = model.pick(size), model.names
    if to in ("latex", "mathml"):  # these are for reading
        expression = model.shown(entry)
    elif to == "latex-named":
        if entry.size != model.result.size:
            raise InputError("only the chosen formula's constants have names")
        expression, names = model.named()
    return _Formula(expression, model.result.data, names, model.result.units)


def gap_values(data: DataSummary, expression: Expression) -> list[tuple[int, float]]:
    """Pair each of the formula's columns of numbers with each number that stands for a gap."""
    numeric = [place for place in columns_used(expression) if data.inputs[place].level is None]
    return list(product(numeric, data.missing_numbers))


def cell_of(variable: Input) -> str:
    """The cell of its column in the first row under a header, in the table that was fitted."""
    letters, rest = "", variable.position + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}2"


def _sympy(formula: _Formula) -> str:
    from evopool_core.formula.symbolic import to_sympy_text

    names = [variable.name for variable in formula.data.inputs]
    return to_sympy_text(formula.expression, names, formula.gaps)


def _latex(formula: _Formula) -> str:
    return print_in(printing.LATEX, formula.expression, list(map(_latex_name, formula.names)))


def _latex_name(name: str) -> str:
    if by_label := re.fullmatch(r"(\w+)\[(\w+)\]", name):
        return f"{{{_latex_name(by_label[1])}}}_{{{_latex_name(by_label[2])}}}"
    if name in GREEK:
        return "\\" + name.removesuffix("_")
    if numbered := NUMBERED.fullmatch(name):
        return f"{numbered[1]}_{{{numbered[2]}}}"
    if re.fullmatch("[A-Za-z]", name):
        return name
    escaped = name.replace("_", r"\_")  # an identifier holds no other special character
    return rf"\mathit{{{escaped}}}" if name.isascii() else rf"\text{{{escaped}}}"


def _mathml(formula: _Formula) -> str:
    return to_mathml(formula.expression, formula.names)


def _numpy_program(formulas: list[_Formula]) -> str:
    names, data = _renamed(formulas[0], _numpy_name), formulas[0].data
    parts, whole = _as_functions(formulas, names)
    functions = list(map(_numpy, parts))
    if whole:
        used = [names[place] for place in whole.used]
        # Constants alone are given once for each row of whichever columns there are.
        each = (_call(p, names) if used else f"{p.function}({', '.join(names)})" for p in parts)
        calls = "".join(f"        {one},\n" for one in each)
        steps = f"prediction = np.stack(np.broadcast_arrays(\n{calls}    ), axis=-1)\n    "
        steps += _NUMPY_LINKS[data.link]
        functions.append(
            f"# {outputs_sentence(data)}\n"
            '@np.errstate(all="ignore")\n'
            f"def predict({', '.join(used or (f'{name}=0' for name in names))}):\n    {steps}"
        )
    imports = "import math\n\n" * any("math.erf" in text for text in functions)
    return "\n\n\n".join([f"{imports}import numpy as np", *functions])


def _c_program(formulas: list[_Formula]) -> str:
    names, data = _renamed(formulas[0], _c_name), formulas[0].data
    parts, whole = _as_functions(formulas, names)
    functions = list(map(_c, parts))
    if whole:
        parameters = [f"double {names[place]}" for place in whole.used]
        head = f"void predict({', '.join([*parameters, f'double prediction[{len(parts)}]'])})"
        body = "".join(f"    prediction[{k}] = {_call(p, names)};\n" for k, p in enumerate(parts))
        if len(data.classes) == 2:
            head = f"double predict({', '.join(parameters) or 'void'})"
            body = f"    return 1 / (1 + exp(-{_call(parts[0], names)}));\n"
        elif data.classes:
            body += _C_SOFTMAX.replace("COUNT", str(len(parts)))
        functions.append(f"// {outputs_sentence(data)}\n{head}\n{{\n{body}}}")
    text = "\n\n".join(functions)
    choices = _C_CHOICES if re.search(r"(LESSER|GREATER)[(]", text) else ""
    return f"#include <math.h>\n\n{choices}{text}"


def _as_functions(
    formulas: list[_Formula], names: list[str]
) -> tuple[list[_Formula], _Formula | None]:
    """Unless a lone formula is the prediction, name each, and give one with all their inputs."""
    first = formulas[0]
    if not (first.data.classes or first.data.targets):
        return formulas, None
    own = made_distinct([*names, *(f"formula_{k + 1}" for k in range(len(formulas)))])[len(names) :]
    whole = sum_of(one.expression for one in formulas)
    parts = [replace(one, function=name) for one, name in zip(formulas, own, strict=True)]
    return parts, replace(first, expression=whole)


def _call(formula: _Formula, names: list[str]) -> str:
    return f"{formula.function}({', '.join(names[place] for place in formula.used)})"


def outputs_sentence(data: DataSummary) -> str:
    if len(data.classes) == 2:
        return f"Gives the probability that {data.target!r} is {data.classes[1]!r}."
    listed = ", ".join(map(repr, data.classes or data.targets))
    return f"Gives {'the probabilities of ' * bool(data.classes)}{listed}, in this order."


def _numpy_name(name: str) -> str:
    return f"{name}_" if name in ("np", "math") else name


def _numpy(formula: _Formula) -> str:
    names = _renamed(formula, _numpy_name)
    parameters = [names[place] for place in formula.used]
    conversions = "".join(f"    {p} = np.asarray({p}, dtype=np.float64)\n" for p in parameters)
    text = print_in(printing.NUMPY, formula.expression, names)
    if not parameters:  # a constant, once for each row of whichever columns are given
        parameters = [f"{name}=0" for name in names]
        shapes = ", ".join(f"np.shape({name})" for name in names)
        text = f"np.full(np.broadcast_shapes({shapes}), {text}, np.float64)"
    checks = "".join(f" & ({names[place]} != {value!r})" for place, value in formula.gaps)
    return (
        f"{formula.comment('#', names)}"
        '@np.errstate(all="ignore")\n'
        f"def {formula.function}({', '.join(parameters)}):\n"
        f"{conversions}"
        f"    prediction = {text}\n"
        f"    return np.where(np.isfinite(prediction){checks}, prediction, np.nan)"
    )


def _c(formula: _Formula) -> str:
    names = _renamed(formula, _c_name)
    parameters = ", ".join(f"double {names[place]}" for place in formula.used)
    checks = "".join(f" && {names[place]} != {value!r}" for place, value in formula.gaps)
    text = print_in(printing.C, formula.expression, names)
    return (
        f"{formula.comment('//', names)}"
        f"double {formula.function}({parameters or 'void'})\n"
        "{\n"
        f"    const double prediction = {text};\n"
        f"    return isfinite(prediction){checks} ? prediction : NAN;\n"
        "}"
    )


def _c_name(name: str) -> str:
    if not name.isascii() or name.startswith("_"):
        return "input"
    could_be_macro = re.match(r"[A-Z]{3}|M_|FP_", name)
    return f"{name}_" if name in _TAKEN_IN_C or could_be_macro else name


def _renamed(formula: _Formula, rename: Callable[[str], str]) -> list[str]:
    own = [variable.name for variable in formula.data.inputs]
    return made_distinct(list(map(rename, own)), keep=[rename(name) == name for name in own])


def _excel(formula: _Formula) -> str:
    inputs, levels = formula.data.inputs, formula.data.levels
    names = [
        cell_of(i) if i.level is None else f"IF({_holds(i, i.level, levels[i.column])},1,0)"
        for i in inputs
    ]
    text = print_in(printing.EXCEL, formula.expression, names)
    # A spreadsheet would take an empty cell for 0, and an unknown text for none of the known.
    used = [inputs[place] for place in formula.used]
    cells = [cell_of(i) for i in used if i.level is None]
    checks = [f"COUNT({','.join(cells)})={len(cells)}"] if cells else []
    checks += [f"{cell_of(inputs[place])}<>{printing.EXCEL.number(v)}" for place, v in formula.gaps]
    for column, variable in {i.column: i for i in used if i.level is not None}.items():
        known = levels[column]
        checks.append(f"OR({','.join(_holds(variable, level, known) for level in known)})")
    if checks:
        condition = checks[0] if len(checks) == 1 else f"AND({','.join(checks)})"
        text = f"IF({condition},{text},NA())"
    if len(text) >= LONGEST_EXCEL_FORMULA:
        raise InputError("this formula is too long for Excel: pick a smaller one by its size")
    return "=" + text


def _holds(variable: Input, level: str, levels: tuple[str, ...]) -> str:
    pieces = [
        '"' + "".join(run).replace('"', '""') + '"'
        if printable
        else "&".join(f"{'' if c.isascii() else 'UNI'}CHAR({ord(c)})" for c in run)
        for printable, run in groupby(re.sub(" +", " ", level), str.isprintable)
    ]
    cell, text = f"TRIM({cell_of(variable)})", "&".join(pieces) or '""'
    case_matters = len({level.casefold() for level in levels}) < len(levels)
    return f"EXACT({cell},{text})" if case_matters else f"{cell}={text}"


_WRITERS = {
    "sympy": _sympy,
    "latex": _latex,
    "latex-exact": _latex,
    "latex-named": _latex,
    "mathml": _mathml,
    "excel": _excel,
}
_PROGRAMS = {"numpy": _numpy_program, "c": _c_program}
EXPORTS = ("sympy", "latex", "latex-exact", "latex-named", "mathml", "numpy", "c", "excel")
