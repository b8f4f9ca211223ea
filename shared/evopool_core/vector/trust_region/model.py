"""A Taylor expansion of outputs around a centre, inferred from the calls near it.

Each output is a linear part with no prior, a quadratic part that is likely to resemble the last
model's, and a remainder that grows with the cube of the distance. How large the remainder and the
noise are follows from the calls, by restricted maximum likelihood. So the model interpolates a
quadratic exactly, and on any other function it heeds near calls more than far ones.
"""

import math
from typing import NamedTuple

import numpy as np

from evopool_core.vector.blas import lapack
from evopool_core.vector.domain.box import Array
from evopool_core.vector.trust_region import tuning
from evopool_core.vector.trust_region.region import Region

LINEAR_PRECISION = 1e-4  # next to no prior, but it settles a slope that no call has shown
ROUGHNESS_STEP, NOISE_STEP, MOST_FITS = 10.0, 2.5, 9  # of the search for the likeliest prior
TWO_DEVIATIONS = 0.97725  # the share of a normal distribution that lies below them
CLEAR_GAIN = 1.0  # in deviance, without which that search stays where it is


def _texture(offsets: Array) -> Array:
    """The covariance of a rough surface's differences from its value at the centre."""
    squares = (offsets * offsets).sum(axis=1)
    apart = np.sqrt(np.maximum(squares[:, None] + squares - 2 * offsets @ offsets.T, 0))
    alike, to_centre = (
        np.exp(-apart / tuning.TEXTURE_LENGTH),
        np.exp(-np.sqrt(squares) / tuning.TEXTURE_LENGTH),
    )
    return np.asarray(1 + alike - to_centre - to_centre[:, None])


def _relative_steepness(offsets: Array, targets: Array) -> Array:
    """Compare how steeply each call's outputs differ from the centre's with what is usual."""
    squares = (offsets * offsets).sum(axis=1)
    steepness = np.linalg.norm(targets, axis=1) / (np.sqrt(squares) + squares)
    excess = steepness / (np.median(steepness) if len(steepness) else 1.0)
    return np.asarray(np.nan_to_num(excess, nan=0, posinf=1e6).clip(max=1e20))


class _Fit(NamedTuple):
    deviance: float
    weights: Array  # of the kernel
    linear: Array
    triangle: Array  # the root of the linear part's precision
    variances: Array  # of a quadratic term, for each output
    root: Array | None = None  # of the kernel


