"""The names under which columns appear in formulas."""

import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Sequence

from evopool_core.errors import InputError

LONGEST_MADE_NAME = 24
# The names that typeset formulas show as a Greek letter, or with a subscript.
GREEK = frozenset({
    "alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa",
    "lambda_", "mu", "nu", "xi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi", "omega",
    "Gamma", "Delta", "Theta", "Lambda", "Xi", "Sigma", "Phi", "Psi", "Omega",
})  # fmt: skip
NUMBERED = re.compile(r"([A-Za-z])([0-9]+)")
_SIGNS = str.maketrans({
    "+": " plus ", "<": " below ", ">": " above ", "≤": " up to ", "≥": " from ", "=": " eq ",
    "*": " star ", "#": " sharp ", "'": " prime ", "/": " per ",
})  # fmt: skip
_MINUS = re.compile(r"(?<!\w)[-\u2212]|[-\u2212](?!\w)")  # between two words it is a hyphen
# Stored models and runs hold the names that this gave, so a new function never joins the list.
_RESERVED = frozenset({
    *keyword.kwlist, "__debug__",
    "pow", "neg", "square", "sqrt", "abs", "exp", "log", "sin", "cos", "tan", "tanh",
})  # fmt: skip


def is_formula_name(name: str) -> bool:
    """Whether Python reads `name` as this very variable, and it is not reserved."""
    return (
        name.isidentifier()
        and name not in _RESERVED
        and unicodedata.normalize("NFKC", name) == name
    )


def check_not_hidden(functions: Iterable[str], names: Container[str]) -> None:
    """Refuse a function whose name a column has, since no formula could be run with both."""
    for function in functions:
        if function in names:
            raise InputError(
                f"{function!r} is both a function and a column: rename the column, or do without "
                "the function"
            )


def formula_names(labels: Sequence[str], *, spell_out: bool = True) -> list[str]:
    """Give each label a distinct identifier: its own text where that is one."""
    own = {label for label in labels if is_formula_name(label)}
    made = [label if label in own else _readable(label) for label in labels]
    if spell_out:  # where A+ and A- would both be A
        uses = Counter(made)
        made = [
            _spelt_out(label) if uses[name] > 1 and label not in own else name
            for label, name in zip(labels, made, strict=True)
        ]
    return made_distinct(made, keep=[label in own for label in labels])


def made_distinct(names: Sequence[str], keep: Sequence[bool] | None = None) -> list[str]:
    """Number the repeats: a, a_2, a_3. The names marked in `keep` have the first claim."""
    order = sorted(range(len(names)), key=lambda place: keep is not None and not keep[place])
    distinct, taken = list(names), set(names)
    repeats: dict[str, int] = {}
    for place in order:
        name = names[place]
        if name in repeats:
            while distinct[place] in taken:
                repeats[name] += 1
                distinct[place] = f"{name}_{repeats[name]}"
            taken.add(distinct[place])
        repeats.setdefault(name, 1)
    return distinct


def _readable(label: str) -> str:
    name = _joined_words(label)
    if len(name) > LONGEST_MADE_NAME:  # the brackets of a long label hold units and remarks
        name = _joined_words(re.split(r"[(\[]", label)[0]) or name
    return _identifier(name[: 2 * LONGEST_MADE_NAME])


def _spelt_out(label: str) -> str:
    name = _joined_words(_MINUS.sub(" minus ", label).translate(_SIGNS))
    kept = 2 * LONGEST_MADE_NAME  # long labels mostly differ at their ends
    return _identifier(name if len(name) <= 2 * kept else f"{name[:kept]}_{name[-kept:]}")


def _identifier(name: str) -> str:
    name = name.rstrip("_") or "column"
    if not name[0].isidentifier():
        name = "x_" + name
    return name if is_formula_name(name) else name + "_"


def _joined_words(label: str) -> str:
    label = unicodedata.normalize("NFKC", label.replace("%", " pct "))
    return "_".join("".join(c if f"a{c}".isidentifier() else " " for c in label).split())
