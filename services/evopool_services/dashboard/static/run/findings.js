// The parts that the store has written, laid out around the controls that pick a formula.

import { attempt, banner, el, patch } from "../dom.js";
import { exportBar } from "./exports.js";

export function findings(shown, vitals) {
  const parts = {
    warnings: el("div.stack", { role: "status" }),
    answer: el("div.answer"),
    front: el("section.card"),
    details: el("div.stack"),
    progress: el("div.pair"),
    notes: el("div"),
  };
  const problem = banner();
  const targets = el("select", { ariaLabel: "Target" });
  const sizes = el("select", { ariaLabel: "Formula" });
  const heading = el("div.heading", el("h2", "Formula"), el("div.row", targets, sizes));
  const exports = exportBar(shown);
  const answer = el("section.card.stack.close", heading, problem, parts.answer, exports);
  const lead = el("div.pair.lead", { hidden: true }, answer, parts.front);
  const { warnings, details, progress, notes } = parts;
  const element = el("div.stack", warnings, lead, vitals, details, progress, notes);

  // A pick is never dropped for being made while another is on its way.
  const picking = (pick) => attempt(problem, pick, { isExclusive: false });
  targets.onchange = picking(() => shown.pickTarget(Number(targets.value)));
  sizes.onchange = picking(() => shown.pickSize(Number(sizes.value)));
  const pickClicked = picking(async ({ target }) => {
    await shown.pickSize(Number(target.dataset.size));
    answer.scrollIntoView({ block: "nearest" });
  });
  element.addEventListener("click", (event) => event.target.dataset.size && pickClicked(event));

  shown.addEventListener("change", () => {
    const { view } = shown;
    for (const [name, part] of Object.entries(parts)) patch(part, parsed(view.parts[name] ?? ""));
    const sized = Object.entries(view.sizes).map(([size, roles]) => [size, label(size, roles)]);
    offer(targets, [...view.targets.entries()], view.output);
    offer(sizes, sized, view.size);
    heading.hidden = exports.hidden = view.size === null;
    lead.hidden = false;
  });
  return element;
}

/** The store escapes users' text, and the page's policy would run no script from it anyway. */
function parsed(html) {
  return [...new DOMParser().parseFromString(html, "text/html").body.children];
}

function offer(list, options, value) {
  patch(
    list,
    options.map(([value, text]) => new Option(text, value)),
  );
  list.value = value;
  list.hidden = !options.length;
}

function label(size, [role]) {
  return `Size ${size}${role ? ` (${role})` : ""}`;
}
