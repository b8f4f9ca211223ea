"""A multinomial logistic regression on given terms, shrunk by as much as the evidence asks.

The coefficients of standardised terms share one normal prior. Its precision maximises Laplace's
approximation of the marginal likelihood (MacKay, 1992). The same approximation predicts each row
as if it had been left out, which compares sets of terms and calibrates the probabilities.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Expression, Number, call, sum_of
from evopool_core.regression import tuning
from evopool_core.regression.classification.scores import log_probabilities
from evopool_core.regression.data.classes import DOUBTED_ROWS
from evopool_core.regression.data.observations import Rows, Values

Term = tuple[int, Expression]  # an output, and a part of its formula

INTERCEPT_PRECISION = 1e-6
LEAST_PRECISION, MOST_PRECISION = 1e-4, 100.0
MOST_STEPS, MOST_HALVINGS = 40, 12
SETTLED_NATS, SETTLED_PRECISION = 0.01, 0.05
LEAST_SHARPNESS, MOST_SHARPNESS = 0.4, 7.0


@dataclass(frozen=True)
class RidgeFit:
    terms: list[Term]
    coefficients: Values  # of the standardised terms, and then each output's intercept
    precision: float
    covariance: Values
    sharpness: float  # multiplies all scores
    left_out: float  # the log loss, summed over the rows, each predicted without itself


class Ridge:
    def __init__(self, rows: Rows, classes: int, independent_rows: float) -> None:
        self._rows, self.outputs = rows, 1 if classes == 2 else classes
        count = len(rows.target)
        self._weights = rows.weighted(rows.weighted(np.full(count, independent_rows / count)))
        self._targets = 1.0 * (rows.target == np.arange(classes)[:, None])
        self.standardised = cache(self._standardise)

    def fit(
        self, terms: Sequence[Term], start: Values | None = None, precision: float = 1.0
    ) -> RidgeFit:
        """Take Newton's steps, and between them move the precision towards its best."""
        count, outputs = len(terms), self.outputs
        ones = np.ones((outputs, len(self._weights)))
        design = np.vstack([*(self.standardised(term)[0] for _, term in terms), ones])
        owners = np.array([*(output for output, _ in terms), *range(outputs)])
        is_own, classes = owners == np.arange(outputs)[:, None], owners + (outputs == 1)
        coefficients = np.zeros(len(design)) if start is None else start

        def cost(trial: Values) -> tuple[float, Values]:
            logarithms = log_probabilities((is_own * trial) @ design)
            misfit = -float((self._targets * logarithms).sum(axis=0) @ self._weights)
            return misfit, np.exp(logarithms)

        misfit, probabilities = cost(coefficients)
        for steps_left in reversed(range(MOST_STEPS)):
            prior = np.append(np.full(count, precision), [INTERCEPT_PRECISION] * outputs)
            total = misfit + prior @ coefficients**2 / 2
            pulls = design @ ((self._targets - probabilities) * self._weights).T
            gradient = pulls[range(len(design)), classes] - prior * coefficients
            curvature = self._curvature(design, probabilities[classes], owners) + np.diag(prior)
            covariance = np.asarray(np.linalg.inv(curvature), np.float64)
            step, wanted = covariance @ gradient, precision
            promised = gradient @ step / 2
            if count and promised < 1:
                determined = count - precision * covariance.diagonal()[:count].sum()
                squares = np.square((coefficients + step)[:count]).sum() + 1e-300
                wanted = min(max(determined / squares, LEAST_PRECISION), MOST_PRECISION)
            is_settled = abs(math.log(wanted / precision)) < SETTLED_PRECISION
            if (is_settled and promised < SETTLED_NATS) or not steps_left:
                break
            for halvings in range(MOST_HALVINGS):
                trial = coefficients + step / 2**halvings
                if (tried := cost(trial))[0] + prior @ trial**2 / 2 <= total:
                    coefficients, (misfit, probabilities) = trial, tried
                    break
            precision = wanted
        final = coefficients + step * (promised < SETTLED_NATS)
        scores = self._left_out((is_own * final) @ design, design, is_own, covariance)
        sharpness = self._sharpness(scores) if count else 1.0
        loss = -(self._targets * log_probabilities(sharpness * scores)).sum(axis=0) @ self._weights
        return RidgeFit(list(terms), final, precision, covariance, sharpness, float(loss))

    def pruned(self, fit: RidgeFit, lengths: dict[Term, float]) -> Iterator[RidgeFit]:
        """Yield fits of ever fewer terms. Each time, those go that buy least for their length."""
        yield fit
        while terms := list(fit.terms):
            values, covariance = fit.coefficients, fit.covariance
            for _ in range(math.ceil(tuning.PRUNED_SHARE * len(terms))):
                variances = covariance.diagonal()[: len(terms)].clip(1e-300)
                worth = values[: len(terms)] ** 2 / variances + np.log(fit.precision * variances)
                gone = int(np.argmin(worth / 2 - [lengths[term] for term in terms]))
                # The others make up for it, as far as the normal approximation holds.
                shares = covariance[gone] / variances[gone]
                values = np.delete(values - shares * values[gone], gone)
                covariance = covariance - np.outer(shares, covariance[gone])
                covariance = np.delete(np.delete(covariance, gone, 0), gone, 1)
                del terms[gone]
            yield (fit := self.fit(terms, values, fit.precision))

    def formulas(self, fit: RidgeFit) -> list[Expression]:
        """Give each output's formula in the user's units."""
        coefficients = fit.sharpness * fit.coefficients
        intercepts = coefficients[len(fit.terms) :]
        parts: list[list[Expression]] = [[] for _ in intercepts]
        for (output, term), coefficient in zip(fit.terms, coefficients, strict=False):
            _, centre, scale = self.standardised(term)
            parts[output].append(call("*", Number(float(coefficient / scale), fitted=True), term))
            intercepts[output] -= coefficient * centre / scale
        return [
            sum_of([Number(intercept, fitted=True), *own])
            for own, intercept in zip(parts, intercepts.tolist(), strict=True)
        ]

    def linear_terms(self, variables: Sequence[Expression]) -> list[Term]:
        """Give every variable for every output, or the most telling of a wide table."""
        terms = [
            (k, one) for k in range(self.outputs) for one in variables if self.standardised(one)[2]
        ]
        strongest = set(sorted(terms, key=self._pull, reverse=True)[: tuning.MOST_CLASS_TERMS])
        return [term for term in terms if term in strongest]

    def _pull(self, term: Term) -> float:
        """Tell how strongly a term alone goes with its class."""
        target = self._targets[term[0] + (self.outputs == 1)]
        return abs(float((self.standardised(term[1])[0] * self._weights) @ target))

    def _left_out(
        self, scores: Values, design: Values, is_own: NDArray[np.bool_], covariance: Values
    ) -> Values:
        """Give each row's scores after one Newton step on the other rows."""
        outputs, weights = self.outputs, self._weights[:, None, None]
        each = [is_own @ (covariance[:, own] @ design[own] * design) for own in is_own]
        spreads, identity = np.transpose(each), np.eye(outputs)  # `[row, output, output]`
        chances = np.exp(log_probabilities(scores))[-outputs:].T[..., None]
        curvatures = weights * chances * (identity - chances.transpose(0, 2, 1))
        slopes = weights * (chances - self._targets[-outputs:].T[..., None])
        steps = np.linalg.solve(identity - spreads @ curvatures, spreads @ slopes)[..., 0].T
        # Where several rows count as one, they all leave together.
        moved: Values = scores + steps / self._weights.mean()
        return moved

    def _sharpness(self, scores: Values) -> float:
        """Find the scores' best factor: on separable classes, the prior's best is too timid."""
        classes, rows = self._targets.shape
        targets = self._targets + DOUBTED_ROWS / rows * (1 / classes - self._targets)
        scores, sharpness = np.vstack([np.zeros((classes - len(scores), rows)), scores]), 1.0
        for _ in range(MOST_STEPS):
            chances = np.exp(log_probabilities(sharpness * scores))
            centred = scores - (chances * scores).sum(axis=0)
            slope = (targets * centred).sum(axis=0) @ self._weights
            curvature = (chances * centred**2).sum(axis=0) @ self._weights + 1e-12
            step = np.clip(slope / curvature, -sharpness / 3, sharpness)
            before, sharpness = (
                sharpness,
                np.clip(sharpness + step, LEAST_SHARPNESS, MOST_SHARPNESS),
            )
            if abs(sharpness - before) < SETTLED_PRECISION * before:
                break
        return float(sharpness)

    def _curvature(self, design: Values, probabilities: Values, owners: Values) -> Values:
        scaled = design * probabilities
        weighted = scaled * self._weights
        curvature: Values = (owners == owners[:, None]) * (weighted @ design.T)
        return curvature - weighted @ scaled.T

    @np.errstate(all="ignore")
    def _standardise(self, term: Expression) -> tuple[Values, float, float]:
        """Give its values, centre and scale. One that is constant or undefined has no scale."""
        rows, values = self._rows, evaluate(term, self._rows.inputs)
        centre = float(rows.mean(values))
        scale = rows.rmse(values - centre)
        if not (0 < scale < math.inf and np.ptp(values)):
            return np.zeros(len(values)), 0.0, 0.0
        return (values - centre) / scale, centre, scale
