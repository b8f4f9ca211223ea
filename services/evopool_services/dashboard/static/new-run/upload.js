// One chosen file, with all that is said about it. Another file starts afresh.

import { post, request } from "../api.js";
import { banner, el, patch } from "../dom.js";
import { fieldAtFault } from "../fields.js";
import { counted, whole } from "../format.js";
import { Choices } from "./choices.js";
import { Columns } from "./columns.js";
import { Reading } from "./reading.js";

const MOST_BYTES = 2 ** 30; // past it the store hangs up, which a browser cannot tell from an outage
const MOST_NOTES = 12;

export class Upload {
  shape = el("span.muted");
  #file;
  #context;
  #dataset;
  #previewed; // the options of the preview that is shown, as JSON
  #reading = new Reading(() => this.refresh());
  #choices = new Choices();
  #columns = new Columns(this.#choices, () => this.refresh());
  #problem = banner();
  #outlook = el("div.outlook");
  #queue = Promise.resolve();

  /** `context` gives the form's other options that bear on the table, and words its messages. */
  constructor(file, context) {
    [this.#file, this.#context] = [file, context];
    const parts = [this.#problem, this.#reading.element, this.#columns.element, this.#outlook];
    this.element = el("div.stack", parts);
    this.refresh();
  }

  /** Show what was said at once, and what the store makes of it when that is known. */
  refresh() {
    this.#columns.show();
    this.#queue = this.#queue.then(async () => {
      // A preview may change the options, as when a sheet has other columns.
      while (this.#previewed !== JSON.stringify(this.#options())) await this.#preview();
    });
    return this.#queue;
  }

  /** The options of a run on what is shown, or null if the table has a problem, which it shows. */
  async runOptions() {
    if (this.#problem.hasChildNodes()) this.#previewed = undefined; // an outage may be over
    await this.refresh();
    if (this.#problem.hasChildNodes()) {
      this.#problem.scrollIntoView({ block: "center" });
      return null;
    }
    return { dataset: this.#dataset, ...this.#options(), ...this.#choices.searchOptions() };
  }

  #options() {
    const table = { ...this.#reading.options(), ...this.#choices.tableOptions() };
    return { ...this.#context.options(), ...table };
  }

  async #preview() {
    const options = this.#options();
    this.#previewed = JSON.stringify(options);
    this.element.ariaBusy = "true";
    try {
      if (!this.#dataset) patch(this.shape, "Reading…");
      this.#dataset ??= await send(this.#file, options);
      const preview = await post(`datasets/${this.#dataset}/preview`, options);
      if (this.#previewed === JSON.stringify(this.#options())) this.#show(preview, options);
    } catch (error) {
      if (!this.#dataset) patch(this.shape, "Correct it and choose it again, or choose another.");
      this.#complain({ detail: error.message, ...error });
      patch(this.#outlook);
    }
    this.element.ariaBusy = null;
  }

  #show(preview, asked) {
    const { rows, columns, data } = preview;
    patch(this.shape, `${counted(rows, "row")}, ${counted(columns.length, "column")}`);
    this.#choices.take(columns, asked);
    this.#reading.show(preview);
    this.#columns.show();
    const hasTarget = this.#choices.targets().length > 0;
    this.#complain({ detail: hasTarget ? preview.problem : "choose the column to predict" });
    patch(this.#outlook, hasTarget && data && this.#describe(data));
  }

  /** A fault of the form's other options is left for Start, which shows it beside its field. */
  #complain(refusal) {
    const problem = Object.hasOwn(this.#context.options(), fieldAtFault(refusal)) ? null : refusal.detail;
    this.#reading.reveal(problem);
    const advice = /count them as missing values with: .*/g;
    const text = problem && this.#context.words(problem.replace(advice, "tick them below."));
    patch(this.#problem, text && text[0].toUpperCase() + text.slice(1));
  }

  #describe({ target, targets, classes, inputs, rows, train_rows, test_rows, notes }) {
    const used = counted(new Set(inputs.map(({ column }) => column)).size, "column");
    const what = classes.length ? `, which has ${classes.length} classes,` : "";
    const more = notes.length - MOST_NOTES;
    return [
      el(
        "p",
        ["Predicting ", el("b", targets.join(", ") || target), `${what} from ${used}. `],
        `Of ${counted(rows, "row")}, ${whole(train_rows)} are fitted and `,
        `${whole(test_rows)} are held back.`,
      ),
      notes.slice(0, MOST_NOTES).map((note) => el("p.caption", this.#context.words(note))),
      more > 0 && el("p.caption", `And ${counted(more, "more note")}.`),
    ];
  }
}

async function send(file, { decimal, delimiter }) {
  if (file.size > MOST_BYTES) throw new Error("The file is larger than the limit of 1,024 MiB.");
  const query = Object.entries({ decimal, delimiter }).filter(([, value]) => value);
  return (await (await request("POST", "datasets", { query, body: file })).json()).id;
}
