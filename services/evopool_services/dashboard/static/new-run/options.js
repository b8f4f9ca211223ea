// The options of a new run, in groups that stay shut until they are wanted.

import { el, field, select } from "../dom.js";
import { choiceField, numberField, textField } from "../fields.js";

const PRESETS = ["default", "paper-neat-gp-ls", "paper-neat-gp", "paper-gp-ls", "paper-gp"];
const LOSSES = [
  ["", "found from the data"],
  ["squared", "squared: even noise"],
  ["relative", "relative: noise in percent"],
  ["robust", "robust: a few wild rows"],
  ["poisson", "Poisson: counts"],
  ["quantile:0.9", "a quantile…"],
  ["abs(y - p)", "a formula in y and p…"],
];

export function optionGroups() {
  const splits = [
    ["", "automatic"],
    ["random", "at random"],
    ["last", "the last rows"],
  ];
  const preferences = [
    ["", "the simple formula"],
    ["accurate", "the most accurate"],
  ];
  const form = textField(
    "Form",
    "form",
    "as in a*exp(-k*time) + f(dose)",
    "Names that are no columns are constants to fit, and f, g and h are holes for the search.",
  );
  form.classList.add("across");
  return [
    group("The formula", "form, loss, range, functions", [
      form,
      lossFields(),
      choiceField("Prefer", "prefer", preferences),
      textField("Range of the target", "target_range", "as in 0: or 0:100"),
      textField("Known constants", "known_constants", "as in g=9.81 m/s**2"),
      textField("Functions", "functions", "as in + * / sqrt"),
      numberField("Largest size", "max_size"),
    ]),
    group("Testing", "folds, rows held back", [
      numberField("Folds", "folds", "as in 5"),
      numberField("Share held back", "test_size"),
      choiceField("Rows held back", "split", splits),
    ]),
    group("The search", "seed, species, preset", [
      numberField("Seed", "seed", "0"),
      numberField("Species", "species"),
      choiceField(
        "Preset",
        "preset",
        PRESETS.map((name) => [name, name]),
      ),
    ]),
  ];
}

export function group(title, about, fields) {
  const summary = el("summary", title, el("small.muted", about));
  return el("details", summary, el("div.fields", fields));
}

/** The list fills in the field that is sent, which shows only for a loss that must be typed. */
function lossFields() {
  const [list, typed] = [select({}, LOSSES), el("input", { name: "loss" })];
  const box = field("The loss, typed", typed);
  box.hidden = true;
  list.onchange = () => {
    typed.value = list.value;
    box.hidden = !list.selectedOptions[0].text.endsWith("…");
  };
  return [field("Loss", list), box];
}
