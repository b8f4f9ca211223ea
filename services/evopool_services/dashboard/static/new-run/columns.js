// The table's columns as they will be read, each with its role, and a direction and a unit.

import { el, field, patch, select } from "../dom.js";
import { counted, whole } from "../format.js";

const MOST_LISTED = 200;
const FEW = 8; // so many columns need no filter
const ROLES = ["target", "input", "label", "group", "weights", "unused"];
const DIRECTIONS = [
  ["", "any"],
  ["increasing", "only rises"],
  ["decreasing", "only falls"],
];
const KINDS = { unclear: "cannot be read as numbers yet" };
const LEGEND =
  "A label's values are names, even if they are numbers. A group's rows, such as one " +
  "specimen's, are held back together.";

export class Columns {
  #choices;
  #rows = new Map(); // by name; they are kept, so that a control keeps the focus
  #target = select({}, []);
  #classify = el("input", { type: "checkbox" });
  #knowing = el("input", { type: "checkbox" });
  #filter = el("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter the columns" });
  #count = el("small.muted");
  #list = el("div.columns");
  #tools;

  constructor(choices, onChange) {
    this.#choices = choices;
    const setAll = (text, role) => {
      const onclick = () => {
        for (const column of this.#matching()) {
          const isIn = ["input", "label"].includes(choices.roleOf(column));
          const isOut = choices.said(column.name).role === "unused";
          if (role ? isIn : isOut) choices.say(column.name, { role });
        }
        onChange();
      };
      return el("button.small", { type: "button", onclick }, text);
    };
    this.#tools = el("div.row", this.#filter, setAll("Use all"), setAll("Use none", "unused"));
    this.#target.onchange = () => choices.predictOnly(this.#target.value);
    this.#classify.onchange = () => (choices.classify = this.#classify.checked);
    this.#filter.oninput = this.#knowing.onchange = () => this.show();
    this.#filter.onkeydown = (event) => void (event.key === "Enter" && event.preventDefault());
    this.element = el(
      "div.stack.close",
      { hidden: true, onchange: onChange },
      field("Column to predict", this.#target),
      el("label.tick", this.#classify, el("small", "Its numbers are classes, such as 0 and 1")),
      el("div.heading", this.#tools, el("label.tick", this.#knowing, "Directions and units")),
      this.#list,
      el("p.caption", this.#count, " ", LEGEND),
    );
  }

  show() {
    const { columns } = this.#choices;
    const [target = ""] = this.#choices.targets();
    const none = !target && new Option("Choose one", "");
    patch(this.#target, none, ...columns.map(({ name }) => new Option(name, name)));
    this.#target.value = target;
    this.#tools.hidden = columns.length <= FEW;
    this.#list.classList.toggle("knowing", this.#knowing.checked);
    const matching = this.#matching();
    const rows = matching.slice(0, MOST_LISTED).map((column) => this.#row(column));
    const shown = this.#list.children;
    if (rows.length !== shown.length || rows.some((row, place) => row !== shown[place])) {
      this.#list.replaceChildren(...rows);
    }
    const isCut = matching.length > MOST_LISTED;
    const cut = `These are the first ${MOST_LISTED} of ${counted(matching.length, "column")}.`;
    patch(this.#count, isCut && cut);
    this.element.hidden = !columns.length;
  }

  #matching() {
    const text = this.#tools.hidden ? "" : this.#filter.value.trim().toLowerCase();
    return this.#choices.columns.filter(({ name }) => name.toLowerCase().includes(text));
  }

  #row(column) {
    if (!this.#rows.has(column.name)) this.#rows.set(column.name, this.#newRow(column.name));
    const row = this.#rows.get(column.name);
    const [about, role, direction, unit] = row.children;
    role.value = row.dataset.role = this.#choices.roleOf(column);
    direction.disabled = role.value !== "input";
    unit.disabled = !["input", "target"].includes(role.value) || column.kind === "text";
    unit.placeholder = column.unit || "unit";
    const gaps = column.missing ? `, ${whole(column.missing)} missing` : "";
    const first = column.first.map((value) => value ?? "–").join(" · ");
    const kind = el("small.muted", ` ${KINDS[column.kind] ?? column.kind}${gaps}`);
    patch(about, el("b", column.name), kind, el("code.clipped.muted", first));
    return row;
  }

  #newRow(name) {
    const control = (key, label) => ({
      ariaLabel: `${label} of ${name}`,
      onchange: ({ target }) => this.#choices.say(name, { [key]: target.value.trim() }),
    });
    return el(
      "div.column",
      el("div"),
      select(
        control("role", "Role"),
        ROLES.map((role) => [role, role]),
      ),
      select(control("direction", "Direction"), DIRECTIONS),
      el("input", { ...control("unit", "Unit"), autocapitalize: "off" }),
    );
  }
}
