// What a minimising run shows.

import { get } from "../api.js";
import { Chart } from "../charts.js";
import { card, el, patch, table } from "../dom.js";
import { counted, figure, whole } from "../format.js";
import { bestFigure } from "./history.js";

const SCALES = { linear: "", log: ", log", int: ", whole" };
const COLUMNS = [
  ["Parameter", ({ name }) => el("code", name)],
  ["Value", ({ value, scale }) => figure(value, scale === "int" ? 16 : 6), ".number"],
  ["Bounds", (p) => `${figure(p.low, 8)} to ${figure(p.high, 8)}${SCALES[p.scale]}`, ".number"],
  ["Place within them", placeBar, ".optional"],
];

export class MinimisingRun {
  appendices = [];
  #id;
  #chart;
  #history = [];
  #best = el("div.stack");

  constructor(id, signal) {
    this.#id = id;
    this.#chart = new Chart(signal, "Best value against evaluations");
    const progress = card("Progress", "The least value so far.", this.#chart.element);
    this.element = el("div.pair", card("Best point", null, this.#best), progress);
  }

  async load() {
    const path = `runs/${this.#id}`;
    const [result, history] = await Promise.all([get(`${path}/result`), get(`${path}/history`)]);
    this.#history = history.filter((point) => point.evaluations);
    patch(this.#best, describeBest(result));
  }

  draw() {
    return this.#chart.draw(() => bestFigure(this.#history, "value"));
  }
}

function describeBest({ x, objective, nfev, failed, seed, settings }) {
  const parameters = settings.bounds.map((bound, place) => ({ ...bound, value: x?.[place] }));
  const calls = `${counted(nfev, "call")}${failed ? `, of which ${whole(failed)} failed` : ""}`;
  return [
    el("p.caption", el("code", objective), `: ${calls}. Method ${settings.method}, seed ${seed}.`),
    el("div.scrolling", { tabIndex: 0 }, table(parameters, COLUMNS)),
  ];
}

/** A value at either end hints that its bounds are too tight. */
function placeBar({ value, low, high, scale }) {
  const along = scale === "log" ? Math.log : Number;
  const share = (along(value) - along(low)) / (along(high) - along(low));
  return Number.isFinite(share) && el("progress", { value: share, ariaLabel: "Place" });
}