class LocalModel:
    """Without noise, the targets are differences from the centre's own outputs.

    The first `pooled` outputs share a scale, as residuals do. `texture` is the height of a rough
    surface, in deviations of the noise. The fit leaves its roughness and noise in the region.
    """

    def __init__(
        self,
        region: Region,
        offsets: Array,
        targets: Array,
        *,
        is_noisy: bool,
        pooled: int = 1,
        texture: float = 0.0,
        keeps_prior: bool = False,
    ) -> None:
        self._offsets, self._is_noisy, self._pooled = offsets, is_noisy, pooled
        self._own_axes = region.axes / np.linalg.norm(region.axes, axis=1, keepdims=True)
        size = np.linalg.norm(region.curvature) / math.sqrt(len(region.axes))
        self._last_shape = region.curvature / (size or 1.0)
        self._shapes = self._shapes_of(offsets)
        self._basis = np.column_stack([np.ones((len(offsets), int(is_noisy))), offsets])
        self._units = np.maximum(abs(targets).max(axis=0, initial=0), 1e-300)
        self._units[:pooled] = self._units[:pooled].max()
        self._targets = targets / self._units
        self._quadratic, self._remainder = self._kernels(offsets)
        self._remainder.ravel()[:: len(offsets) + 1] *= 1 + tuning.UNCORRELATED
        self._scatter = np.eye(len(offsets)) * is_noisy
        if texture:
            self._scatter += texture**2 * _texture(offsets)
        if not is_noisy:
            excess = _relative_steepness(offsets, self._targets[:, :pooled])
            self._remainder.ravel()[:: len(offsets) + 1] *= (
                1 + tuning.STEEPNESS_DISCOUNT * excess**2
            )
        self._fit = self._solve(region.roughness, region.noise)
        if not keeps_prior:
            self._fit = self._likeliest(region)
        self._roughness, self._noise = region.roughness, region.noise
        self._weights, linear = self._fit.weights * self._units, self._fit.linear * self._units
        self.constants: Array = linear[0] if is_noisy else np.zeros(targets.shape[1])
        self.gradients: Array = linear[is_noisy:].T  # a row for each output
        self.noise_deviations: Array = np.sqrt(self._fit.variances * region.noise) * self._units

    def __call__(self, offsets: Array) -> Array:
        quadratic, remainder = self._kernels(offsets)
        kernel = quadratic + self._roughness * remainder
        return np.asarray(self.constants + offsets @ self.gradients.T + kernel @ self._weights)

    def hessian(self, mix: Array) -> Array:
        """Give the Hessian of a weighted sum of the outputs."""
        weights, own = self._weights @ mix, self._own_axes
        bowl, last, *diagonal = weights @ self._shapes
        half: Array = (
            (self._offsets.T * weights) @ self._offsets
            + math.sqrt(tuning.BOWL) * bowl * np.eye(len(own))
            + math.sqrt(tuning.LAST_SHAPE) * last * self._last_shape
            + math.sqrt(tuning.OWN_CURVATURE) * (own.T * diagonal) @ own
        )
        return 2 * half

    def centre_error(self) -> float:
        """With noise: the standard error of the first output at the centre.

        Where few calls show how large the noise is, it is widened as Student's t prescribes.
        """
        from scipy.special import stdtrit

        fit, row = self._fit, np.linalg.inv(self._fit.triangle)[0]
        if fit.root is None:
            return math.inf
        whitening = lapack().dtrtri(fit.root, lower=True)[0]
        taken = np.linalg.solve(fit.triangle.T, (whitening @ self._basis).T) @ whitening
        freedom = self._noise * ((whitening**2).sum() - (taken**2).sum())
        widening = stdtrit(max(freedom, 1.0), TWO_DEVIATIONS) / 2
        return float(widening * np.sqrt(fit.variances[0] * (row @ row)) * self._units[0])

    def _shapes_of(self, offsets: Array) -> Array:
        return np.column_stack(
            [
                math.sqrt(tuning.BOWL) * (offsets * offsets).sum(axis=1),
                math.sqrt(tuning.LAST_SHAPE) * (offsets @ self._last_shape * offsets).sum(axis=1),
                math.sqrt(tuning.OWN_CURVATURE) * (offsets @ self._own_axes.T) ** 2,
            ]
        )

    def _kernels(self, offsets: Array) -> tuple[Array, Array]:
        """Remainders are alike where two calls are close, compared with their distance."""
        products = offsets @ self._offsets.T
        squares, own = ((each * each).sum(axis=1) for each in (offsets, self._offsets))
        closeness = 2 * products / (squares[:, None] + own + 1e-300)
        remainder = (
            np.exp(tuning.REMAINDER_DECAY * (closeness - 1)) * squares[:, None] ** 1.5 * own**1.5
        )
        return products * products + self._shapes_of(offsets) @ self._shapes.T, remainder

    def _likeliest(self, region: Region) -> _Fit:
        """Climb from the region's last roughness and noise, and leave the best ones there."""
        best, fits = self._fit, 1
        moves = [(ROUGHNESS_STEP, 1.0), (1.0, NOISE_STEP)][: 1 + self._is_noisy]
        has_spare_calls = len(self._offsets) > len(best.linear) + (not self._is_noisy)
        for rougher, noisier in moves if has_spare_calls else []:
            for sign in (1, -1):
                before = best
                while fits < MOST_FITS:
                    roughness, noise = (
                        region.roughness * rougher**sign,
                        region.noise * noisier**sign,
                    )
                    if not (
                        tuning.LEAST_ROUGHNESS <= roughness <= tuning.MOST_ROUGHNESS
                        and 1e-16 < noise < 1e8
                    ):
                        break
                    fit, fits = self._solve(roughness, noise), fits + 1
                    if not fit.deviance < best.deviance - CLEAR_GAIN:
                        break
                    best, region.roughness, region.noise = fit, roughness, noise
                if best is not before:
                    break
        return best

    def _solve(self, roughness: float, noise: float) -> _Fit:
        count, basis, solve = len(self._offsets), self._basis, lapack().dtrtrs
        terms, outputs = basis.shape[1], self._targets.shape[1]
        kernel = self._quadratic + roughness * self._remainder + noise * self._scatter
        kernel.ravel()[:: count + 1] *= 1 + 1e-12
        root, failure = lapack().dpotrf(kernel.T, lower=True, overwrite_a=True)
        if failure or not count:
            nothing = np.zeros((count, outputs)), np.zeros((terms, outputs))
            return _Fit(math.inf, *nothing, np.eye(terms), np.full(outputs, math.inf))
        white = solve(root, np.column_stack([basis, self._targets]), lower=True)[0]
        prior = LINEAR_PRECISION / math.sqrt(1 + noise * self._is_noisy) * np.eye(terms)
        orthogonal, triangle = np.linalg.qr(np.vstack([white[:, :terms], prior]))
        linear = solve(triangle, orthogonal[:count].T @ white[:, terms:])[0]
        misfit = white[:, terms:] - white[:, :terms] @ linear
        squares = (misfit**2).sum(axis=0) + ((prior @ linear) ** 2).sum(axis=0) + 1e-300
        squares[: self._pooled] = squares[: self._pooled].mean()
        freedom = max(count - int((abs(triangle.diagonal()) > 2 * prior[0, 0]).sum()), 1)
        volume = 2 * (np.log(root.diagonal()).sum() + np.log(abs(triangle.diagonal())).sum())
        deviance = volume + freedom * np.log(squares[self._pooled - 1 :]).mean()
        weights = solve(root, misfit, lower=True, trans=1)[0]
        return _Fit(deviance, weights, linear, triangle, squares / freedom, root)
