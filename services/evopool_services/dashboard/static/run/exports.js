// Copying a formula for another tool.

import { request } from "../api.js";
import { attempt, banner, el, patch } from "../dom.js";

const EXPORTS = ["SymPy", "LaTeX", "LaTeX-exact", "MathML", "NumPy", "C", "Excel"];

export function exportBar(id, inView) {
  const problem = banner();
  const said = el("small.muted", { role: "status" });
  const box = el("textarea", { readOnly: true, hidden: true, rows: 4, ariaLabel: "The export" });
  const button = (name) => {
    const onclick = attempt(problem, async () => {
      const query = { to: name.toLowerCase(), ...inView() };
      box.value = (await (await request("GET", `runs/${id}/export`, { query })).text()).trimEnd();
      box.hidden = false;
      const outcome = (await copy(box)) ? "Copied" : "Selected, for you to copy:";
      patch(said, `${outcome} size ${query.size} as ${name}.`);
    });
    return el("button.small", { onclick, ariaLabel: `Copy as ${name}` }, name);
  };
  const buttons = el("div.row", el("span.muted", "Copy as"), EXPORTS.map(button));
  return el("div.stack.exports", buttons, problem, box, said);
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
