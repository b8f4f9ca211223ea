"""The vector loops. Each runs down `rows` rows, a multiple of `ROW_MULTIPLE`, of float32 columns.

Columns are given by address, so that an operand can lie in the data or in scratch memory.
"""

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import binding, ir
from numba import types

from evopool_core.formula.functions import Function
from evopool_core.kernel import elementary
from evopool_core.kernel.emitting import Address, Integer, Real, each_function, emitted
from evopool_core.kernel.lanes import FLOAT, Lanes, Position, broadcast, for_rows

REGISTER_WIDTH = 16 if binding.get_host_cpu_features().get("avx512f") else 8
ROW_MULTIPLE = 32
TILE_HEIGHT, TILE_WIDTH = 3, 4  # 12 sums and their operands just fill AVX2's 16 registers


def _arguments(
    at: Position, function: Function, operands: Iterable[tuple[Address, Real]]
) -> list[Lanes]:
    used = list(operands)[: function.arity]
    return [at.load_weighted(address, weight) for address, weight in used]


def _with_magnitude(function: Function, arguments: list[Lanes]) -> list[Lanes]:
    return [elementary.abs(arguments[0]), *arguments[1:]] if function.takes_magnitude else arguments


def _applier(prepare: Callable[[Function, list[Lanes]], list[Lanes]]) -> Callable[..., Any]:
    @emitted()
    def apply(
        builder: Any,
        opcode: Integer,
        out: Address,
        left: Address,
        left_weight: Real,
        right: Address,
        right_weight: Real,
        rows: Integer,
    ) -> None:
        """Write a function of the weighted operands. One of one argument ignores `right`."""
        for function in each_function(builder, opcode):

            def body(at: Position, function: Function = function) -> None:
                arguments = _arguments(at, function, [(left, left_weight), (right, right_weight)])
                at.store(out, function.value(elementary, *prepare(function, arguments)))

            for_rows(builder, rows, ROW_MULTIPLE, body)

    return apply


apply_function = _applier(_with_magnitude)
apply_as_typed = _applier(lambda _, arguments: arguments)  # a user's root of -1 is undefined


@emitted()
def pass_adjoint_down(
    builder: Any,
    opcode: Integer,
    adjoint: Address,
    value: Address,
    weight: Real,
    left: Address,
    left_weight: Real,
    left_adjoint: Address,
    right: Address,
    right_weight: Real,
    right_adjoint: Address,
    rows: Integer,
) -> None:
    """Apply the chain rule at one node: from its adjoint, write its operands' adjoints."""
    for function in each_function(builder, opcode):

        def body(at: Position, function: Function = function) -> None:
            arguments = _arguments(at, function, [(left, left_weight), (right, right_weight)])
            seen = _with_magnitude(function, arguments)
            slopes = list(function.slopes(elementary, *seen, at.load(value)))
            if function.takes_magnitude:
                # At zero there is no slope, and a column with zeros should not stop a fit.
                slopes[0] = slopes[0] * elementary.copysign(1, arguments[0])
                slopes = [elementary.where(seen[0] > 0, slope, 0) for slope in slopes]
            incoming = at.load_weighted(adjoint, weight)
            for address, slope in zip((left_adjoint, right_adjoint), slopes, strict=False):
                at.store(address, incoming * slope)

        for_rows(builder, rows, 2 * REGISTER_WIDTH, body)


@emitted()
def multiply(
    builder: Any, out: Address, left: Address, right: Address, factor: Real, rows: Integer
) -> None:
    def body(at: Position) -> None:
        at.store(out, at.load(left) * at.load_weighted(right, factor))

    for_rows(builder, rows, ROW_MULTIPLE, body)


@emitted()
def add_product(builder: Any, out: Address, left: Address, right: Address, rows: Integer) -> None:
    def body(at: Position) -> None:
        at.store(out, at.load(out) + at.load(left) * at.load(right))

    for_rows(builder, rows, ROW_MULTIPLE, body)


@emitted(types.float64)
def write_residuals(
    builder: Any,
    out: Address,
    target: Address,
    mask: Address,
    value: Address,
    slope: Real,
    offset: Real,
    rows: Integer,
) -> Any:
    """Write mask * (target - slope*value - offset), and give the sum of its squares."""

    def body(at: Position) -> list[Lanes]:
        line = at.load_weighted(value, slope)
        residual = at.load(mask) * (at.load(target) - (line + broadcast(builder, offset, at.width)))
        at.store(out, residual)
        return [residual * residual]

    return for_rows(builder, rows, ROW_MULTIPLE, body)[0]


@emitted(types.float64)
def write_logistic_residuals(
    builder: Any,
    out: Address,
    factors: Address,
    target: Address,
    mask: Address,
    value: Address,
    slope: Real,
    offset: Real,
    rows: Integer,
) -> Any:
    """Write the residuals and row factors of Newton's step on the log-odds. Give the deviance.

    The curvature p(1 - p) vanishes on a row that is confidently wrong, and the step would have
    no bound. So no row may ask for much more than to bring its log-odds back to zero.
    """

    def body(at: Position) -> list[Lanes]:
        log_odds = at.load_weighted(value, slope) + broadcast(builder, offset, at.width)
        size, root_weight = elementary.abs(log_odds), at.load(mask)
        odds_against = elementary.exp(-size)
        doubt = odds_against / (1 + odds_against)
        verdict_miss = at.load(target) - elementary.where(log_odds > 0, size.like(1), 0)
        miss = verdict_miss + elementary.copysign(doubt, log_odds)
        curvature, least = doubt * (1 - doubt), elementary.abs(miss) / (3 + size) + 1e-20
        root = elementary.sqrt(elementary.where(curvature > least, curvature, least))
        at.store(factors, root_weight * root)
        at.store(out, root_weight * miss / root)
        loss = elementary.log(1 + odds_against) - verdict_miss * log_odds
        return [2 * root_weight * root_weight * loss]

    return for_rows(builder, rows, 2 * REGISTER_WIDTH, body)[0]


@emitted(types.float64)
def sum_of_squares(builder: Any, column: Address, rows: Integer) -> Any:
    return for_rows(builder, rows, ROW_MULTIPLE, lambda at: [at.load(column) * at.load(column)])[0]


@emitted(types.UniTuple(types.float64, TILE_HEIGHT * TILE_WIDTH))
def dot_tile(builder: Any, left: Address, right: Address, stride: Integer, rows: Integer) -> Any:
    """Give the dot products of 3 columns from `left` with 4 from `right`, row by row."""

    def body(at: Position) -> list[Lanes]:
        def columns(first: Address, count: int) -> list[Lanes]:
            offsets = (builder.mul(stride, stride.type(k)) for k in range(count))
            return [at.load(builder.add(first, offset)) for offset in offsets]

        rights = columns(right, TILE_WIDTH)
        return [one * other for one in columns(left, TILE_HEIGHT) for other in rights]

    return for_rows(builder, rows, REGISTER_WIDTH, body)


@emitted(types.float64)
def read_float(builder: Any, address: Address) -> Any:
    return builder.fpext(
        builder.load(builder.inttoptr(address, FLOAT.as_pointer())), ir.DoubleType()
    )


@emitted(types.boolean)
def read_flag(builder: Any, address: Address) -> Any:
    """Read a byte that another thread may write."""
    byte = ir.IntType(8)
    flag = builder.load_atomic(builder.inttoptr(address, byte.as_pointer()), "monotonic", 1)
    return builder.icmp_unsigned("!=", flag, byte(0))
