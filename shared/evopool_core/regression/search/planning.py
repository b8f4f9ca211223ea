"""What each species is asked to do next."""

import math
import random
from dataclasses import dataclass

from evopool_core.regression import complexity, tuning
from evopool_core.regression.data.scaling import TableScaling
from evopool_core.regression.migrations import TASK
from evopool_core.regression.search import schedule
from evopool_core.regression.search.encoding import ScaledShapes
from evopool_core.regression.search.form_encoding import ScaledForm
from evopool_core.regression.search.front import Front
from evopool_core.regression.search.islands import Islands
from evopool_core.regression.search.packed import PackedTrees, join
from evopool_core.regression.search.progress import SearchProgress, keeps_readable
from evopool_core.regression.search.resolved import ResolvedRequest
from evopool_core.regression.search.row_weights import RowWeights
from evopool_core.regression.search.species import Species
from evopool_core.regression.search.tasks import MOST_ARRIVALS, Goals, SpeciesTask
from evopool_core.regression.typed_loss import ScaledLoss

NO_SIZE_LIMIT = 2**30


@dataclass(frozen=True)
class Planner:
    request: ResolvedRequest
    scaling: TableScaling
    sample_rows: int
    target_range: float  # in the search's units
    starts: tuple[PackedTrees, ...]
    shapes: ScaledShapes | None
    output: int = 0
    loss: ScaledLoss | None = None
    form: ScaledForm | None = None

    def task(
        self,
        number: int,
        progress: SearchProgress,
        islands: Islands,
        front: Front,
        weights: RowWeights,
    ) -> SpeciesTask:
        """Species take turns: task `n` evolves species `n` modulo their number."""
        own, draws = number % progress.species, random.Random(f"{self.request.seed} {number}")
        settings, per_species = self.request.settings, progress.seconds_of_work / progress.species
        rows = self.sample_rows
        if settings.sample_rows:
            rows = schedule.sample_rows(per_species, rows)
        seconds = schedule.task_seconds(per_species, settings.task_seconds)
        goals, values = self._goals(own, rows, seconds, progress, front), settings.model_dump()
        (species, inbox), homes = islands.lend(own), islands.neighbours(own, draws)
        seed, is_current = draws.getrandbits(64), front.is_for(rows, weights.stage)
        arrivals: tuple[PackedTrees, ...] = ()
        if goals.restart_size:
            values["population_size"] = min(settings.population_size, tuning.RESTART_POPULATION)
        else:
            arrivals = inbox if len(species.members) else inbox + self.starts
            arrivals += _from_front(own, progress, front, is_current, draws)
            if species.restart.size_limit:
                species = Species(species.members)  # to be scored anew, by the usual rules
        return SpeciesTask(
            version=TASK.version,
            settings=values,
            functions=self.request.functions,
            goals=goals,
            seed=seed,
            columns=len(self.scaling.columns),
            rows=rows,
            target_zero=-self.scaling.target_shift / self.scaling.target_scale,
            species=species,
            arrivals=join(arrivals[:MOST_ARRIVALS]),
            mates=join(islands.species[home].members.tree(0) for home in homes),
            mate_homes=homes,
            front=[(entry.place, entry.error) for entry in front.entries if is_current],
            shapes=self.shapes,
            stage=weights.stage,
            row_weights=weights.codes[:rows],
            output=self.output,
            is_logistic=self.request.is_logistic,
            loss=self.loss,
            form=self.form,
        )

    def rows_allowed(self, task: SpeciesTask) -> int:
        """Leave room to take the arrivals in, and to finish the last generation."""
        settings = self.request.settings
        trees = 2 * settings.population_size + len(task.arrivals)
        passes = trees * (settings.local_search_evaluations + settings.growth_candidates + 2)
        return task.goals.rows_spent + passes * task.rows

    def price(self, rows: int) -> float:
        """By how much the logarithm of the error must fall to pay for a nat of length."""
        counted = min(max(rows, 1), complexity.MOST_COUNTED_ROWS)
        return self.request.settings.parsimony * complexity.ACCURATE.length / counted

    def _goals(
        self, own: int, rows: int, seconds: float, progress: SearchProgress, front: Front
    ) -> Goals:
        settings, price = self.request.settings, self.price(rows)
        goals = Goals(
            work=math.ceil(seconds * tuning.WORK_PER_SECOND),
            # Twice the usual, since it should be the work that ends a task.
            rows_spent=math.ceil(2 * rows * seconds / schedule.seconds_of(1, rows)),
            max_size=max(progress.max_size or NO_SIZE_LIMIT, tuning.LEAST_SEARCHED_SIZE),
            price=price,
            number_length=complexity.fitted_length(rows),
            surcharge_weight=settings.parsimony * complexity.ACCURATE.risk,
            target_range=self.target_range,
        )
        if settings.scouts and (limit := progress.restart_size(own, front, price)):
            goals.restart_size, goals.surcharge_weight = min(limit, goals.max_size), 0.0
            goals.archive_bar, goals.archive_price = front.archive_bar(price), price
            goals.price = self.price(min(rows, tuning.MOST_RESTART_ROWS))
        elif settings.parsimony and keeps_readable(own):
            goals.max_size = min(goals.max_size, complexity.READABLE_SIZE + tuning.READABLE_MARGIN)
            goals.surcharge_weight = settings.parsimony / complexity.SEARCHED_SHARE
        if self.request.is_logistic and front.entries:
            # The square of an error is a deviance, so a share of a small one is worth few nats.
            goals.price /= max(front.entries[-1].error ** 2, tuning.LEAST_PRICED_DEVIANCE)
        return goals


def _from_front(
    own: int, progress: SearchProgress, front: Front, is_current: bool, draws: random.Random
) -> tuple[PackedTrees, ...]:
    if not is_current and own % tuning.ONE_KEEPS_GOING_IN == 0:
        # A new front begins, so the species that never restart rescore the old one.
        return tuple(entry.tree for entry in front.entries)
    if not front.entries or progress.species == 1:
        return ()
    exact = [entry for entry in front.entries if entry.size == progress.exact_size]
    return (draws.choice(exact or front.entries).tree,)
