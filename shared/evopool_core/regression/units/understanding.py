"""What is said of the units before a search: that they cannot give the target, or how they do."""

from evopool_core.errors import InputError, option
from evopool_core.regression.data.observations import Observations
from evopool_core.regression.units.dimensions import in_si_units, missing_axes, product_text
from evopool_core.regression.units.groups import Groups
from evopool_core.regression.units.quantities import Quantities

MOST_LISTED = 12
MISFIT, FEWEST_SPARE_ROWS = 1.5, 10  # times a linear model's error, on rows that it has not used up


def check_reach(quantities: Quantities, data: Observations) -> None:
    wanted, axes = quantities.dimension(quantities.target), quantities.axes
    if not (missing := missing_axes(wanted, quantities.dimensions)):
        return
    lacking = ", or else of ".join(" and ".join(axes[axis] for axis in own) for own in missing)
    raise InputError(
        f"no product of the inputs has the target's unit, {in_si_units(wanted, axes)}: a dimension "
        f"of {lacking} is missing. A known constant with such a unit supplies it, as in "
        f"{option('known_constants', {'g': '9.81 m/s**2'})}. "
        + " ".join(readings(quantities, data))
    )


def readings(quantities: Quantities, data: Observations) -> list[str]:
    """Say what was taken for granted. To pint, C is a coulomb and G a gauss."""
    units = (*quantities.units, quantities.target)
    names = {typed: name for unit in units for typed, name in unit.names.items() if typed != name}
    labels = {one.name for one in data.summary.inputs if one.level} if data.summary else ()
    bare = [name for name in data.names if name not in quantities.texts and name not in labels]
    notes = [f"Read {_listed([f'{k} as {name}' for k, name in names.items()])}."] * bool(names)
    if bare:
        notes.append(f"No unit was given for {_listed(bare)}: taken as a pure number.")
    if any(unit.shift for unit in units):
        notes.append("Temperatures count from absolute zero; a difference has delta_degC or K.")
    return notes


def bare_target(quantities: Quantities, data: Observations) -> list[str]:
    if not data.summary or data.classes or data.summary.target in quantities.texts:
        return []
    return [
        f"The target was given no unit, and is taken as a pure number. Give it one with "
        f"{option('target_unit')}, or 1 if it has none."
    ]


def group_notes(quantities: Quantities, groups: Groups) -> list[str]:
    scale, *texts = (
        product_text([(quantities.names[column], power) for column, power in product])
        for product in (groups.scale_product, *groups.complete_set)
    )
    if not texts:
        left = f"a multiple of {scale}" if groups.scale_product else "a constant"
        return [f"The units leave only {left}."]
    start = f"{scale} times a" if groups.scale_product else "a"
    return [f"The units leave {start} function of {_listed(texts)}."]


def unused_columns(quantities: Quantities, groups: Groups) -> list[str]:
    used = {column for product in (groups.scale_product, *groups.products) for column, _ in product}
    unused = [name for place, name in enumerate(quantities.names) if place not in used]
    warning = (
        f"No consistent formula can use {_listed(unused)}, since nothing else cancels the unit. "
        f"If that is wrong, {option('known_constants')} can supply what does."
    )
    return [warning] * bool(unused)


def misfit(over_linear: float, data: Observations) -> list[str]:
    """Wrong units show in a front that cannot even match a line, which is free of them."""
    spare = len(data.train.target) - len(data.names) - 1
    if spare < FEWEST_SPARE_ROWS or over_linear**2 * spare / len(data.train.target) < MISFIT**2:
        return []
    return [
        "No consistent formula fits nearly as well as a linear model. Check the units, or whether "
        f"the law needs a constant with a unit, which {option('known_constants')} supplies."
    ]


def _listed(items: list[str]) -> str:
    rest = len(items) - MOST_LISTED
    return ", ".join(items[:MOST_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")
