"""`evopool minimize`."""

from argparse import Namespace

from evopool.cli.cluster_commands import check_venue, cluster_url
from evopool.cli.files import check_writable
from evopool.minimising.log import check_log
from evopool.progress import ProgressDisplay, printable, say
from evopool_core.errors import InputError, ObjectiveError
from evopool_core.minimising.objective import Objective, Reference
from evopool_core.minimising.request import MinimiseRequest, parse_bounds
from evopool_core.minimising.result import Minimum
from evopool_core.vector.space import Space


def minimize(arguments: Namespace) -> int:
    objective, request = Reference.parse(arguments.objective), _request(arguments)
    url = cluster_url(arguments.url)
    check_venue(url, arguments)
    if arguments.detach and arguments.log:
        raise InputError("--detach returns before any call is made: use `evopool result --log`")
    check_writable(arguments.checkpoint)
    check_log(arguments.log, arguments.checkpoint)
    if url:
        from evopool.cli.cluster import minimise_on_cluster

        return minimise_on_cluster(url, objective, request, arguments)
    return deliver_minimum(_search(Objective(objective), request, arguments), arguments)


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


def _search(objective: Objective, request: MinimiseRequest, arguments: Namespace) -> Minimum:
    from evopool.minimising.saving import Saver
    from evopool.minimising.search import Arrangement, LocalMinimisation
    from evopool_core.minimising.problem import batch_in_force, idleness_advice

    arrangement = Arrangement(
        arguments.jobs or 1,
        apart=True,
        log=arguments.log,
        saver=Saver(arguments.checkpoint, objective, say) if arguments.checkpoint else None,
        same_objective=arguments.same_objective,
    )
    search = LocalMinimisation(objective, request, arrangement)
    if search.is_resumed:
        say(f"Resuming {arguments.checkpoint}.")
    if advice := idleness_advice(batch_in_force(request), arrangement.jobs):
        say(advice)
    with ProgressDisplay("value") as display:
        return search.run(display)


def _request(arguments: Namespace) -> MinimiseRequest:
    space = Space(parse_bounds(arguments.bounds, arguments.dimensions))
    plain = MinimiseRequest.model_fields.keys() - {"bounds", "x0"}
    return MinimiseRequest.checked(
        bounds=space.parameters,
        x0=None if arguments.x0 is None else _start(arguments.x0, space),
        **{key: getattr(arguments, key) for key in plain},
    )


def _start(text: str, space: Space) -> list[float]:
    entries = [entry.rpartition("=") for entry in text.split(",")]
    try:
        values = [float(value) for _, _, value in entries]
    except ValueError:
        raise InputError(f"write --x0 as 1,0.5,3 or as k=0.5,n=3, not {text!r}") from None
    names = [name.strip() for name, _, _ in entries]
    start = dict(zip(names, values, strict=True)) if any(names) else values
    return list(space.checked_point(start).tolist())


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
