"""Numbers for the kinds of node, and the function table in a form that compiled code can read."""

from collections.abc import Iterable

import numpy as np

from evopool_core.formula.functions import FUNCTIONS, Scaling

CONSTANT, COLUMN, FIRST_FUNCTION = 0, 1, 2
OPCODES = {name: opcode for opcode, name in enumerate(FUNCTIONS, FIRST_FUNCTION)}
FUNCTION_OF = {OPCODES[name]: function for name, function in FUNCTIONS.items()}

ADD, SUBTRACT, MULTIPLY, DIVIDE = (OPCODES[name] for name in "+-*/")
POWER, SQUARE, SQUARE_ROOT = (OPCODES[name] for name in ("pow", "square", "sqrt"))
EXP, LOG = OPCODES["exp"], OPCODES["log"]
# The functions from here on play no part in the course of a search that does not ask for them.
FIRST_ON_REQUEST = OPCODES["tanh"] + 1

SCALES_AS_SUM, SCALES_AS_PRODUCT, SCALES_AS_POWER, DOES_NOT_SCALE = map(int, Scaling)

_FUNCTIONS = FUNCTIONS.values()
ARITY = np.array([0, 0, *(function.arity for function in _FUNCTIONS)])
SCALING = np.array([DOES_NOT_SCALE] * 2 + [int(function.scaling) for function in _FUNCTIONS])
RARITY = np.array([0, 0, *(function.rarity for function in _FUNCTIONS)])
IS_PERIODIC = np.array([False, False, *(function.turning_step > 0 for function in _FUNCTIONS)])
TAKES_MAGNITUDE = np.array([False, False, *(function.takes_magnitude for function in _FUNCTIONS)])


def flags_of(functions: Iterable[str]) -> list[int]:
    """Give 1 for the opcode of each of these functions, and 0 for every other."""
    opcodes = {OPCODES[name] for name in functions}
    return [int(opcode in opcodes) for opcode in range(len(ARITY))]
