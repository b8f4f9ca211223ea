"""Cross-validation as one run: the search on all rows, and the same search again for each fold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from msgspec import msgpack, structs

from evopool_core.errors import InputError
from evopool_core.pool.budget import Budget
from evopool_core.pool.pool import Pool
from evopool_core.pool.tasks import Result, Task
from evopool_core.regression.data.observations import Observations, Rows
from evopool_core.regression.data.outputs import output_rows
from evopool_core.regression.data.scaling import SearchData
from evopool_core.regression.outputs import search_for
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.selection.selected import Fold, ScoredFront
from evopool_core.regression.turns import FormulaSearch, Turns
from evopool_core.regression.validation.splits import split_into_folds

BUDGETS_PART = "fold/budgets"


def pool_for(data: Observations, request: FitRequest, workers: int = 1) -> Pool[ScoredFront]:
    if request.folds:
        folds = Folds(data, request, workers)
        return Pool(folds, folds.evaluations, request.seconds)
    return Pool(*search_for(data, request, workers), request.seconds)


class Folds(Turns[FormulaSearch]):
    """Each search keeps to its share of the budget, and so goes as it would in a run of its own.

    A budget that is given is shared equally. With none, each search has its usual one.
    """

    _label = "fold"

    def __init__(self, data: Observations, request: FitRequest, workers: int) -> None:
        splits = split_into_folds(data, request.folds or 0)
        count = 1 + len(splits)
        share = {
            "evaluations": request.evaluations and -(-request.evaluations // count),
            "seconds": request.seconds and request.seconds / count,
        }
        each = request.model_copy(update=share)
        searches = [search_for(data, each, workers)]
        self._splits: list[Observations] = []
        self._warnings: list[str] = []
        for number, split in enumerate(splits, 1):
            try:
                searches.append(search_for(split, each, workers))
                self._splits.append(split)
            except InputError as error:  # the fit on all rows is still worth having
                self._warnings.append(f"Fold {number} of {len(splits)} is left out, since {error}.")
        super().__init__([search for search, _ in searches])
        self._shares = [evaluations or 1 for _, evaluations in searches]
        self._budgets = [Budget(None) for _ in searches]
        is_given = request.evaluations or request.seconds
        self.evaluations = request.evaluations if is_given else sum(self._shares)

    @property
    def data(self) -> bytes:
        first, *folds = (search.data for search in self._searches)
        whole = msgpack.decode(first, type=SearchData)
        return msgpack.encode(structs.replace(whole, folds=tuple(folds)))

    def plan(self, number: int, available: int) -> Task | None:
        used = [budget.spent + budget.reserved for budget in self._budgets]
        limit, shares = available + sum(used), sum(self._shares)  # an extension raises the limit
        for place in self._waiting():
            left = -(-limit * self._shares[place] // shares) - used[place]
            if left > 0 and (task := self._turn(place, number, min(left, available))):
                self._budgets[place].reserve(task.allowance)
                return task
        return None

    def merge(self, task: Task, result: Result) -> None:
        place, _ = self._owned(task)
        if self._searches[place].ending:  # a run of its own would have ended before this result
            super().abandon(task)
        else:
            super().merge(task, result)
        self._budgets[place].settle(task.allowance, result.spent)

    def abandon(self, task: Task) -> None:
        super().abandon(task)
        self._budgets[self._owned(task)[0]].settle(task.allowance, 0)

    def report(self) -> ScoredFront:
        """While tasks are out, or before the first, only the search on all rows is reported."""
        whole, *others = self._searches
        found, has_begun = whole.report(), any(self._turns) or self.ending
        if not has_begun or any(budget.reserved for budget in self._budgets):
            return found
        reports = [search.report() for search in others]

        def validated(output: int, front: ScoredFront) -> ScoredFront:
            folds = tuple(
                Fold(*_rows_of(split, output), (report, *report.further)[output])
                for split, report in zip(self._splits, reports, strict=True)
            )
            return replace(front, folds=folds)

        first, *further = (validated(*one) for one in enumerate((found, *found.further)))
        return replace(first, further=tuple(further), warnings=(*first.warnings, *self._warnings))

    def settings_in_force(self) -> dict[str, Any]:
        return super().settings_in_force() | {"folds": len(self._splits) + len(self._warnings)}

    def parts(self, *, changed_only: bool) -> dict[str, bytes]:
        budgets = {BUDGETS_PART: msgpack.encode(self._budgets)}
        return super().parts(changed_only=changed_only) | budgets

    def restore(self, parts: Mapping[str, bytes]) -> None:
        super().restore(parts)
        self._budgets = msgpack.decode(parts[BUDGETS_PART], type=list[Budget])


def _rows_of(split: Observations, output: int) -> tuple[Rows, Rows]:
    fitted, left_out = (
        output_rows(split, rows, output) for rows in (split.train, split.test) if rows
    )
    return fitted, left_out
