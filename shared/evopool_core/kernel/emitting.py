"""Joins code that emits LLVM instructions to code that numba compiles."""

import inspect
from collections.abc import Callable, Iterator
from typing import Annotated, Any, get_args

from numba import types

from evopool_core.formula.functions import Function
from evopool_core.kernel.compiling import as_intrinsic
from evopool_core.kernel.opcodes import FUNCTION_OF

# LLVM values to the function that emits; plain numbers to its compiled callers.
Address = Annotated[Any, types.int64]
Integer = Annotated[Any, types.int64]
Real = Annotated[Any, types.float64]


def emitted(returns: Any = types.void) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make a function that emits code callable from compiled code, less its first argument."""

    def decorate(emit: Callable[..., Any]) -> Any:
        _, *parameters = inspect.signature(emit).parameters.values()
        signature = returns(*(get_args(parameter.annotation)[1] for parameter in parameters))

        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            result = emit(builder, *arguments)
            if isinstance(returns, types.UniTuple):
                return context.make_tuple(builder, returns, result)
            return context.get_dummy_value() if result is None else result

        names = [parameter.name for parameter in parameters]
        return as_intrinsic(emit, names, lambda: signature, generate)

    return decorate


def each_function(builder: Any, opcode: Integer) -> Iterator[Function]:
    """Emit a switch on the opcode, whose cases are what the caller emits for each function."""
    after = builder.append_basic_block()
    switch = builder.switch(opcode, after)
    for case, function in FUNCTION_OF.items():
        block = builder.append_basic_block()
        switch.add_case(opcode.type(case), block)
        builder.position_at_end(block)
        yield function
        builder.branch(after)
    builder.position_at_end(after)
