// The fields of a new run. The API's messages name its fields, so each option shows that name.

import { el, field, select } from "./dom.js";

const PRESETS = ["default", "paper-neat-gp-ls", "paper-neat-gp", "paper-gp-ls", "paper-gp"];
const READERS = { number: Number, list: (text) => text.split(";").map((word) => word.trim()) };

export function budgetFields(placeholder) {
  return [
    field("Seconds", number("seconds", { step: "any", placeholder })),
    field("Evaluations", number("evaluations", { placeholder })),
  ];
}

export function searchFields() {
  const presets = select(
    { name: "preset" },
    PRESETS.map((name) => [name, name]),
  );
  const splits = choice("split", [
    ["random", "at random"],
    ["last", "the last rows"],
  ]);
  return [
    option("Functions", el("input", { name: "functions", placeholder: "as in + * / sqrt" })),
    option("Largest size", number("max_size")),
    option("Share held back", number("test_size", { step: "any" })),
    option("Rows held back", splits),
    option("Seed", number("seed", { placeholder: "0" })),
    option("Species", number("species")),
    option("Preset", presets),
    option("Missing values", list("missing", "as in Bad; -999")),
  ];
}

/** These decide what the columns are, so the upload needs them too. */
export function readingFields() {
  const marks = choice("decimal", [
    [".", "point"],
    [",", "comma"],
  ]);
  const separators = [
    [",", "comma"],
    [";", "semicolon"],
    ["|", "bar"],
    ["tab", "tab"],
    ["space", "space"],
  ];
  return [
    option("Sheet", el("input", { name: "sheet", placeholder: "automatic" })),
    option("Decimal mark", marks),
    option("Cell separator", choice("delimiter", separators)),
  ];
}

/** The named fields under `parent` that are filled in, as the API takes them. */
export function filledIn(parent) {
  const filled = [...parent.querySelectorAll("[name]")].filter(({ value }) => value.trim());
  const read = ({ dataset, type, value }) => (READERS[dataset.kind ?? type] ?? String)(value);
  return Object.fromEntries(filled.map((control) => [control.name, read(control)]));
}

function number(name, more) {
  return el("input", { name, type: "number", min: 0, placeholder: "automatic", ...more });
}

function list(name, placeholder) {
  const input = el("input", { name, placeholder });
  input.dataset.kind = "list";
  return input;
}

function choice(name, options) {
  return select({ name }, [["", "automatic"], ...options]);
}

function option(label, control) {
  return field(label, control, el("code", control.name));
}
