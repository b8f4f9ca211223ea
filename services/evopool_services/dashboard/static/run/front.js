// The front: a chart of error against size, beside the formula of the point in view.

import { axisFor, Chart, colour } from "../charts.js";
import { card, el, patch } from "../dom.js";
import { figure } from "../format.js";
import { errorsIn, subjectOf } from "../status.js";
import { exportBar } from "./exports.js";
import { typeset } from "./typeset.js";

const LONG_SIZE = 30; // a formula above it is set smaller
const CHARACTER_EMS = 0.6; // on the wide side, so that a line has room for a sign and brackets
const CAPTION = "The best formula of each size. Point at one to see it, and click to keep it.";

export class Front {
  #entries = [];
  #result;
  #pickedSize; // until the user picks one, the view follows the chosen formula
  #chart;
  #picker = el("select", { ariaLabel: "Formula" });
  #formula = el("div.formula", { tabIndex: 0, role: "group", ariaLabel: "The formula, typeset" });
  #remarks = el("div.remarks");

  constructor(id, signal) {
    const atPoint = ({ points }) => this.#entries.find((entry) => entry.size === points[0].x);
    this.#chart = new Chart(signal, "The front: error against size", {
      plotly_hover: (event) => this.#display(atPoint(event)),
      plotly_unhover: () => this.#display(),
      plotly_click: (event) => this.#pick(atPoint(event)?.size),
    });
    addEventListener("resize", () => this.#result && this.#display(), { signal });
    this.#picker.onchange = () => this.#pick(Number(this.#picker.value));
    const heading = el("div.heading", el("h2", "Formula"), this.#picker);
    const picked = () => ({ size: this.#picked().size, target: this.#result.data.target });
    const exports = exportBar(id, picked);
    this.element = el(
      "div.pair.front",
      el("section.card.stack", heading, this.#formula, this.#remarks, exports),
      card("Front", CAPTION, this.#chart.element),
    );
  }

  show(entries, result) {
    [this.#entries, this.#result] = [entries, result];
    const option = ({ size, chosen, given }) => {
      const role = [
        chosen && "chosen",
        size === result.most_accurate?.size && "most accurate",
        size === result.simplest?.size && "simplest",
        given && "given",
      ].find(Boolean);
      return new Option(`Size ${size}${role ? ` (${role})` : ""}`, size);
    };
    patch(this.#picker, entries.map(option));
    this.#display();
  }

  draw() {
    return this.#chart.draw(() => frontFigure(this.#entries, this.#picked(), this.#result.linear));
  }

  #pick(size) {
    this.#pickedSize = this.#entries.find((entry) => entry.chosen).size === size ? undefined : size;
    this.#display();
    this.draw();
  }

  /** A size may drop off a live front, and then the next shorter one stands in. */
  #picked() {
    const fits = (entry) => (this.#pickedSize ? entry.size <= this.#pickedSize : entry.chosen);
    return this.#entries.findLast(fits) ?? this.#entries[0];
  }

  #display(entry = this.#picked()) {
    const { data, linear } = this.#result;
    this.#picker.value = entry.size;
    this.#formula.classList.toggle("long", entry.size > LONG_SIZE);
    const em = parseFloat(getComputedStyle(this.#formula).fontSize);
    const room = this.#formula.offsetWidth / (CHARACTER_EMS * em);
    patch(this.#formula, typeset(subjectOf(data), entry.mathml, room));
    const baseline = data.classes.length ? "A logistic regression: " : "A linear model: ";
    const names = new Set(entry.formula.split(/[-+*/(), ]+/));
    const renamed = data.inputs.filter(({ name, column }) => name !== column && names.has(name));
    patch(
      this.#remarks,
      el("p", errorsOf("", entry, data.test_rows)),
      el("p.muted", errorsOf(baseline, linear, data.test_rows)),
      renamed.map((input) => el("p.muted", el("code", input.name), ` is ${meaningOf(input)}.`)),
    );
  }
}

export function errorsOf(start, scores, isTested) {
  const inPercent = scores.train_percent !== null;
  const error = (part) => {
    const value = inPercent ? scores[`${part}_percent`] : errorsIn(scores)[part];
    return value === null ? "undefined" : inPercent ? `${figure(value, 3)}%` : figure(value);
  };
  const heldBack = isTested ? `, ${error("test")} on held-back rows` : "";
  const measure = inPercent ? "Typical error" : errorsIn(scores).measure.replace("log", "Log");
  return `${start}${measure} ${error("train")} in training${heldBack}.`;
}

function meaningOf({ column, level }) {
  return level === null ? `the column “${column}”` : `1 if “${column}” is “${level}”, and else 0`;
}

function frontFigure(entries, picked, linear) {
  const x = entries.map((entry) => entry.size);
  const size = entries.map((entry) => (entry === picked ? 13 : 6));
  const series = (name, part, color) => ({
    name,
    x,
    y: entries.map((entry) => errorsIn(entry)[part]),
    mode: "lines+markers",
    line: { color, width: 1.5 },
    marker: { size, opacity: 1, line: { width: 0 } },
    hovertemplate: "%{y:.4~g}",
  });
  const traces = [series("training", "train", colour("accent"))];
  if (entries.some((entry) => errorsIn(entry).test !== null)) {
    traces.push(series("held back", "test", colour("second")));
  }
  const baseline = errorsIn(linear).test ?? errorsIn(linear).train;
  if (baseline !== null) {
    traces.push({
      name: "linear model",
      x: [0, Math.max(x.at(-1), 10)],
      y: [baseline, baseline],
      mode: "lines",
      line: { color: colour("muted"), width: 1, dash: "dot" },
      hoverinfo: "skip",
    });
  }
  const errors = traces.flatMap((trace) => trace.y).filter((error) => error !== null);
  const above = { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" };
  return {
    traces,
    x: { title: "size", showspikes: false, unifiedhovertitle: { text: "size %{x}" } },
    y: axisFor(errorsIn(picked).measure, errors),
    hovermode: "x unified",
    showlegend: true,
    legend: { ...above, itemclick: false, itemdoubleclick: false },
  };
}
