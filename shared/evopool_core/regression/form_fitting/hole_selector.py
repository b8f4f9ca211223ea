"""The report of a search within a form: every formula in it has that form."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evopool_core.formula.bounds import is_bounded
from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Expression, size, sum_of
from evopool_core.regression import tuning
from evopool_core.regression.form.form import Form, FormSimplifier
from evopool_core.regression.form_fitting.warnings import undetermined
from evopool_core.regression.selection.checking import Checker
from evopool_core.regression.selection.choice import Choice
from evopool_core.regression.selection.constants import constants_of
from evopool_core.regression.selection.description import Evidence
from evopool_core.regression.selection.refitting import refit
from evopool_core.regression.selection.scoring import Candidate, Scorer
from evopool_core.regression.selection.selected import Constant, ScoredFront
from evopool_core.regression.selection.selector import ModelSelector


@dataclass(frozen=True, kw_only=True)
class _FormEvidence(Evidence):
    """The user has vouched for the form, so only what fills its holes has a length."""

    form: Form

    def length(self, expression: Expression) -> float:
        if (filling := self.form.split(expression)) is None:
            return math.inf
        own = {key: value for key, value in vars(self).items() if key != "form"}
        plain = replace(Evidence(**own), rows=max(self.rows - len(filling.values), 1))
        return plain.length(sum_of(filling.bodies.values()))


class HoleSelector(ModelSelector):
    def use(self, form: Form, first_fits: list[Expression], has_poles: bool) -> None:
        """The first of the fits keeps to the shapes, and is defined on every row."""
        self._form, self._first_fits, self._has_poles = form, first_fits, has_poles
        self.simplifier = FormSimplifier(form, self._scaling.box)

    @cached_property
    def first_guesses(self) -> list[Expression]:
        return self._first_fits + self.proposals.first_guesses

    def _choice(self, scorer: Scorer, found: list[Candidate], max_size: int | None) -> Choice:
        form, request, ranges = self._form, self._request, self._scaling.ranges
        refitted = (refit(one, scorer.rows).expression for one in self._first_fits)
        own = [self._first_fits[0], *filter(None, map(self.simplifier.simplify, refitted))]
        surest, *others = map(scorer.score, own)
        candidates = [c for c in others + found if c.rmse < math.inf and form.split(c.expression)]
        candidates.append(surest)
        scorer.evidence = _FormEvidence(**vars(scorer.evidence), form=form)
        scorer.weigh_evidence(candidates)
        if request.settings.parsimony:  # a power law of all arguments often hides a short one
            polished = (scorer.polished(c, tuning.ROUNDINGS, tuning.QUICK_ROWS) for c in others)
            candidates += [one for one in polished if one.rmse < math.inf]
        checker = Checker(request, ranges, scorer.rows, scorer, None)
        limit = request.given_max_size

        def is_allowed(candidate: Candidate) -> bool:
            expression, filling = candidate.expression, form.split(candidate.expression)
            if candidate is surest or not filling:
                return candidate is surest
            bodies = [replace(candidate, expression=body) for body in filling.bodies.values()]
            searched = sum(size(body.expression) for body in bodies)
            if (candidate.size - form.size if limit else searched) > (max_size or math.inf):
                return False
            if not all(map(checker.passes, bodies)):
                return False
            if not is_bounded(expression, ranges):
                is_excused = self._has_poles or candidate.rmse <= scorer.evidence.exact
                if request.settings.reject_poles and not is_excused:
                    return False
                if not np.isfinite(evaluate(expression, self._data.train.inputs)).all():
                    return False
            return not self._shapes or self._shapes.hold_for(expression)

        return Choice(scorer, candidates, is_allowed, self._scaling.box, request.settings.parsimony)

    def _constants(self, chosen: Candidate, scorer: Scorer) -> tuple[Constant, ...]:
        return constants_of(chosen, scorer, is_form=True)

    def _finished(self, found: ScoredFront) -> ScoredFront:
        return undetermined(super()._finished(found), self.sample)
