"""Reweighted least squares for any loss, over a maths namespace as in `formula.functions`."""

from typing import Any

# Near its kink, a loss would give a row a boundless weight, and the fit would stick to that row.
# So its residual counts as larger, by what so much of the usual loss amounts to.
SOFTENING = 0.6
CLOSE_LOSS = 0.02  # of the best constant's: a closer fit may be exact, which softening would slow
_TINY = 1e-30


def loss_step(m: Any, residual: Any, loss: Any, slope: Any, usual: Any) -> tuple[Any, Any]:
    """Give the residual and the factor of each row in a least-squares step.

    Their product is half the loss's slope, so the steps end at its minimum. The factor is that
    of a parabola around the target, or Gauss and Newton's where the loss is steeper than one.
    """
    slope = m.where(m.abs(slope) < 1 / _TINY, slope, 0)
    pull = m.abs(slope * residual)
    power = m.clip(pull / (m.abs(loss) + _TINY), 0, 4)
    softening = SOFTENING * usual * m.clip(usual / CLOSE_LOSS, 0, 1)
    reach = pull + m.clip(2 - power, 0, 2) * m.abs(softening) + _TINY
    root = m.sqrt(reach / m.clip(power, 2, 4))
    return m.copysign(root, slope), 0.5 * m.abs(slope) / root
