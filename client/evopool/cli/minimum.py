"""A minimisation's result as the commands print it, wherever it ran."""

from argparse import Namespace

from evopool.progress import printable, say
from evopool_core.errors import ObjectiveError
from evopool_core.minimising.result import Minimum


def deliver_minimum(minimum: Minimum, arguments: Namespace) -> int:
    """Print the best so far, whatever has stopped the run."""
    print(minimum.model_dump_json(indent=2) if arguments.json else _text(minimum), flush=True)
    if minimum.stop_reason == "error":
        raise ObjectiveError(minimum.error)
    if minimum.error:
        say(f"The last error that was skipped: {minimum.error}")
    if minimum.fun is None and minimum.stop_reason and minimum.nfev:
        raise ObjectiveError("the objective gave no finite value")
    return 0


def _text(minimum: Minimum) -> str:
    lines = []
    if minimum.fun is not None:
        names = [printable(name) for name in minimum.parameters]
        width = max(map(len, names))
        lines.append(f"Least value of {minimum.objective}: {minimum.fun!r}")
        for name, value in zip(names, minimum.parameters.values(), strict=True):
            lines.append(f"  {name:{width}} = {value!r}")
        lines.append("")
    calls = f"{minimum.nfev:,} evaluation{'' if minimum.nfev == 1 else 's'}"
    failed = f" ({minimum.failed:,} failed)" if minimum.failed else ""
    lines.append(
        f"{minimum.message}: {calls}{failed} in {minimum.seconds:.1f} s, seed {minimum.seed}."
    )
    return "\n".join(lines)
