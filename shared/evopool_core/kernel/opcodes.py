"""Numbers for the kinds of node, and the function table in a form that compiled code can read."""

from collections.abc import Iterable

import numpy as np

from evopool_core.formula.definitions import SLOTS_PER_ARITY, define
from evopool_core.formula.expression import Column
from evopool_core.formula.functions import FUNCTIONS, DefinedName, Scaling

CONSTANT, COLUMN, FIRST_FUNCTION = 0, 1, 2
# The functions from here on play no part in the course of a search that does not ask for them.
# The first are spare opcodes for the user's own, so that no new row of the table moves those.
FIRST_ON_REQUEST = FIRST_FUNCTION + list(FUNCTIONS).index("tanh") + 1
SPARE_OPCODES = 2 * SLOTS_PER_ARITY


class _Opcodes(dict[str, int]):
    def __missing__(self, name: str) -> int:
        if not isinstance(name, DefinedName) or name.slot is None:
            raise KeyError(name)
        return FIRST_ON_REQUEST + name.slot


OPCODES = _Opcodes(
    (name, place if place < FIRST_ON_REQUEST else place + SPARE_OPCODES)
    for place, name in enumerate(FUNCTIONS, FIRST_FUNCTION)
)
FUNCTION_OF = {OPCODES[name]: function for name, function in FUNCTIONS.items()}
_SPARE = [define("", 1 + n // SLOTS_PER_ARITY, Column(0)).function for n in range(SPARE_OPCODES)]
_BY_OPCODE = FUNCTION_OF | dict(enumerate(_SPARE, FIRST_ON_REQUEST))

ADD, SUBTRACT, MULTIPLY, DIVIDE = (OPCODES[name] for name in "+-*/")
POWER, SQUARE, SQUARE_ROOT = (OPCODES[name] for name in ("pow", "square", "sqrt"))
EXP, LOG = OPCODES["exp"], OPCODES["log"]

SCALES_AS_SUM, SCALES_AS_PRODUCT, SCALES_AS_POWER, DOES_NOT_SCALE = map(int, Scaling)

_FUNCTIONS = [_BY_OPCODE[opcode] for opcode in sorted(_BY_OPCODE)]
ARITY = np.array([0, 0, *(function.arity for function in _FUNCTIONS)])
SCALING = np.array([DOES_NOT_SCALE] * 2 + [int(function.scaling) for function in _FUNCTIONS])
IS_DEFINED = np.array([False, False, *(function.body is not None for function in _FUNCTIONS)])
IS_PERIODIC = np.array([False, False, *(function.turning_step > 0 for function in _FUNCTIONS)])
TAKES_MAGNITUDE = np.array([False, False, *(function.takes_magnitude for function in _FUNCTIONS)])


def flags_of(functions: Iterable[str]) -> list[int]:
    """Give 1 for the opcode of each of these functions, and 0 for every other."""
    opcodes = {OPCODES[name] for name in functions}
    return [int(opcode in opcodes) for opcode in range(len(ARITY))]
