// What each species holds now. Describing them costs the store time, so it is done only on opening.

import { get } from "../api.js";
import { attempt, banner, el, patch, table } from "../dom.js";
import { figure } from "../format.js";

const PALETTE_SIZE = 8;
const MOST_LISTED = 16; // as many as the history follows
const COLUMNS = [
  ["Species", ({ number }) => [el(`span.swatch.hue-${number % PALETTE_SIZE}`), number]],
  ["Size", ({ best }) => best?.size ?? "–", ".number"],
  ["Error", ({ best }) => figure(best?.rmse ?? best?.log_loss), ".number"],
  ["Best formula", ({ best }) => el("code.clipped", best?.formula ?? "–"), ".rest"],
];

export function speciesListing(id) {
  const [problem, content] = [banner(), el("div")];
  const ontoggle = attempt(problem, async ({ target }) => {
    if (!target.open) return;
    patch(content, table(await get(`runs/${id}/species`, { limit: MOST_LISTED }), COLUMNS));
  });
  const summary = el("summary", "Each species’ best formula");
  return el("details.card", { ontoggle, hidden: true }, summary, problem, content);
}
