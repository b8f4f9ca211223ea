// What a search for formulas shows.

import { get } from "../api.js";
import { Chart } from "../charts.js";
import { banner, card, el, patch } from "../dom.js";
import { counted, figure, whole } from "../format.js";
import { errorsIn, subjectOf } from "../status.js";
import { errorsOf, Front } from "./front.js";
import { bestFigure } from "./history.js";
import { Species } from "./species.js";

const MOST_NAMED_ROWS = 10;

export class FormulaRun {
  #id;
  #front;
  #species;
  #errors;
  #about = el("div.about");
  #warnings = banner("notice");
  #behaviour = el("div.about");
  #history = [];
  #reported;
  #measure;

  constructor(id, signal) {
    this.#id = id;
    this.#front = new Front(id, signal);
    this.#species = new Species(id, signal);
    this.#errors = new Chart(signal, "Error against evaluations");
    const caption = "The least training error so far, as the workers scored it.";
    this.element = el(
      "div.stack",
      this.#warnings,
      this.#front.element,
      card("What the chosen formula does", null, this.#behaviour),
      el("div.pair", card("Error", caption, this.#errors.element), this.#species.element),
    );
    this.appendices = [this.#species.listing, card("Table", null, this.#about)];
  }

  async load(run) {
    const path = `runs/${this.#id}`;
    const [result, history] = await Promise.all([get(`${path}/result`), get(`${path}/history`)]);
    this.#history = history.filter((point) => point.evaluations);
    const reported = JSON.stringify([result.formula, result.front]);
    if (reported !== this.#reported) this.#front.show(await get(`${path}/front`), result);
    this.#reported = reported;
    this.#measure = errorsIn(result).measure;
    this.#species.show(run, this.#history);
    const notices = result.warnings.map((warning) => `Warning: ${warning}`);
    const count = result.outputs.length;
    if (count > 1) notices.push(`This page shows the first of ${count} formulas. The model has all.`);
    patch(this.#warnings, notices.join("\n"));
    patch(this.#behaviour, describeBehaviour(result));
    patch(this.#about, describeTable(result));
  }

  async draw() {
    await this.#front.draw();
    await this.#errors.draw(() => bestFigure(this.#history, this.#measure));
    await this.#species.draw();
  }
}

function describeBehaviour({ data, effects, noise, outliers, size, starts, typical_error }) {
  const rows = outliers.slice(0, MOST_NAMED_ROWS).map((row) => `row ${row + 1}`);
  const more = outliers.length - rows.length;
  const listed = rows.join(", ") + (more ? ` and ${whole(more)} more` : "");
  const setAside = rows.length ? ` Set aside, counting the data rows from 1: ${listed}.` : "";
  const typical = typical_error ? ` It is typically off by ${figure(typical_error, 3)}.` : "";
  const unsaid = size > 1 ? "Its effects were not measured." : "It is a constant.";
  return [
    effects.length ? el("p", "In a typical row, ", el("b", subjectOf(data))) : el("p", unsaid),
    el("ul", effects.map((effect) => el("li", effect))),
    el("p.muted", noise + setAside + typical),
    starts.map((start) => [
      el("p", "Your formula, refitted: ", el("code", start.formula)),
      el("p.muted", errorsOf("", start, data.test_rows)),
    ]),
  ];
}

function describeTable({ data, seed }) {
  const heldBack = {
    none: "none is held back",
    random: `${whole(data.test_rows)} are held back at random`,
    last: `the last ${whole(data.test_rows)} are held back`,
  }[data.split];
  return [
    el(
      "p",
      "Predicting ",
      el("b", data.targets.join(", ") || data.target),
      ` from ${counted(data.inputs.length, "input")}. Of ${counted(data.rows, "row")}, `,
      `${whole(data.train_rows)} are fitted and ${heldBack}. The seed is ${seed}.`,
    ),
    data.notes.map((note) => el("p.muted", note)),
  ];
}
