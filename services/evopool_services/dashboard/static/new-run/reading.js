// What a file cannot say for itself: its sheet, its marks, and which cells are missing.

import { el, field, patch, select } from "../dom.js";
import { choiceField, filledIn, textField } from "../fields.js";
import { group } from "./options.js";

const AUTOMATIC = ["", "automatic"];
const MARKS = [AUTOMATIC, [".", "point"], [",", "comma"]];
const SEPARATORS = [
  AUTOMATIC,
  [",", "comma"],
  [";", "semicolon"],
  ["|", "bar"],
  ["tab", "tab"],
  ["space", "space"],
];

export class Reading {
  // It gets a name, and so is sent, only once it is the user who has chosen.
  #sheet = select({ onchange: ({ target }) => (target.name = "sheet") }, []);
  #missing = textField("Missing values", "missing", "as in Bad, -999");
  #typed = this.#missing.querySelector("input");
  #ticks = el("div.ticks");
  #words = el("fieldset", { hidden: true }, el("legend", "Count as missing values"), this.#ticks);
  #marks = group("Reading the file", "decimal mark, separator, missing values", [
    choiceField("Decimal mark", "decimal", MARKS),
    choiceField("Cell separator", "delimiter", SEPARATORS),
    this.#missing,
  ]);

  element = el("div.stack", this.#words, field("Sheet", this.#sheet), this.#marks);

  constructor(onChange) {
    this.#sheet.parentNode.hidden = true;
    this.#ticks.onchange = ({ target: { value, checked } }) => {
      const others = this.#missingWords().filter((word) => word !== value);
      const words = checked ? [...others, value] : others;
      const isPlain = words.every((word) => wordsIn(word)[0] === word);
      this.#typed.value = isPlain ? words.join("; ") : JSON.stringify(words);
    };
    this.element.onchange = onChange;
    this.element.onkeydown = (event) => {
      if (event.key !== "Enter" || event.target !== this.#typed) return;
      event.preventDefault(); // here it shows what will be read, and starts no run
      onChange();
    };
  }

  options() {
    return { ...filledIn(this.element), missing: this.#missingWords() };
  }

  /** Open the options, if a complaint names one of them. */
  reveal(problem) {
    this.#marks.open ||= /"(decimal|delimiter)"/.test(problem);
  }

  show({ sheets, sheet, columns }) {
    patch(
      this.#sheet,
      sheets.map((name) => new Option(name, name)),
    );
    this.#sheet.value = sheet;
    this.#sheet.parentNode.hidden = sheets.length < 2;
    const counted = this.#missingWords();
    const words = [...new Set([...counted, ...columns.flatMap((column) => column.strays)])].sort();
    const tick = (value) => el("label.tick", el("input", { type: "checkbox", value }), value);
    patch(this.#ticks, words.map(tick));
    for (const box of this.#ticks.querySelectorAll("input")) {
      box.checked = counted.includes(box.value);
    }
    this.#words.hidden = !words.length;
  }

  #missingWords() {
    return wordsIn(this.#typed.value);
  }
}

/** Read `Bad; -999`, `-999, -888`, or a pasted `"missing": ["Bad"]`. The comma of -999,5 stays. */
function wordsIn(text) {
  try {
    return JSON.parse(/^(?:\s*"missing":)?\s*(\[.*\])\s*$/.exec(text)[1]).map(String);
  } catch {
    const words = text.split(/;|(?<!\d),|,(?!\d)/);
    return words.map((word) => word.trim()).filter(Boolean);
  }
}
