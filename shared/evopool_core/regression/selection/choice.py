"""Chooses by minimum description length, among the formulas that pass the checks."""

from collections.abc import Callable
from functools import cache, partial
from itertools import accumulate, pairwise, repeat

from evopool_core.formula.bounds import Box, bounds
from evopool_core.formula.expression import Expression, Number, with_numbers
from evopool_core.regression import complexity, tuning
from evopool_core.regression.complexity import ACCURATE, SIMPLE, Preference
from evopool_core.regression.selection.description import (
    flexibility_surcharge,
    is_plain,
    reading_surcharge,
)
from evopool_core.regression.selection.extrapolation import Consensus
from evopool_core.regression.selection.scoring import Candidate, Scorer, front_around, pareto


class Choice:
    """Holds the candidates of one report. Polishing adds to them."""

    def __init__(
        self,
        scorer: Scorer,
        candidates: list[Candidate],
        is_allowed: Callable[[Candidate], bool],
        box: Box,
        parsimony: float,
    ) -> None:
        self._scorer, self._box, self._parsimony = scorer, box, parsimony
        self.candidates, self.is_allowed = candidates, cache(is_allowed)
        self._description, self._least = cache(scorer.description), cache(self._measure_least)
        self._flexibility, self._risk = cache(self._measure_flexibility), cache(self._measure_risk)
        self._roughness = scorer.evidence.roughness
        voters = sorted(candidates, key=partial(self._least, SIMPLE))[: tuning.MOST_VOTERS]
        votes = {v.expression: self._least(SIMPLE, v) + self._flexibility(v) for v in voters}
        self._consensus = Consensus(votes, scorer.rows.first(tuning.QUICK_ROWS))

    def simplest_and_most_accurate(self, rounding_work: float) -> tuple[Candidate, Candidate]:
        if not self._parsimony:
            best = min(filter(self.is_allowed, self.candidates), key=lambda c: (c.rmse, c.size))
            return best, best
        self._polish(rounding_work)
        (simplest,) = self._best(SIMPLE, self.candidates)
        closer = [c for c in self.candidates if c.size > simplest.size and c.rmse < simplest.rmse]
        return simplest, self._best(ACCURATE, [simplest, *closer])[0]

    def front(self, chosen: tuple[Candidate, ...], most_nodes: float) -> list[Candidate]:
        others = _thinned(pareto(self.candidates, self.is_allowed), most_nodes)
        return front_around(chosen, others, self._scorer.evidence.exact)

    def _best(
        self, preference: Preference, candidates: list[Candidate], count: int = 1
    ) -> list[Candidate]:
        """Give the few with the shortest descriptions, best first."""
        best: list[tuple[float, int, Candidate]] = []
        for candidate in sorted(candidates, key=partial(self._least, preference)):
            total = self._least(preference, candidate)
            if len(best) == count and total > best[-1][0]:
                break  # the rest could not win even with no surcharge, so spare the measuring
            if self.is_allowed(candidate):
                surcharge = max(preference.reading, preference.risk) * self._flexibility(candidate)
                surcharge += preference.risk * self._risk(candidate)
                best.append((total + surcharge, candidate.size, candidate))
                best = sorted(best, key=lambda scored: scored[:2])[:count]
        return [candidate for *_, candidate in best]

    def _measure_least(self, preference: Preference, candidate: Candidate) -> float:
        """Give the description without the surcharges that take an evaluation to measure."""
        reading = reading_surcharge(candidate.expression, self._roughness)
        # A pattern in the residuals is no noise to one who only predicts, so all rows count then.
        share = 1.0 if preference.reading else self._scorer.evidence.uncorrelated
        own = self._description(candidate, self._parsimony * preference.length * share)
        return own + self._parsimony * preference.reading * reading

    def _measure_flexibility(self, candidate: Candidate) -> float:
        return flexibility_surcharge(candidate.expression, self._scorer.rows, self._roughness)

    def _measure_risk(self, candidate: Candidate) -> float:
        expression = candidate.expression
        risk = self._consensus.undefined_surcharge(expression)
        if not is_plain(expression):
            low, high = bounds(expression, self._box)
            reach = (high - low) / (self._scorer.rows.span or 1.0)
            risk += complexity.range_surcharge(reach) if low <= high else complexity.UNDEFINED
            risk += self._consensus.disagreement_surcharge(expression)
        return self._roughness * risk

    def _polish(self, work: float) -> None:
        """Refit and round the shortest exact fit or, for about so many seconds, the best forms.

        Under noise a law fits no better than the curves near it, and wins only once it is rounded.
        """
        scorer, front = self._scorer, pareto(self.candidates)
        # The search mostly fits an offset, so the very shortest formulas come only from here.
        for short in [c for c in front if 1 < c.size <= tuning.SHORT_SIZE][: tuning.FINALISTS]:
            self.candidates.append(scorer.polished(short, tuning.FINALISTS, tuning.QUICK_ROWS))
        close = [c for c in front if c.rmse < tuning.NEARLY_EXACT_ERROR * scorer.evidence.spread]
        for candidate in close[: tuning.FINALISTS]:
            if scorer.is_exact(candidate.expression):
                exact = scorer.polished(candidate, tuning.EXACT_ROUNDINGS, tuning.QUICK_ROWS)
                self._replace(candidate, exact)
                return
        finalists = self._best(SIMPLE, self.candidates, tuning.FINALISTS)
        near = [c for c in self.candidates if c.rmse < tuning.NEAR_ERROR * finalists[0].rmse]
        forms: dict[Expression, Candidate] = {}
        for candidate in finalists + sorted(near, key=self._description):
            forms.setdefault(with_numbers(candidate.expression, repeat(Number(0))), candidate)
        chosen = [*self._best(ACCURATE, self.candidates), *forms.values()]
        for place, candidate in enumerate(dict.fromkeys(chosen)):
            if place > 1 and (work <= 0 or place > tuning.MOST_ROUNDED):
                break
            work -= polishing_seconds(candidate.size, len(scorer.rows.target))
            self._replace(candidate, scorer.polished(candidate, tuning.ROUNDINGS))

    def _replace(self, candidate: Candidate, polished: Candidate) -> None:
        # A refit minimises the reference's weighted error, which may not be this formula's loss.
        is_no_worse = self._description(polished) <= self._description(candidate)
        if is_no_worse and self.is_allowed(polished):
            self.candidates[self.candidates.index(candidate)] = polished


def _thinned(front: list[Candidate], most_nodes: float) -> list[Candidate]:
    """Keep the shortest, and as many of the largest gains for their size as have room."""
    steps = sorted(pairwise(front), key=lambda s: (s[1].rmse / s[0].rmse) ** (1 / s[1].size))
    totals = accumulate(longer.size for _, longer in steps)
    return front[:1] + [
        step[1] for step, total in zip(steps, totals, strict=True) if total <= most_nodes
    ]


def polishing_seconds(size: int, rows: int) -> float:
    return tuning.POLISHING_PASSES * scoring_seconds(size, rows)


def scoring_seconds(nodes: int, rows: int) -> float:
    return nodes * (tuning.SECONDS_PER_NODE + rows * tuning.SECONDS_PER_NODE_ROW)
