// How a run's status reads, in the list and on its own page.

import { el } from "./dom.js";
import { figure } from "./format.js";

export const isMinimising = (run) => run.kind === "minimising";

export function titleOf(run) {
  return run.name || run.objective || run.target;
}

/** What holds the run back. The store puts commands between backticks. */
export function noticeOf(run) {
  return run.notice?.split("`").map((text, place) => (place % 2 ? el("code", text) : text));
}

/** A minimisation that has spent its budget and has no point to show for it is no success. */
export function stateOf({ state, cancelling, best }) {
  if (cancelling) return "cancelling";
  if (state !== "finished") return state;
  return best.fun === null ? "failed" : best.feasible === false ? "infeasible" : state;
}

export function stateBadge(run) {
  return el(`span.badge.${stateOf(run)}`, stateOf(run));
}

/** The error on held-back rows if there are any, or the objective's least value. */
export function bestOf(run) {
  if (isMinimising(run)) return { label: "Best value", value: figure(run.best.fun, 6) };
  const { measure, train, test } = errorsIn(run.best);
  return { label: `${test === null ? "Train" : "Test"} ${measure}`, value: figure(test ?? train) };
}

/** A formula for classes has a log loss in place of an RMSE, and a typed loss goes before it. */
function errorsIn(scores) {
  const key = ["log_loss", "loss"].find((own) => (scores[`train_${own}`] ?? null) !== null) ?? "rmse";
  const measure = key === "rmse" ? "RMSE" : key.replace("_", " ");
  return { measure, train: scores[`train_${key}`], test: scores[`test_${key}`] };
}

/** The share that is spent of whichever limit is nearer. */
export function budgetBar(run) {
  const spent = Math.max(
    run.budget ? run.evaluations / run.budget : 0,
    run.time_limit ? run.seconds / run.time_limit : 0,
  );
  const value = Math.floor(100 * Math.min(spent + 0.005, 1));
  return el(`progress.${stateOf(run)}`, { max: 100, value, ariaLabel: "Budget spent" });
}
