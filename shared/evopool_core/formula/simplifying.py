"""Shortens an expression without changing its value anywhere in a box of inputs."""

import math

import numpy as np

from evopool_core.formula import algebra
from evopool_core.formula.algebra import (
    COLUMN,
    FUNCTION,
    GROUP,
    Base,
    Sum,
    add,
    atom,
    number,
    scale,
)
from evopool_core.formula.bounds import Box, bounds
from evopool_core.formula.expression import (
    Column,
    Expression,
    Number,
    numbers_of,
    walk,
    with_numbers,
)
from evopool_core.formula.functions import FUNCTIONS
from evopool_core.formula.writing import write


class Simplifier:
    """The box tells which parts keep their sign, and so where `abs` can go and powers can split."""

    def __init__(self, box: Box) -> None:
        self.box = box
        self._signs: dict[Base, int] = {}

    def simplify(self, expression: Expression) -> Expression | None:
        """Give None if a number in it is undefined or overflows. Fixed numbers stay fixed."""
        try:
            with np.errstate(all="ignore"):
                written = write(self._normal_form(expression))
        except (ArithmeticError, ValueError):
            return None
        numbers = numbers_of(written)
        if not all(math.isfinite(one.value) for one in numbers):
            return None
        fixed = {abs(one.value) for one in numbers_of(expression) if not one.fitted}
        return with_numbers(
            written, (Number(n.value) if abs(n.value) in fixed else n for n in numbers)
        )

    def _normal_form(self, expression: Expression) -> Sum:
        stack: list[Sum] = []
        for node in walk(expression):
            if isinstance(node, Number):
                stack.append(number(float(node.value)))
            elif isinstance(node, Column):
                stack.append(atom((COLUMN, node.index)))
            else:
                arity = len(node.arguments)
                stack[-arity:] = [self._apply(node.function, stack[-arity:])]
        return stack[0]

    def _apply(self, name: str, arguments: list[Sum]) -> Sum:
        """A function that has no rule here stays as it is."""
        function, first, last = FUNCTIONS[name], arguments[0], arguments[-1]
        constants = [algebra.as_number(argument) for argument in arguments]
        if None not in constants:
            return number(float(function.value(np, *np.array(constants))))
        match name:
            case "+" | "-":
                return add(first, last if name == "+" else scale(last, -1))
            case "neg":
                return scale(first, -1)
            case "*" | "/":
                return algebra.multiply(first, last if name == "*" else self._power(last, -1.0))
            case "square" | "sqrt":
                return self._power(first, 2.0 if name == "square" else 0.5)
            case "pow" if constants[1] is not None:
                return self._power(first, constants[1])
            case "pow":
                return algebra.exp(algebra.multiply(last, self._log(first)))
            case "exp":
                return self._exp(first)
            case "log":
                return self._log(first)
            case "abs":
                return self._abs(first)
        if function.parity and all(map(algebra.is_all_minus, arguments)):
            negated = (scale(argument, -1) for argument in arguments)
            return scale(atom((FUNCTION, name, *negated)), function.parity)
        return atom((FUNCTION, name, *arguments))

    def _power(self, value: Sum, exponent: float) -> Sum:
        if not value:
            return number(math.pow(0.0, exponent))
        product, coefficient = self._as_positive_term(value, exponent.is_integer())
        powers = []
        for base, power in product:
            is_even = power * exponent % 2 == 0
            inner = base[2] if base[:2] == (FUNCTION, "abs") and is_even else atom(base)
            factors, inner_coefficient = algebra.as_term(inner)
            powers += [(factor, own * power * exponent) for factor, own in factors]
            coefficient *= abs(inner_coefficient) ** power
        return algebra.from_factors(powers, math.pow(coefficient, exponent))

    def _as_positive_term(self, value: Sum, any_sign: bool) -> tuple[algebra.Product, float]:
        """Split a value into factors that a fractional power or a logarithm may take one by one."""
        product, coefficient = algebra.as_term(value)
        if any_sign or (len(value) > 1 and coefficient > 0):
            return product, coefficient
        if len(value) > 1:
            return (((GROUP, scale(value, -1 / coefficient)), 1.0),), -coefficient
        if coefficient > 0 and all(self._sign(b) > 0 or power % 2 == 0 for b, power in product):
            magnitudes = [
                b if self._sign(b) > 0 else (FUNCTION, "abs", _value(b)) for b, _ in product
            ]
            return tuple(zip(magnitudes, (power for _, power in product), strict=True)), coefficient
        return (((GROUP, ((product, math.copysign(1, coefficient)),)), 1.0),), abs(coefficient)

    def _exp(self, value: Sum) -> Sum:
        result, rest = number(1.0), []
        for product, coefficient in value:
            if len(product) == 1 and product[0][0][:2] == (FUNCTION, "log") and product[0][1] == 1:
                result = algebra.multiply(result, self._power(product[0][0][2], coefficient))
            else:
                rest.append((product, coefficient))
        return algebra.multiply(result, algebra.exp(tuple(rest)))

    def _log(self, value: Sum) -> Sum:
        if (constant := algebra.as_number(value)) is not None:
            return number(math.log(constant))
        product, coefficient = self._as_positive_term(value, False)
        base, power = product[0]
        if len(product) > 1:
            base, power = (GROUP, ((product, 1.0),)), 1.0
        if base[:2] == (FUNCTION, "exp"):
            logarithm: Sum = base[2]
        else:
            logarithm = atom((FUNCTION, "log", _value(base)))
        return add(scale(logarithm, power), number(math.log(coefficient)))

    def _abs(self, value: Sum) -> Sum:
        product, coefficient = algebra.as_term(value)
        result, unsure = number(abs(coefficient)), []
        for base, power in product:
            factor = algebra.from_factors([(base, power)], 1.0)
            if sign := self._sign(base) if power % 2 == 1 else 1:
                result = algebra.multiply(result, scale(factor, sign))
            else:
                unsure.append((base, power))
        inner = algebra.from_factors(unsure, 1.0)
        return algebra.multiply(result, atom((FUNCTION, "abs", inner))) if unsure else result

    def _sign(self, base: Base) -> int:
        """Give 1 if it is never negative in the box, -1 if never positive, else 0."""
        if base[:2] in ((FUNCTION, "abs"), (FUNCTION, "exp")):
            return 1
        if base not in self._signs:
            low, high = bounds(write(atom(base)), self.box)
            self._signs[base] = 1 if low >= 0 else -1 if high <= 0 else 0
        return self._signs[base]


def _value(base: Base) -> Sum:
    return algebra.from_factors([(base, 1.0)], 1.0)
