// One run, live.

import { get } from "../api.js";
import { banner, card, el, emptyState, patch } from "../dom.js";
import { counted, moment } from "../format.js";
import { poll } from "../poll.js";
import { Actions } from "../run/actions.js";
import { findings } from "../run/findings.js";
import { Shown } from "../run/shown.js";
import { speciesListing } from "../run/species.js";
import { Vitals } from "../run/vitals.js";
import { isMinimising, noticeOf, stateBadge, titleOf } from "../status.js";
import { workerTable } from "../workers.js";

const LIVE_MS = 1000;
const ENDED_MS = 5000; // somebody else may extend it
const DRAWING_SHARE = 0.02; // of one core, which may be a worker's
const GROWTH_WORTH_DRAWING = 2; // a young run changes fast, and gets its charts whatever they cost
const LONGEST_PAUSE_MS = 10_000;
const MOST_WORKERS_SHOWN = 8;

export function runView(signal, id) {
  const [outage, notice, failure] = [banner(), banner("notice"), banner()];
  const [title, team, species] = [el("div"), el("div"), speciesListing(id)];
  const [shown, vitals] = [new Shown(id, signal), new Vitals()];
  const actions = new Actions(id, shown, () => refresh());
  const view = el(
    "div.stack",
    [el("div.heading", title, actions.element), actions.problem, outage, failure, notice],
    [findings(shown, vitals.element), team, species],
  );
  let drawn;

  function isWorthDrawing(run) {
    if (run.state !== drawn?.run.state) return true;
    if (run.state !== "running") return run.evaluations !== drawn.run.evaluations;
    const hasGrown = run.evaluations > GROWTH_WORTH_DRAWING * drawn.run.evaluations;
    return hasGrown || performance.now() > drawn.due;
  }

  async function draw(run) {
    const started = performance.now();
    await shown.refresh();
    const pause = Math.min((performance.now() - started) / DRAWING_SHARE, LONGEST_PAUSE_MS);
    drawn = { run, due: drawn ? performance.now() + pause : 0 }; // the first time is the slowest
  }

  const refresh = poll(signal, outage, async () => {
    const run = await get(`runs/${id}`).catch((error) => {
      if (error.status !== 404) throw error;
    });
    if (signal.aborted) return;
    if (!run) {
      view.replaceChildren(noSuchRun(id));
      return 2 ** 30;
    }
    const isLive = run.state === "running";
    document.title = `${titleOf(run)} · evopool`;
    patch(title, describe(run));
    patch(notice, noticeOf(run));
    patch(failure, run.error && `The run failed: ${run.error}`);
    actions.show(run);
    vitals.show(run);
    if (isWorthDrawing(run)) await draw(run);
    species.hidden = isMinimising(run);
    patch(team, isLive && teamCard(await get("workers"), id));
    return isLive ? LIVE_MS : ENDED_MS;
  });
  return view;
}

function describe(run) {
  return [
    el("div.row", el("h1", titleOf(run)), stateBadge(run)),
    el("p.muted", `Started ${moment(run.created)} · `, el("code", run.id)),
  ];
}

function teamCard(workers, id) {
  const ranked = workers.toSorted((a, b) => (b.run === id) - (a.run === id));
  const all = el("a", { href: "#/workers" }, `All ${counted(workers.length, "worker")}`);
  const more = workers.length > MOST_WORKERS_SHOWN && all;
  return (
    workers.length > 0 && card("Workers", more, workerTable(ranked.slice(0, MOST_WORKERS_SHOWN)))
  );
}

function noSuchRun(id) {
  const back = el("a.button", { href: "#/" }, "See the runs");
  return el(
    "div.card",
    emptyState(`There is no run ${id}`, el("p", "It may have been deleted."), back),
  );
}
