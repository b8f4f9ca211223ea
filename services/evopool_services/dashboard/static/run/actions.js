// What can be done to a run: cancel, extend, download and delete.

import { post, request } from "../api.js";
import { attempt, banner, el } from "../dom.js";
import { budgetFields, filledIn } from "../run-options.js";
import { isMinimising } from "../status.js";

export class Actions {
  problem = banner();
  #run;
  #cancel;
  #extend;
  #download;

  constructor(id, onChange) {
    const path = `runs/${id}`;
    const button = (text, job) => el("button", { onclick: attempt(this.problem, job) }, text);
    const extension = el("div.fields", budgetFields("no limit"));
    const extending = dialog(
      "Extend the run",
      ["It goes on from where it stopped, for this much more.", extension],
      el("button.primary", "Go on"),
      () => post(`${path}/extend`, filledIn(extension)).then(onChange),
    );
    const deleting = dialog(
      "Delete the run?",
      ["What it has found goes with it, and cannot be brought back."],
      el("button.danger", "Delete for good"),
      () => request("DELETE", path).then(() => (location.hash = "#/")),
    );
    this.#cancel = button("Cancel", () => post(`${path}/cancel`).then(onChange));
    this.#extend = button("Extend", () => extending.showModal());
    this.#download = button("", () => download(path, documentOf(this.#run), id));
    const remove = button("Delete", () => deleting.showModal());
    const buttons = [this.#cancel, this.#extend, this.#download, remove];
    this.element = el("div.row", { hidden: true }, buttons, extending, deleting);
  }

  show(run) {
    if (run.state === this.#run?.state) return;
    this.#run = run;
    const pair = [this.#cancel, this.#extend];
    const [offered, withdrawn] = run.state === "running" ? pair : pair.reverse();
    const hadFocus = document.activeElement === withdrawn;
    this.#download.textContent = `Download ${documentOf(run)}`;
    this.element.hidden = offered.hidden = false;
    withdrawn.hidden = true;
    if (hadFocus) offered.focus();
  }
}

function documentOf(run) {
  return isMinimising(run) ? "result" : "model";
}

/** A plain link could not send the token. */
async function download(path, name, id) {
  const href = URL.createObjectURL(await (await request("GET", `${path}/${name}`)).blob());
  el("a", { href, download: `${name}-${id}.json` }).click();
  URL.revokeObjectURL(href);
}

function dialog(title, [explanation, fields], confirm, job) {
  const problem = banner();
  const onclick = () => box.close();
  const back = el("button", { type: "button", autofocus: !fields, onclick }, "Back");
  const onsubmit = attempt(problem, () => job().then(() => box.close()));
  const content = [el("h2", title), el("p.muted", explanation), fields, problem];
  const form = el("form.stack", { onsubmit }, content, el("div.row", confirm, back));
  const box = el("dialog.card", { ariaLabel: title }, form);
  return box;
}
