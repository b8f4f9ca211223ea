"""Vectors of float32 whose Python operators emit LLVM instructions.

Arithmetic written over `Lanes` runs once, while numba compiles, and leaves straight vector code.
So nothing hangs on LLVM choosing to vectorise a loop, and there are no types to infer.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core import cgutils

FLOAT = ir.FloatType()
INTEGER = ir.IntType(32)
FLOAT_BYTES = 4

# Multiplications may fuse with additions. Nothing is reordered or assumed to be finite.
_FLAGS = ("contract",)


@dataclass(frozen=True, eq=False)
class Lanes:
    builder: Any
    vector: Any

    @property
    def width(self) -> int:
        return int(self.vector.type.count)

    def like(self, other: "Lanes | float") -> "Lanes":
        """Make a number a vector of this one's kind."""
        if isinstance(other, Lanes):
            return other
        return Lanes(self.builder, ir.Constant(self.vector.type, [other] * self.width))

    def emit(self, instruction: str, other: "Lanes | float", **options: Any) -> "Lanes":
        emitter = getattr(self.builder, instruction)
        return Lanes(self.builder, emitter(self.vector, self.like(other).vector, **options))

    def intrinsic(self, name: str, *others: "Lanes") -> "Lanes":
        vectors = [lanes.vector for lanes in (self, *others)]
        name = f"llvm.{name}.v{self.width}f32"
        return Lanes(self.builder, _call(self.builder, name, self.vector.type, vectors))

    def each_through(self, function: str, *others: "Lanes | float") -> "Lanes":
        """Call a C function of floats once for each lane."""
        builder, result = self.builder, self.vector
        vectors = [self.like(argument).vector for argument in (self, *others)]
        for lane in map(INTEGER, range(self.width)):
            arguments = [builder.extract_element(vector, lane) for vector in vectors]
            value = _call(builder, function, FLOAT, arguments)
            result = builder.insert_element(result, value, lane)
        return Lanes(builder, result)

    def reduce(self, operation: str) -> Any:
        """Combine the lanes into one float by `fadd`, `fmin` or `fmax`."""
        start = [FLOAT(-0.0)] if operation == "fadd" else []
        name = f"llvm.vector.reduce.{operation}.v{self.width}f32"
        return _call(self.builder, name, FLOAT, [*start, self.vector], fastmath=("reassoc",))

    def convert(self, instruction: str, element: Any) -> "Lanes":
        kind = ir.VectorType(element, self.width)
        return Lanes(self.builder, getattr(self.builder, instruction)(self.vector, kind))

    def __add__(self, other: "Lanes | float") -> "Lanes":
        return self.emit("fadd", other, flags=_FLAGS)

    def __sub__(self, other: "Lanes | float") -> "Lanes":
        return self.emit("fsub", other, flags=_FLAGS)

    def __mul__(self, other: "Lanes | float") -> "Lanes":
        return self.emit("fmul", other, flags=_FLAGS)

    def __truediv__(self, other: "Lanes | float") -> "Lanes":
        return self.emit("fdiv", other)

    def __rsub__(self, other: float) -> "Lanes":
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> "Lanes":
        return self.like(other) / self

    def __neg__(self) -> "Lanes":
        return Lanes(self.builder, self.builder.fneg(self.vector))

    def __lt__(self, other: "Lanes | float") -> "Lanes":
        compared = self.builder.fcmp_ordered("<", self.vector, self.like(other).vector)
        return Lanes(self.builder, compared)

    def __gt__(self, other: "Lanes | float") -> "Lanes":
        return self.like(other) < self

    __radd__ = __add__
    __rmul__ = __mul__


@dataclass(frozen=True, eq=False)
class Weighted(Lanes):
    """A column times a weight. A further number goes into the weight, outside the loop."""

    column: Lanes
    weight: Lanes

    def __mul__(self, other: Lanes | float) -> Lanes:
        if isinstance(other, Lanes):
            return super().__mul__(other)
        return self.column * (self.weight * other)


@dataclass(frozen=True)
class Position:
    """One step of a loop down columns of float32, each known by its address."""

    builder: Any
    offset: Any
    width: int

    def load(self, address: Any) -> Lanes:
        return Lanes(self.builder, self.builder.load(self._pointer(address), align=FLOAT_BYTES))

    def load_weighted(self, address: Any, weight: Any) -> Lanes:
        column, weights = self.load(address), broadcast(self.builder, weight, self.width)
        return Weighted(self.builder, (column * weights).vector, column, weights)

    def store(self, address: Any, lanes: Lanes) -> None:
        self.builder.store(lanes.vector, self._pointer(address), align=FLOAT_BYTES)

    def _pointer(self, address: Any) -> Any:
        start = self.builder.inttoptr(address, ir.IntType(8).as_pointer())
        vector = ir.VectorType(FLOAT, self.width)
        return self.builder.bitcast(self.builder.gep(start, [self.offset]), vector.as_pointer())


def for_rows(
    builder: Any, rows: Any, width: int, body: Callable[[Position], Sequence[Lanes] | None]
) -> list[Any]:
    """Emit a loop over a whole number of vectors. Give the sum of each value that `body` gives."""
    zero = ir.Constant(ir.VectorType(FLOAT, width), [0.0] * width)
    before, loop, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
    end = builder.mul(rows, rows.type(FLOAT_BYTES))
    builder.branch(loop)
    builder.position_at_end(loop)
    offset = builder.phi(rows.type)
    totals = []
    for term in body(Position(builder, offset, width)) or ():
        builder.position_at_start(loop)
        carried = builder.phi(zero.type)
        builder.position_at_end(loop)
        totals.append(term + Lanes(builder, carried))
        carried.add_incoming(zero, before)
        carried.add_incoming(totals[-1].vector, loop)
    following = builder.add(offset, rows.type(width * FLOAT_BYTES))
    offset.add_incoming(rows.type(0), before)
    offset.add_incoming(following, loop)
    builder.cbranch(builder.icmp_signed("<", following, end), loop, after)
    builder.position_at_end(after)
    return [builder.fpext(total.reduce("fadd"), ir.DoubleType()) for total in totals]


def broadcast(builder: Any, number: Any, width: int) -> Lanes:
    """Fill every lane with a number that is known only when the code runs."""
    narrow = number if number.type == FLOAT else builder.fptrunc(number, FLOAT)
    empty = ir.Constant(ir.VectorType(FLOAT, width), ir.Undefined)
    first = builder.insert_element(empty, narrow, INTEGER(0))
    always_first = ir.Constant(ir.VectorType(INTEGER, width), None)
    return Lanes(builder, builder.shuffle_vector(first, empty, always_first))


def _call(builder: Any, name: str, result: Any, arguments: list[Any], **options: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, arguments, **options)
