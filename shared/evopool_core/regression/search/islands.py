"""The pool's species together: the migration between them, and how they rank."""

import math
import random

import numpy as np
from msgspec.structs import replace

from evopool_core.kernel.nodes import NOWHERE, UNSCORED
from evopool_core.regression import tuning
from evopool_core.regression.search.packed import PackedTrees
from evopool_core.regression.search.species import Species
from evopool_core.regression.search.tasks import SpeciesResult, SpeciesTask

FOLLOWED_SPECIES = 16  # the history shows so many
LEADING_SHARE = 0.25


class Islands:
    def __init__(self, species: list[Species]) -> None:
        self.species = species
        self.changed: set[int] = set()

    def neighbours(self, own: int, draws: random.Random) -> list[int]:
        count = len(self.species)
        drawn = draws.sample(range(count), min(tuning.FOREIGN_MATES + 1, count))
        others = [home for home in drawn if home != own and len(self.species[home].members)]
        return others[: tuning.FOREIGN_MATES]

    def lend(self, own: int) -> tuple[Species, tuple[PackedTrees, ...]]:
        """Give a species and, apart, the trees that waited in its inbox."""
        inbox = self.species[own].inbox
        if inbox:
            self._set(own, replace(self.species[own], inbox=()))
        return self.species[own], inbox

    def take_back(self, own: int, task: SpeciesTask, result: SpeciesResult) -> None:
        inbox = self.species[own].inbox
        self._set(own, Species(result.members, task.rows, result.restart, inbox, task.stage))
        for home, member in zip(task.mate_homes, result.emigrants, strict=True):
            if member != NOWHERE:
                self.send(home, result.members.tree(member))

    def send(self, home: int, tree: PackedTrees) -> None:
        inbox = (*self.species[home].inbox, tree)
        self._set(home, replace(self.species[home], inbox=inbox[-tuning.INBOX_TREES :]))

    def count_leaders(self) -> tuple[int, ...]:
        """Rank the followed species' members by error, and count each one's in the best quarter."""
        by_species = [one.members.heads["error"] for one in self.species[:FOLLOWED_SPECIES]]
        errors = np.concatenate(by_species)
        scored = np.sort(errors[errors != UNSCORED])
        if not len(scored):
            return (0,) * len(by_species)
        last = scored[math.ceil(LEADING_SHARE * len(scored)) - 1]
        return tuple(int(np.sum((own != UNSCORED) & (own <= last))) for own in by_species)

    def _set(self, number: int, species: Species) -> None:
        self.species[number] = species
        self.changed.add(number)
