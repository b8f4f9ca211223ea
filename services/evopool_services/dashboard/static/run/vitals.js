// A run's figures at a glance: the best so far, the budget, and the pace.

import { el, patch } from "../dom.js";
import { counted, duration, figure, short } from "../format.js";
import { bestOf, budgetBar, isMinimising } from "../status.js";

const PACE_WINDOW_SECONDS = 20;
const STALLED_SECONDS = 10;
const ENDINGS = {
  evaluations: "the budget was spent",
  seconds: "the time was up",
  exact: "the fit is exact",
  target: "the target was reached",
  patience: "the latest calls brought no gain",
  exhausted: "nothing was left to try",
};

export class Vitals {
  element = el("section.card.vitals");
  #recent = [];
  #movedAt;

  show(run) {
    const best = bestOf(run);
    const isLive = run.state === "running";
    if (run.evaluations !== this.#recent.at(-1)?.evaluations) this.#movedAt = performance.now();
    const still = (performance.now() - this.#movedAt) / 1000;
    // One task may take long, but a run that nobody works on has no pace.
    const isStalled = isLive && !run.workers && Boolean(run.notice || still > STALLED_SECONDS);
    const measured = this.#pace(run);
    const pace = isStalled ? 0 : measured;
    const waited = isLive && still > STALLED_SECONDS && `none for ${duration(Math.floor(still))}`;
    const ahead = isStalled ? "waiting" : outlook(run, pace);
    const limit = run.budget ? `of ${short(run.budget)}` : "no limit";
    const team = isLive ? `on ${counted(run.workers, "worker")}` : "on average";
    patch(
      this.element,
      stat(best.label, best.value, besideBest(run)),
      stat("Evaluations", short(run.evaluations), limit),
      stat("Time", duration(run.seconds), isLive ? ahead : ENDINGS[run.stop_reason]),
      stat("Evaluations/s", pace ? short(pace) : "–", waited || (pace > 0 && team)),
      budgetBar(run),
    );
  }

  /** Over the last seconds while the run is live, and else over all of it. */
  #pace(run) {
    if (run.state !== "running") this.#recent = [];
    else if (run.evaluations !== this.#recent.at(-1)?.evaluations) this.#recent.push(run);
    while (this.#recent[1]?.seconds < run.seconds - PACE_WINDOW_SECONDS) this.#recent.shift();
    const [first] = this.#recent;
    const hasSpan = first?.evaluations < run.evaluations && first.seconds < run.seconds;
    const since = hasSpan ? first : { evaluations: 0, seconds: 0 };
    return run.seconds && (run.evaluations - since.evaluations) / (run.seconds - since.seconds);
  }
}

function stat(label, value, detail) {
  return el("div.stat", el("span.muted", label), el("b", value), el("small.muted", detail));
}

function besideBest(run) {
  const { size, fun, fun_error, feasible } = run.best;
  if (!isMinimising(run)) return `of the run’s choice, size ${size}`;
  if (fun === null) return "none is finite";
  return feasible === false ? "not feasible" : fun_error && `± ${figure(fun_error, 2)}`;
}

function outlook(run, pace) {
  const left = Math.min(
    run.budget && pace ? (run.budget - run.evaluations) / pace : Infinity,
    run.time_limit ? run.time_limit - run.seconds : Infinity,
  );
  return left < Infinity && `about ${duration(Math.max(Math.ceil(left), 1))} left`;
}
