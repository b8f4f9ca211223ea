// The table of connected workers, with their rates.

import { el, table } from "./dom.js";
import { duration, short, whole } from "./format.js";

export function workerTable(workers) {
  const offersObjectives = workers.some((worker) => Object.keys(worker.objectives).length);
  const objectives = ["Objectives", (w) => Object.keys(w.objectives).join(", "), ".optional"];
  return table(
    workers.toSorted((a, b) => a.name.localeCompare(b.name)),
    [
      ["Worker", (worker) => el("code", worker.name)],
      ["Doing", activity],
      ...(offersObjectives ? [objectives] : []),
      ["Tasks done", (worker) => whole(worker.tasks), ".number.optional"],
      ["Evaluations/s", (worker) => short(worker.evaluations_per_second), ".number"],
    ],
  );
}

function activity({ run, task, held_seconds }) {
  if (!run) return el("span.muted", "idle");
  const slow = held_seconds > 5 && el("span.muted", ` for ${duration(held_seconds)}`);
  return [`task ${whole(task)} of `, el("a", { href: `#/runs/${run}` }, el("code", run)), slow];
}
