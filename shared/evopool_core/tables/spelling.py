"""How people write numbers, dates and gaps. The patterns suit both Python's `re` and Arrow."""

import re
from collections.abc import Collection, Iterable
from typing import Literal

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N", "?")
# In a column of text, any of these may be a value like the others.
MISSING_NUMBER = (
    *("-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "none", "missing", "nat"),
    *("na", "n/a", "n.a.", "nan", "-nan", "null", "#nv", "#div/0!", "#value!", "#num!", "#ref!"),
)
_CODE = re.compile("(?!(?:YES|NO|TRUE|FALSE|ON|OFF|LOW|HIGH|MALE|PASS|FAIL)$)[A-Z]{2,5}")

Mark = Literal[".", ","]
MINUS = "\N{MINUS SIGN}\N{EN DASH}"
SPACERS = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
GROUPERS = SPACERS + "'\N{RIGHT SINGLE QUOTATION MARK}"
CURRENCIES = "$€£¥₹"
UNIT = "%|[A-Za-zµμ°Ω][A-Za-zµμ°Ω/²³]{0,9}"


def number_pattern(decimal: Mark) -> str:
    """A number with this decimal mark, its thousands perhaps grouped, but without a unit."""
    other = "," if decimal == "." else "."
    grouped = (
        f"[1-9][0-9]{{0,2}}(?:[{other}{GROUPERS}][0-9]{{3}})+"
        f"|[1-9][0-9]?(?:[{other}][0-9]{{2}})+[{other}][0-9]{{3}}"  # lakhs and crores
    )
    digits = f"(?:(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    exponent = f"(?:[eEdD][-+{MINUS}]?[0-9]+)?"
    return rf"(?:[-+{MINUS}]?{digits}{exponent}|\({digits}\)|{digits}-)"  # accountants' minus


def either_way_pattern(mark: Mark) -> str:
    """Numbers such as 1.234 or 12, which do not show whether `mark` is the decimal mark."""
    return f"^[-+{MINUS}(]?(?:[0-9]{{1,3}}|[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}})[-)]?$"


_NUMBER = f"(?:{number_pattern('.')}|{number_pattern(',')})"
_MARKS: tuple[Mark, Mark] = (".", ",")
_IN = {mark: re.compile(number_pattern(mark)) for mark in _MARKS}
_PLAIN = {mark: re.compile(f" *[-+]?[0-9{mark}]+(?:[eE][-+]?[0-9]+)? *") for mark in _MARKS}
_QUANTITY = re.compile(
    rf"[-(]?(?P<before>[{CURRENCIES}])\s?{_NUMBER}\)?|{_NUMBER}\s?(?P<after>[{CURRENCIES}]|{UNIT})?"
)
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?z| ?[-+]\d\d:?\d\d| [a-z]{3,4})?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|\d{4}[-/][01]\d|[01]?\d/\d{4}"
    rf"|(?:\d\d?\.?[- /]?)?{_MONTH}[- /]?(?:\d\d?,? )?\d{{2,4}}"
)
_DATE = re.compile(rf"(?:[a-z]{{3,9}},? )?(?:{_DAY})(?:(?:,? +|t){_CLOCK})?|{_CLOCK}", re.I)
_LONGEST_VALUE = 400  # float64's largest number, written out in full, fits


def is_missing(cell: str, more: Collection[str] = ()) -> bool:
    return cell in MISSING or cell.casefold() in MISSING_NUMBER or cell in more


def are_codes(texts: Iterable[str]) -> bool:
    """Whether most texts, gaps aside, are such as EU and APAC, so that NA would be one too."""
    is_code = [bool(_CODE.fullmatch(text)) for text in texts if text not in MISSING]
    return 2 * sum(is_code) > len(is_code) or not is_code


def unit_of(cell: str) -> str | None:
    """Give what stands beside a number ("" for nothing), or None if the cell is no number."""
    match = _QUANTITY.fullmatch(cell) if len(cell) <= _LONGEST_VALUE else None
    return match and (match["before"] or match["after"] or "")


def proven_marks(cells: Iterable[str]) -> set[Mark]:
    """Give the marks that some cell shows to be decimal: 1.5 does, and 1.234 does not."""
    written = {cell.strip() for cell in cells if len(cell) <= _LONGEST_VALUE}
    return {
        mark
        for mark, other in (_MARKS, _MARKS[::-1])
        if any(
            _IN[mark].fullmatch(cell) and not _IN[other].fullmatch(cell)
            for cell in written
            if mark in cell
        )
    }


def is_plain(cells: Iterable[str], decimal: Mark, missing: Collection[str]) -> bool:
    """Whether the cells, gaps aside, are numbers as programs write them."""
    numbers = set(cells) - {*MISSING, *missing}
    return bool(numbers) and all(map(_PLAIN[decimal].fullmatch, numbers))


def is_date(cell: str) -> bool:
    return len(cell) <= _LONGEST_VALUE and _DATE.fullmatch(cell) is not None
