"""A minimisation's result as the commands print it, wherever it ran."""

import math
from argparse import Namespace

from evopool.progress import say
from evopool_core.errors import ObjectiveError, printable
from evopool_core.minimising.result import COPIES_REPEAT, Minimum


def deliver_minimum(minimum: Minimum, arguments: Namespace) -> int:
    """Print the best so far, whatever has stopped the run."""
    print(minimum.model_dump_json(indent=2) if arguments.json else _text(minimum), flush=True)
    if minimum.stop_reason == "error":
        raise ObjectiveError(minimum.error)
    if minimum.error:
        say(f"The last error that was skipped: {minimum.error}")
    if minimum.x is not None and minimum.stop_reason and not minimum.feasible:
        is_failure = minimum.fun is None and minimum.nfev
        raise ObjectiveError(
            "the objective gave no finite value" if is_failure else "no point was feasible"
        )
    return 0


def _text(minimum: Minimum) -> str:
    lines = []
    if minimum.fun is not None or (minimum.x and not minimum.nfev):
        errors, shown = minimum.standard_errors or {}, minimum.parameters | minimum.outputs
        width = max(len(printable(name)) for name in shown)
        lines.append(_headline(minimum))
        for name, value in shown.items():
            error = (
                f" ± {errors[name] if errors[name] is not None else math.inf:.2g}"
                if name in errors
                else ""
            )
            lines.append(f"  {printable(name):{width}} = {value!r}{error}")
        lines.append("")
    lines += [warning for warning in minimum.warnings if warning != COPIES_REPEAT]
    calls = f"{minimum.nfev:,} evaluation{'' if minimum.nfev == 1 else 's'}"
    failed = f" ({minimum.failed:,} failed)" if minimum.failed else ""
    course = f"seed {minimum.seed}" + (f", batch {minimum.batch}" if minimum.batch else "")
    lines.append(f"{minimum.message}: {calls}{failed} in {minimum.seconds:.1f} s, {course}.")
    return "\n".join(lines)


def _headline(minimum: Minimum) -> str:
    objective = printable(minimum.objective)
    if not minimum.feasible:
        where = f", where {objective} is {minimum.fun!r}" if minimum.nfev else ""
        return f"The nearest point to the constraints{where}:"
    extreme = "Greatest" if minimum.settings.get("maximize") else "Least"
    line = f"{extreme} value of {objective}: {minimum.fun!r}"
    if minimum.fun_error is not None:
        return f"{line} ± {minimum.fun_error:.2g} (an estimate, since calls are noisy)"
    return f"{line} (one noisy call)" if minimum.noisy else line
