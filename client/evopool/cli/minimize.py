"""`evopool minimize`."""

from argparse import Namespace
from itertools import chain, repeat

from evopool.cli.cluster_commands import check_backend, cluster_url
from evopool.cli.files import read_content
from evopool.cli.minimum import deliver_minimum
from evopool.minimising.log import claimed
from evopool.progress import ProgressDisplay, say
from evopool_core.errors import InputError
from evopool_core.minimising.command import Command
from evopool_core.minimising.objective import Objective, Reference
from evopool_core.minimising.request import MinimiseRequest, parse_bounds
from evopool_core.minimising.result import Minimum
from evopool_core.vector.domain.space import Space


def minimize(arguments: Namespace) -> int:
    if (arguments.objective is None) == (arguments.command is None):
        raise InputError("name the objective either as MODULE:FUNCTION or with --command")
    objective = (
        Reference.parse(arguments.objective)
        if arguments.objective
        else Command.parse(arguments.command or "")
    )
    request = _request(arguments)
    url = cluster_url(arguments.url)
    check_backend(url, arguments)
    if arguments.detach and arguments.log:
        raise InputError("--detach returns before any call is made: use `evopool result --log`")
    with claimed(arguments.log, arguments.checkpoint):
        if url:
            from evopool.cli.cluster import minimise_on_cluster

            return minimise_on_cluster(url, objective, request, arguments)
        return deliver_minimum(_search(Objective(objective), request, arguments), arguments)


def _search(objective: Objective, request: MinimiseRequest, arguments: Namespace) -> Minimum:
    from evopool.minimising.saving import Saver
    from evopool.minimising.search import Arrangement, LocalMinimisation
    from evopool_core.minimising.problem import idleness_advice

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
    if advice := idleness_advice(search.problem.request.batch, arrangement.jobs):
        say(advice)
    with ProgressDisplay("value") as display:
        return search.run(display)


def _request(arguments: Namespace) -> MinimiseRequest:
    space = Space(parse_bounds(arguments.bounds, arguments.dimensions))
    plain = MinimiseRequest.model_fields.keys() - {"bounds", "x0", "noisy", "known"}
    options = {key: getattr(arguments, key) for key in plain} | {
        "bounds": space.parameters,
        "x0": None if arguments.x0 is None else _start(arguments.x0, space),
        "noisy": arguments.noisy and arguments.noisy == "yes",
    }
    request = MinimiseRequest.checked(**options)
    if arguments.known is None:
        return request
    from evopool.minimising.known import read_known

    return MinimiseRequest.checked(
        **options, known=read_known(read_content(arguments.known), request, say)
    )


def _start(text: str, space: Space) -> list[float]:
    entries = [entry.rpartition("=") for entry in text.split(",")]
    names = [name.strip() for name, _, _ in entries]
    is_choice = {each.name: each.choice for each in space.parameters}.get
    places = zip(names if any(names) else chain(space.names, repeat("")), entries, strict=False)
    try:
        values = [word.strip() if is_choice(name) else float(word) for name, (_, _, word) in places]
    except ValueError:
        raise InputError(f"write --x0 as 1,0.5,3 or as k=0.5,n=3, not {text!r}") from None
    start = dict(zip(names, values, strict=True)) if any(names) else values
    return list(space.checked_start(start).tolist())
