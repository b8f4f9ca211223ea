// Copying the formula that is shown, for another tool.

import { request } from "../api.js";
import { attempt, banner, el, patch } from "../dom.js";

const EXPORTS = ["SymPy", "NumPy", "C", "Excel", "LaTeX", "LaTeX-exact", "LaTeX-named", "MathML"];

export function exportBar(shown) {
  const problem = banner();
  const said = el("small.muted", { role: "status" });
  const box = el("textarea", { readOnly: true, hidden: true, rows: 4, ariaLabel: "The export" });
  const button = (name) => {
    const onclick = attempt(problem, async () => {
      const { document: body, targets, output, size } = await shown.current();
      const query = { to: name.toLowerCase(), ...(targets.length && { target: targets[output] }) };
      box.value = (await (await request("POST", "export", { query, body })).text()).trimEnd();
      box.hidden = false;
      const outcome = (await copy(box)) ? "Copied" : "Selected, for you to copy:";
      patch(said, `${outcome} size ${size} as ${name}.`);
    });
    return el("button.small", { onclick, ariaLabel: `Copy as ${name}` }, name);
  };
  const buttons = EXPORTS.map(button);
  let answer;
  shown.addEventListener("change", () => {
    const { sizes, size, parts } = shown.view;
    // Only the run's own choice has named constants.
    buttons[EXPORTS.indexOf("LaTeX-named")].hidden = sizes[size]?.includes("chosen") === false;
    // An export of a formula that has gone must not stay beside the new one.
    if (answer !== parts.answer) [box.hidden, said.textContent] = [true, ""];
    answer = parts.answer;
  });
  const bar = el("div.row", el("span.muted", "Copy as"), buttons);
  return el("div.stack.close.exports", bar, problem, box, said);
}

async function copy(box) {
  try {
    await navigator.clipboard.writeText(box.value);
    return true;
  } catch {
    box.select(); // a page from another machine has no `clipboard` unless it came by HTTPS
    return document.execCommand("copy");
  }
}
