// The species: how each has fared over the run, and what each holds now.

import { get } from "../api.js";
import { axisFor, Chart, colour } from "../charts.js";
import { attempt, banner, el, patch, table } from "../dom.js";
import { figure, whole } from "../format.js";

const PALETTE_SIZE = 8;
const SMOOTHED_POINTS = 5;
const MOST_LISTED = 16; // as many as the history follows

export class Species {
  #chart;
  #caption = el("p.caption");
  #history = [];

  constructor(id, signal) {
    this.#chart = new Chart(signal, "The species against evaluations");
    this.element = el("section.card", el("h2", "Species"), this.#caption, this.#chart.element);
    this.listing = listing(id);
  }

  show(run, history) {
    this.#history = history;
    const followed = followedIn(history);
    const among =
      followed > 1 && followed < run.species ? `, among ${followed} of ${whole(run.species)}` : "";
    const shares = `Each species’ share of the best quarter of the formulas${among}.`;
    const counts = "How many groups of formulas of a like size and shape there are.";
    patch(this.#caption, followed > 1 || !history.length ? shares : counts);
  }

  draw() {
    const figureOf = (history) => (followedIn(history) > 1 ? sharesFigure : countFigure)(history);
    return this.#chart.draw(() => figureOf(this.#history));
  }
}

/** The paper presets have one species in the pool, and older runs recorded no leaders. */
function followedIn(history) {
  return history.at(-1)?.leaders.length ?? 0;
}

function sharesFigure(history) {
  const points = history.filter((point) => point.leaders.some(Boolean));
  const x = points.map((point) => point.evaluations);
  const traces = history.at(-1).leaders.map((_, number) => ({
    name: `species ${number}`,
    x,
    y: smoothed(points.map((point) => point.leaders[number])),
    stackgroup: "all",
    groupnorm: "percent",
    mode: "lines",
    line: { width: 0 },
    fillcolor: colour(`species-${number % PALETTE_SIZE}`),
    hoveron: "fills",
    hoverinfo: "name",
  }));
  const y = { title: "share", ticksuffix: "%", range: [0, 100] };
  return { traces, x: axisFor("evaluations", x), y };
}

/** Species take turns and the latest is often ahead, which would make every band a saw. */
function smoothed(values) {
  return values.map((_, place) => {
    const recent = values.slice(Math.max(place + 1 - SMOOTHED_POINTS, 0), place + 1);
    return recent.reduce((sum, value) => sum + value) / recent.length;
  });
}

function countFigure(history) {
  const x = history.map((point) => point.evaluations);
  const count = {
    x,
    y: history.map((point) => point.species),
    mode: "lines",
    fill: "tozeroy",
    line: { color: colour("accent"), width: 2 },
    hovertemplate: "%{y:,} species<extra></extra>",
  };
  const traces = x.length ? [count] : [];
  return { traces, x: axisFor("evaluations", x), y: { title: "species" }, hovermode: "x" };
}

/** Describing species costs the store time, so it is done only on opening. */
function listing(id) {
  const [problem, content] = [banner(), el("div")];
  const swatch = (number) => el(`span.swatch.species-${number % PALETTE_SIZE}`);
  const columns = [
    ["Species", ({ number }) => [swatch(number), number]],
    ["Size", ({ best }) => best?.size ?? "–", ".number"],
    ["Error", ({ best }) => figure(best?.rmse ?? best?.log_loss), ".number"],
    ["Best formula", ({ best }) => el("code.clipped", best?.formula ?? "–"), ".wide"],
  ];
  const ontoggle = attempt(problem, async ({ target }) => {
    if (!target.open) return;
    patch(content, table(await get(`runs/${id}/species`, { limit: MOST_LISTED }), columns));
  });
  const summary = el("summary", "Each species’ best formula");
  return el("details.card", { ontoggle }, summary, problem, content);
}
