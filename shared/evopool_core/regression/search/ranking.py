"""How the species stand against one another, in a few numbers for each point of the history."""

import math
from collections.abc import Sequence

import numpy as np

from evopool_core.kernel.trees import UNSCORED
from evopool_core.regression.search.species import Species

FOLLOWED_SPECIES = 16  # they differ only by chance, so the first few show how all fare
LEADING_SHARE = 0.25


def count_leaders(species: Sequence[Species]) -> tuple[int, ...]:
    """Rank the followed species' members by error, and count each species' in the best quarter."""
    by_species = [one.members.heads["error"] for one in species[:FOLLOWED_SPECIES]]
    errors = np.concatenate(by_species)
    scored = np.sort(errors[errors != UNSCORED])
    if not len(scored):
        return (0,) * len(by_species)
    last = scored[math.ceil(LEADING_SHARE * len(scored)) - 1]
    return tuple(int(np.sum((own != UNSCORED) & (own <= last))) for own in by_species)
