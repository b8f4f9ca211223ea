// Who is connected.

import { get } from "../api.js";
import { banner, el, emptyState, patch } from "../dom.js";
import { counted, short, whole } from "../format.js";
import { poll } from "../poll.js";
import { workerTable } from "../workers.js";

const REFRESH_MS = 2000;

export function workersView(signal) {
  const [problem, summary, list] = [banner(), el("p.muted"), el("section.card.flush")];
  poll(signal, problem, async () => {
    const workers = await get("workers");
    patch(summary, workers.length > 0 && summarise(workers));
    patch(list, workers.length ? workerTable(workers) : noWorkers());
    return REFRESH_MS;
  });
  return el("div.stack", el("div.heading", el("div", el("h1", "Workers"), summary)), problem, list);
}

function summarise(workers) {
  const busy = workers.filter((worker) => worker.run).length;
  const rate = workers.reduce((sum, worker) => sum + worker.evaluations_per_second, 0);
  const pace = rate ? `, ${short(rate)} evaluations a second` : "";
  return `${counted(workers.length, "worker")}, ${whole(busy)} busy${pace}`;
}

function noWorkers() {
  const url = new URL(".", location.href).href.replace(/\/$/, "");
  return emptyState(
    "No worker is connected",
    el("p", "Runs wait until one comes. On another machine, set EVOPOOL_TOKEN first."),
    el("pre", `evopool-worker --url ${url}`),
  );
}
