"""One run of the trust region. It learns from the archive, whoever has made the calls there."""

import math
from collections.abc import Sequence
from typing import Self

import msgspec
import numpy as np

from evopool_core.vector.domain.box import Array
from evopool_core.vector.method import Setting
from evopool_core.vector.trust_region import tuning
from evopool_core.vector.trust_region.geometry import Geometry
from evopool_core.vector.trust_region.merit import Merit
from evopool_core.vector.trust_region.region import Region, points_wanted
from evopool_core.vector.trust_region.survey import Survey

LEAST_RADIUS = 1e-100
FLAT = 1e-13  # a gain of this share of the value is rounding


class _Trial(msgspec.Struct, frozen=True):
    """A position that is out. Only a step has a predicted gain."""

    position: Array
    base: float = 0.0  # the centre's merit
    gain: float = 0.0
    length: float = 0.0  # in widths of the box, along the axes
    noise: float = 0.0


class TrustRegion(msgspec.Struct, tag="region"):
    region: Region
    first_call: int  # an earlier call does not become the centre
    earlier_best: float
    centre_call: int = -1
    start: Array | None = None  # positions to call first, of which the best is the centre
    merit: Merit = msgspec.field(default_factory=Merit)
    trials: list[_Trial] = []
    seen: int = 0  # the archive's count when it was last read
    last_step: int = 0  # and when a step was last judged
    last_gain: int = 0  # and when one last gained more than the noise
    has_model: bool = False
    has_failed: bool = False  # the last step, so the model may need better calls
    trust: float = tuning.FIRST_TRUST  # a running mean of how often steps succeed
    idle: int = 0  # times in a row that the model saw nothing to gain
    merits: list[float] = []  # of the centre, after each of the latest steps
    least_gain: float = 0.0  # as a share of the merit: a run that crawls is put aside
    has_converged: bool = False
    is_closing: bool = False  # it is over once the calls of `start` are back
    is_over: bool = False

    @classmethod
    def around(cls, position: Array, radius: float, earlier_best: float, setting: Setting) -> Self:
        """A call that has been made at this position is taken over."""
        archive = setting.archive
        same = archive.numbers[(archive.positions == position).all(axis=1)]
        centre_call = int(same[-1]) if len(same) else -1
        run = cls(Region.around(position, radius), archive.count, earlier_best, centre_call)
        run.start = None if len(same) else position[None]
        run.seen = run.last_gain = run.last_step = archive.count
        return run

    def propose(self, setting: Setting) -> Array:
        """Give no positions if the run turns out to be over."""
        row, chosen, survey = self._centre_row(setting), list[_Trial](), None
        anchor, reach = self.region.centre, 1.0
        if self.start is not None:
            starts = self.start[: 0 if self.trials else setting.count]
            chosen = [_Trial(setting.repaired(each)) for each in starts]
        elif (
            row is not None
            and not self.is_closing
            and (self.has_model or self._spans_all_directions(setting))
        ):
            survey, chosen = self._steps(row, setting)
            if self.is_over:
                return np.empty((0, len(anchor)))
            if chosen and chosen[0].gain:
                anchor = chosen[0].position
                reach = tuning.BATCH_REACH * min(1.0, chosen[0].length / self.region.radius)
                chosen = [] if self._repeats_step(chosen[0], setting) else chosen
        merits = (lambda at: self.merit(*survey.predict(at), setting)) if survey else None
        local = min(setting.count, max(tuning.LEAST_LOCAL, points_wanted(setting)))
        while len(chosen) < local:
            chosen.append(_Trial(self._geometry(setting, chosen).spreading(anchor, reach, merits)))
        self.trials, positions = [*self.trials, *chosen], [trial.position for trial in chosen]
        if surplus := setting.count - len(chosen):
            positions += map(setting.repaired, setting.box.draw(surplus, setting.random))
        return np.array(positions)

    def learn(self, setting: Setting) -> None:
        archive, merits = setting.archive, self.merit.of_archive(setting)
        rows, self.seen = np.flatnonzero(archive.numbers >= self.seen), archive.count
        answered = self._settle_trials(archive.positions[rows], setting)
        steps = [(merits[rows[place]], trial) for place, trial in answered if trial.gain]
        if self.start is not None and not setting.is_withdrawn:
            self.start = self.start[len(rows) :] if 0 < len(rows) < len(self.start) else None
        if steps:
            self._judge(*min(steps, key=lambda step: step[0]), setting)
        elif not (np.isfinite(merits[rows]).any() or self.trials or setting.is_withdrawn):
            self._resize(tuning.SHRINKAGE)  # its calls failed, or rounding led back to known ones
            self.trust -= self.trust / _judged_steps(setting)
            self.is_over |= self.trust < tuning.LEAST_TRUST
        if self.start is None and not self.trials:
            self.is_over |= self.is_closing or self._centre_row(setting) is None
        patience = tuning.PATIENCE + tuning.PATIENCE_PER_BATCH * setting.batch
        self.is_over |= archive.count - self.last_gain > patience * (setting.box.dimensions + 2)

    def close_with(self, positions: Array) -> None:
        """Make these last calls, although the run is over."""
        self.start, self.is_closing, self.is_over = positions, True, False

    def _judge(self, merit: float, trial: _Trial, setting: Setting) -> None:
        """Resize the region by how a step did, and see whether the run still earns its calls."""
        gain, length = trial.base - merit, trial.length / self.region.radius
        is_success, self.last_step = bool(gain > tuning.POOR * trial.gain), setting.archive.count
        if trial.noise and trial.gain < 2 * trial.noise and abs(gain) < 3 * trial.noise:
            return  # the noise hides whether it was one
        if gain > max(FLAT * abs(trial.base), 3 * trial.noise):
            self.idle, self.last_gain = 0, setting.archive.count
        if not is_success:
            self._resize(max(tuning.FASTEST_SHRINKAGE, tuning.SHRINKAGE * min(1.0, 1.5 * length)))
        elif gain > tuning.GOOD * trial.gain:
            self._resize(min(max(tuning.GROWTH * length, 0.9), tuning.FASTEST_GROWTH))
        else:
            self._resize(min(max(length, tuning.SHRINKAGE), tuning.GROWTH))
        judged, self.has_failed, self.has_model = _judged_steps(setting), not is_success, True
        self.trust += (is_success - self.trust) / judged
        self.merits = [*self.merits, min(merit, trial.base)][-judged:]
        latest = self.merits[-1]
        pace = abs(self.merits[0] - latest) if len(self.merits) == judged else math.inf
        is_behind = latest - self.earlier_best > tuning.HOPELESS * pace
        is_untrusted = self.trust < tuning.LEAST_TRUST and not trial.noise
        self.is_over |= bool(is_behind or is_untrusted or pace < self.least_gain * abs(latest))

    def _resize(self, factor: float) -> None:
        self.region.resize(float(min(factor, tuning.LARGEST_RADIUS / self.region.radius)))
        self.is_over |= self.region.radius < LEAST_RADIUS

    def _geometry(self, setting: Setting, chosen: Sequence[_Trial] = ()) -> Geometry:
        out = [trial.position for trial in (*self.trials, *chosen)]
        return Geometry(self.region, setting, self.first_call, out)

    def _spans_all_directions(self, setting: Setting) -> bool:
        return self._geometry(setting).least_spread(self.region.centre)[0] > 1e-8

    def _settle_trials(self, called: Array, setting: Setting) -> list[tuple[int, _Trial]]:
        """Give the trial that each call stands for, and keep only those that are still out."""
        if not self.trials:
            return []
        wanted = np.array([trial.position for trial in self.trials])
        pairs = setting.box.closest_pairs(wanted, np.vstack([called, setting.out]))
        paired = [(place, self.trials[row]) for row, place in pairs.items()]
        self.trials = [trial for place, trial in paired if place >= len(called)]
        return [(place, trial) for place, trial in paired if place < len(called)]

    def _centre_row(self, setting: Setting) -> int | None:
        """Move to this run's best call. With noise that is left to the model, once it has one."""
        numbers, merits = setting.archive.numbers, self.merit.of_archive(setting)
        may_be_centre = numbers == self.centre_call
        if not (setting.is_noisy and self.has_model and may_be_centre.any()):
            may_be_centre |= numbers >= self.first_call
        merits[~may_be_centre] = np.inf
        return self._move_to(int(merits.argmin()), setting) if (merits < np.inf).any() else None

    def _move_to(self, row: int, setting: Setting) -> int:
        self.centre_call = int(setting.archive.numbers[row])
        self.region.centre = setting.archive.positions[row]
        return row

    def _survey(self, row: int, setting: Setting) -> Survey:
        survey = Survey(self.region, row, setting)
        self.merit.rescale(survey, self.region.radius)
        if setting.is_noisy and len(survey.rows):
            merits = self.merit(*survey.predict(survey.offsets), setting)
            merits[np.linalg.norm(survey.offsets, axis=1) > tuning.LONGEST_JUMP] = np.inf
            rival = self._better_choice(merits.min() - tuning.SIGNAL * survey.noise, setting)
            if (best := int(survey.rows[merits.argmin()]) if rival is None else rival) != row:
                return Survey(self.region, self._move_to(best, setting), setting)
        return survey

    def _better_choice(self, merit: float, setting: Setting) -> int | None:
        """No model spans two choices, so another one's latest call must beat this merit itself."""
        archive = setting.archive
        is_new = archive.numbers >= max(self.first_call, archive.count - setting.batch)
        is_other = (archive.positions != self.region.centre)[:, setting.box.is_choice].any(axis=1)
        better = np.flatnonzero(is_new & is_other & (self.merit.of_archive(setting) < merit))
        return int(better[0]) if len(better) else None

    def _steps(self, row: int, setting: Setting) -> tuple[Survey, list[_Trial]]:
        """Give the steps for a batch, or none if calls that improve the model come first."""
        geometry, random, is_alone = self._geometry(setting), setting.random, setting.count == 1
        while (survey := self._survey(row, setting)).is_finite:
            has_failed, self.has_failed = self.has_failed, False
            if _tries_hop(has_failed, setting) and (hop := geometry.hop()) is not None:
                return survey, [_Trial(hop)]
            if has_failed and is_alone and not self._is_sound(geometry):
                return survey, []
            step = self._step(survey, 1.0, setting, [])
            if setting.is_noisy and not (step and step.gain > 2 * survey.noise):
                self._widen_past_noise(survey, setting)
                is_taken = step and (not is_alone or random.random() < tuning.STEP_CHANCE)
                return survey, [step] if step and is_taken else []
            if step:
                return survey, self._with_further_steps(step, survey, setting)
            if self.trials or not self._is_sound(geometry):
                return survey, []
            self.idle, self.last_step = self.idle + 1, setting.archive.count
            self._resize(tuning.IDLE_SHRINKAGE)
            if self.idle > 1 + bool(setting.constraints) or self.is_over:
                self.has_converged = True
                break
        self.is_over = True
        return survey, []

    def _is_sound(self, geometry: Geometry) -> bool:
        """In a corner of the constraints no calls may be well spread, so enough of them will do."""
        setting = geometry.setting
        if setting.archive.count - self.last_step > 2 * setting.box.dimensions:
            return True
        return geometry.least_spread(self.region.centre, tuning.NEAR)[0] > tuning.LEAST_SPREAD

    def _step(
        self, survey: Survey, reach: float, setting: Setting, others: list[_Trial]
    ) -> _Trial | None:
        position = survey.best_position(reach)
        if not (np.isfinite(position).all() and self._geometry(setting, others).is_new(position)):
            return None
        offsets = self.region.offsets(np.array([self.region.centre, position]), setting)
        values, slacks = survey.predict(offsets)
        if not others:
            self.merit.favour(values, slacks, setting)
        base, merit = self.merit(values, slacks, setting)
        if not base - merit > FLAT * abs(base):
            return None
        length = float(np.linalg.norm(offsets[1])) * self.region.radius
        return _Trial(position, base, base - merit, length, survey.noise)

    def _repeats_step(self, step: _Trial, setting: Setting) -> bool:
        """A step that is out has not taught the model yet, which would take much the same again."""
        positions = np.array([step.position, *(each.position for each in self.trials if each.gain)])
        own, *others = self.region.offsets(positions, setting) * self.region.radius
        return any(np.linalg.norm(each - own) < tuning.BATCH_REACH * step.length for each in others)

    def _with_further_steps(self, step: _Trial, survey: Survey, setting: Setting) -> list[_Trial]:
        """A batch also tries a shorter step, and a longer one if the rim has held this one back."""
        steps, length = [step], step.length / self.region.radius
        for reach in tuning.FURTHER_REACHES[: setting.count // 2]:
            if reach < 1 or length > 0.9:
                steps += filter(None, [self._step(survey, reach * length, setting, steps)])
        self._reshape(survey, setting)
        return steps

    def _widen_past_noise(self, survey: Survey, setting: Setting) -> None:
        curvatures, self.has_model = abs(np.linalg.eigvalsh(survey.hessian)), True
        rise = np.linalg.norm(survey.gradient) / math.sqrt(len(curvatures)) + curvatures.mean() / 2
        self._reshape(survey, setting)
        rate = min(0.5, setting.batch / (4 + 2 * len(curvatures)))
        self._resize(np.clip(tuning.SIGNAL * survey.noise / (rise + 1e-300), 0.5, 2) ** (rate / 2))

    def _reshape(self, survey: Survey, setting: Setting) -> None:
        """Residuals and modelled constraints do not share the shape of the value's contours."""
        if not (setting.has_residuals or len(survey.slack_scales)):
            self.region.reshape(survey.hessian, survey.noise, setting)


def _judged_steps(setting: Setting) -> int:
    return tuning.JUDGED_STEPS + setting.box.dimensions


def _tries_hop(has_failed: bool, setting: Setting) -> bool:
    """Noise hides most failures of a step, so other choices then get a steady share of calls."""
    if setting.is_noisy and setting.box.is_choice.any():
        return setting.random.random() < tuning.NOISY_HOP_SHARE * setting.count
    is_wanted = has_failed and setting.box.grain.any()
    return bool(is_wanted and setting.random.random() < tuning.HOP_CHANCE)
