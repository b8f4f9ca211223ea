"""A formula as MathML that wraps.

Browsers break no lines within one <math>, so it is cut into several, and whatever is too wide for a
line is opened up into its parts.
"""

from xml.etree.ElementTree import Element, fromstring, tostring

from markupsafe import Markup


def typeset(mathml: str, room: int) -> Markup | None:
    """`room` is a line's width in characters. Give None if some part cannot be made to fit."""
    formula = fromstring(mathml)
    for node in formula.iter():
        node.tag = node.tag.rpartition("}")[2]
    pieces: list[list[Element]] = [[]]
    for part in _parts_of_row(formula, room):
        is_full = sum(map(_width, (*pieces[-1], part))) > room
        if pieces[-1] and (is_full or _starts_with_operator(part)):
            pieces.append([])
        pieces[-1].append(part)
    if any(_width(part) > room for piece in pieces for part in piece):
        return None
    lines = (_node("math", *piece) for piece in pieces)
    return Markup("".join(tostring(line, "unicode", short_empty_elements=False) for line in lines))


def _parts(node: Element, room: int) -> list[Element]:
    if _width(node) <= room:
        return [node]
    match node.tag, list(node):
        case "mrow", _:
            return _parts_of_row(node, room)
        case "msqrt", _:
            return [_leaf("mtext", "√"), *_bracketed(_parts_of_row(node, room))]
        case "mfrac", [above, below]:
            over, under = (_bracketed(_parts(half, room)) for half in (above, below))
            return [*over, _leaf("mo", "/", form="infix"), *under]
        case "msup", [base, power]:
            *first, last = _parts(base, room)
            if _width(last) + _width(power) <= room:
                return [*first, _node("msup", last, power)]
            return [*first, last, _leaf("mtext", "^"), *_bracketed(_parts(power, room))]
    return [node]


def _parts_of_row(row: Element, room: int) -> list[Element]:
    parts: list[Element] = []
    for child in row:
        sign = child.text if child.tag == "mo" else None
        if parts and parts[-1].text == "\N{FUNCTION APPLICATION}":
            parts += _parts_of_row(child, room)  # a function's name keeps its opening bracket
        elif sign == "⋅":
            parts.append(_leaf("mo", sign, form="infix"))
        else:
            parts += [_bracket(sign)] if sign in ("(", ")", "|") else _parts(child, room)
    return parts


def _width(node: Element) -> float:
    if not len(node):
        return len(node.text or "") + (node.tag == "mo") / 2
    return max(map(_width, node)) if node.tag == "mfrac" else sum(map(_width, node))


def _starts_with_operator(part: Element) -> bool:
    return (part[0] if part.tag == "mrow" else part).get("form") == "infix"


def _bracketed(parts: list[Element]) -> list[Element]:
    is_atom = len(parts) == 1 and not any(len(node) > 1 for node in parts[0].iter())
    return parts if is_atom else [_bracket("("), *parts, _bracket(")")]


def _bracket(sign: str) -> Element:
    """Its partner may be on another line, so it cannot stretch to what they enclose."""
    return _leaf("mtext", sign, **{"class": "bracket"})


def _leaf(tag: str, text: str, **attributes: str) -> Element:
    leaf = Element(tag, attributes)
    leaf.text = text
    return leaf


def _node(tag: str, *children: Element) -> Element:
    node = Element(tag)
    node.extend(children)
    return node
