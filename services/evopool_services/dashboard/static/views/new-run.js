// Uploading a table and starting a run on it.

import { get, newKey, post } from "../api.js";
import { attempt, banner, el, field, patch } from "../dom.js";
import { blameField, budgetFields, clearFaults, filledIn, inOwnWords } from "../fields.js";
import { optionGroups } from "../new-run/options.js";
import { Upload } from "../new-run/upload.js";
import { poll } from "../poll.js";

const KINDS = "CSV or other text, Excel, or Parquet";
const REFRESH_MS = 5000;
// How a message names the options that have no field of their name.
const PHRASES = {
  sheet: "“Sheet”",
  target: "the role “target”",
  columns: "the role “input”",
  categorical: "the role “label”",
  group: "the role “group”",
  weights: "the role “weights”",
  drop: "the role “unused”",
  classify: "“Its numbers are classes”",
  increasing: "“only rises”",
  decreasing: "“only falls”",
  units: "“Directions and units”",
};

export function newRunView(signal) {
  const [problem, outage, notice] = [banner(), banner(), banner("notice")];
  const picker = el("input", { type: "file", ariaLabel: "Table" });
  const about = el("div", el("b", "Choose a table, or drop it here"), el("span.muted", KINDS));
  const name = el("input", { name: "name", maxLength: 200 });
  const table = el("div");
  const options = el(
    "div.stack.close",
    el("div.fields.wider", budgetFields("automatic"), field("Name", name)),
    el("p.caption", "The first limit reached ends the run. With neither, it takes some seconds."),
    optionGroups(),
  );
  const start = el("button.primary", { disabled: true }, "Start");
  const form = el(
    "form.card.stack",
    [el("div.drop", picker, about), table, options],
    [notice, outage, problem, el("div.row", start)],
  );
  const key = newKey(); // so that Start, pressed again after a lost reply, finds the same run
  const context = {
    words: (message) => inOwnWords(message, form, PHRASES),
    options() {
      const { form, test_size, split } = filledIn(options);
      return { form, test_size, split };
    },
  };
  let upload;

  picker.onchange = () => {
    const [file] = picker.files;
    if (!file) return;
    picker.value = ""; // or choosing a file again, once it is corrected, would be no change
    upload = new Upload(file, context);
    about.replaceChildren(el("b", file.name), upload.shape);
    table.replaceChildren(upload.element);
    name.placeholder = file.name.slice(0, name.maxLength);
    start.disabled = false;
    patch(problem);
  };
  options.onchange = () => upload?.refresh();
  form.oninput = () => patch(problem);
  form.onsubmit = attempt(problem, async () => {
    clearFaults(form);
    const ofTable = await upload.runOptions();
    if (!ofTable) return;
    const wanted = { name: name.placeholder, ...filledIn(options), ...ofTable };
    try {
      const run = await post("runs", wanted, key);
      if (!signal.aborted) location.hash = `#/runs/${run.id}`;
    } catch (error) {
      blameField(error, form, PHRASES);
    }
  });
  poll(signal, outage, async () => {
    const workers = await get("workers");
    patch(notice, !workers.length && "No worker is connected, so a run will wait for one.");
    return REFRESH_MS;
  });
  return el("div.stack.narrow", el("h1", "New run"), form);
}
