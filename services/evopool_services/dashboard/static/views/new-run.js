// Uploading a table and starting a run on it.

import { post, request } from "../api.js";
import { preloadPlotly } from "../charts.js";
import { attempt, banner, el, field, patch } from "../dom.js";
import { counted } from "../format.js";
import { budgetFields, filledIn, readingFields, searchFields } from "../run-options.js";

const MOST_BYTES = 2 ** 30; // past it the store hangs up, which a browser cannot tell from an outage
const KINDS = "CSV or other text, Excel, or Parquet";

export function newRunView(signal) {
  const [problem, unreadable] = [banner(), banner()];
  const picker = el("input", { type: "file", ariaLabel: "Table" });
  const [fileName, fileShape] = [
    el("b", "Choose a table, or drop it here"),
    el("span.muted", KINDS),
  ];
  const columns = new ColumnChoice();
  const name = el("input", { name: "name", maxLength: 200 });
  const reading = el("div.fields", readingFields());
  const more = el(
    "details",
    el("summary", "More options"),
    el("div.fields", searchFields()),
    reading,
    columns.insisting,
  );
  const start = el("button.primary", { disabled: true }, "Start");
  let file;
  let dataset;
  let uploads = 0;

  async function upload() {
    file = picker.files[0] ?? file;
    picker.value = ""; // or choosing a file again, once it is corrected, would be no change
    if (!file) return;
    const turn = ++uploads;
    start.disabled = columns.element.hidden = true;
    patch(problem);
    patch(unreadable);
    patch(fileName, file.name);
    patch(fileShape, "Reading…");
    name.placeholder = file.name.slice(0, name.maxLength);
    const answer = await send(file, filledIn(reading)).catch((error) => error);
    if (turn !== uploads) return;
    if (answer instanceof Error) {
      patch(fileShape, "It could not be used. Choose another, or correct it and choose it again.");
      patch(unreadable, answer.message);
      return revealOptions(answer);
    }
    dataset = answer;
    patch(
      fileShape,
      `${counted(dataset.rows, "row")}, ${counted(dataset.columns.length, "column")}`,
    );
    columns.offer(dataset.columns);
    start.disabled = columns.element.hidden = false;
    preloadPlotly();
  }

  function revealOptions(error) {
    const options = [...more.querySelectorAll("code")];
    more.open ||= options.some(({ textContent }) => error.message.includes(textContent));
  }

  picker.onchange = reading.onchange = upload;
  const form = el(
    "form.card.stack",
    el("div.drop", picker, fileName, fileShape),
    unreadable,
    columns.element,
    el("div.fields.wider", budgetFields("automatic"), field("Name", name)),
    el("p.caption", "The first limit reached ends the run. With neither, it takes some seconds."),
    more,
    problem,
    el("div.row", start),
  );
  form.onsubmit = attempt(problem, async () => {
    const fields = {
      dataset: dataset.id,
      name: name.placeholder,
      ...columns.chosen(),
      ...filledIn(form),
    };
    const run = await post("runs", fields).catch((error) => {
      revealOptions(error);
      throw error;
    });
    if (!signal.aborted) location.hash = `#/runs/${run.id}`;
  });
  return el("div.stack.narrow", el("h1", "New run"), form);
}

async function send(file, query) {
  if (file.size > MOST_BYTES) throw new Error("The file is larger than the limit of 1,024 MiB.");
  return (await request("POST", "datasets", { query, body: file })).json();
}

/** The target, and a tick for each other column that may be an input. */
class ColumnChoice {
  #target = el("select", { onchange: () => this.#hideTarget() });
  #ticks = el("div.ticks");
  #classify = el("input", { type: "checkbox" });
  #insist = el("input", { type: "checkbox" });
  #boxes = [];

  element = el(
    "div.stack",
    { hidden: true },
    field("Column to predict", this.#target),
    el("label.tick", this.#classify, el("small", "Its numbers are classes, such as 0 and 1")),
    el("fieldset", el("legend", "From"), this.#ticks),
  );

  insisting = el(
    "label.tick",
    this.#insist,
    el("small", "Keep ticked columns that look like row numbers or are mostly empty"),
    el("small.muted", el("code", "columns")),
  );

  offer(names) {
    this.#target.replaceChildren(...names.map((name) => new Option(name, name)));
    this.#target.selectedIndex = names.length - 1;
    this.#boxes = names.map((value) => el("input", { type: "checkbox", checked: true, value }));
    this.#ticks.replaceChildren(...this.#boxes.map((box) => el("label.tick", box, box.value)));
    this.#hideTarget();
  }

  chosen() {
    const [target, classify] = [this.#target.value, this.#classify.checked];
    const inputs = (checked) =>
      this.#boxes
        .filter((box) => box.value !== target && box.checked === checked)
        .map((box) => box.value);
    return this.#insist.checked
      ? { target, classify, columns: inputs(true) }
      : { target, classify, drop: inputs(false) };
  }

  #hideTarget() {
    for (const box of this.#boxes) box.parentNode.hidden = box.value === this.#target.value;
  }
}
