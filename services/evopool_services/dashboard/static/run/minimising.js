// What a minimising run shows.

import { get } from "../api.js";
import { Chart } from "../charts.js";
import { card, el, patch, table } from "../dom.js";
import { counted, figure, whole } from "../format.js";
import { bestFigure } from "./history.js";

const SCALES = { linear: "", log: ", log", int: ", whole" };
const COLUMNS = [
  ["Parameter", ({ name }) => el("code", name)],
  ["Value", describeValue, ".number"],
  ["Bounds", describeBounds, ".number"],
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
    const progress = card("Progress", "The best value so far.", this.#chart.element);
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

function describeValue({ value, scale, choice, error }) {
  if (choice) return String(choice[value] ?? "");
  const text = figure(value, scale === "int" ? 16 : 6);
  return error === undefined ? text : `${text} ± ${error === null ? "∞" : figure(error, 2)}`;
}

function describeBounds({ low, high, scale, step, choice }) {
  if (choice) return choice.join(", ");
  return `${figure(low, 8)} to ${figure(high, 8)}${step ? `, by ${step}` : SCALES[scale]}`;
}

function remarks({ fun, fun_error, feasible, warnings = [] }) {
  return [
    fun !== null && feasible === false && "No point has been feasible. This one came nearest.",
    fun_error != null && `Calls are noisy, so the value is an estimate, ± ${figure(fun_error, 2)}.`,
    ...warnings,
  ].filter(Boolean);
}

function describeBest(result) {
  const { x, objective, nfev, failed, seed, settings, standard_errors: errors } = result;
  const parameters = settings.bounds.map((bound, place) => ({
    ...bound,
    value: x?.[place],
    error: errors?.[bound.name],
  }));
  const calls = `${counted(nfev, "call")}${failed ? `, of which ${whole(failed)} failed` : ""}`;
  return [
    el("p.caption", el("code", objective), `: ${calls}. Method ${settings.method}, seed ${seed}.`),
    el("div.scrolling", { tabIndex: 0 }, table(parameters, COLUMNS)),
    ...remarks(result).map((remark) => el("p.caption", remark)),
  ];
}

/** A value at either end hints that its bounds are too tight. */
function placeBar({ value, low, high, scale, choice }) {
  const along = scale === "log" ? Math.log : Number;
  const share = (along(value) - along(low)) / (along(high) - along(low));
  return !choice && Number.isFinite(share) && el("progress", { value: share, ariaLabel: "Place" });
}
