// What can be done to a run: cancel, extend, download and delete.

import { newKey, post, request } from "../api.js";
import { attempt, banner, el } from "../dom.js";
import { blameField, budgetFields, clearFaults, filledIn } from "../fields.js";
import { isMinimising } from "../status.js";

export class Actions {
  problem = banner();
  #cancel;
  #extend;
  #download;
  #report;
  #kind;
  #key; // of one extension, however often it is sent

  constructor(id, shown, onChange) {
    const path = `runs/${id}`;
    const button = (text, job) => el("button", { onclick: attempt(this.problem, job) }, text);
    const extension = el("div.fields", budgetFields("no limit"));
    const extending = dialog(
      "Extend the run",
      ["It goes on from where it stopped, for this much more.", extension],
      el("button.primary", "Go on"),
      () => post(`${path}/extend`, filledIn(extension), this.#key).then(onChange),
    );
    const deleting = dialog(
      "Delete the run?",
      ["What it has found goes with it, and cannot be brought back."],
      el("button.danger", "Delete for good"),
      () => request("DELETE", path).then(() => (location.hash = "#/")),
    );
    this.#cancel = button("Cancel", () => post(`${path}/cancel`).then(onChange));
    this.#extend = button("Extend", () => {
      this.#key = newKey();
      extending.showModal();
    });
    this.#download = button("", async () => {
      save(`${this.#kind}-${id}.json`, (await shown.current()).document);
    });
    this.#report = button("Download report", async () => {
      const body = (await shown.current()).document;
      const page = await (await request("POST", `${path}/report`, { body })).arrayBuffer();
      save(`report-${id}.html`, page);
    });
    const remove = button("Delete", () => deleting.showModal());
    const buttons = [this.#cancel, this.#extend, this.#download, this.#report, remove];
    this.element = el("div.row", { hidden: true }, buttons, extending, deleting);
    this.#download.disabled = this.#report.disabled = true;
    shown.addEventListener("change", () => (this.#download.disabled = this.#report.disabled = false));
  }

  show(run) {
    const pair = [this.#cancel, this.#extend];
    const [offered, withdrawn] = run.state === "running" ? pair : pair.reverse();
    const hadFocus = document.activeElement === withdrawn;
    this.#kind = isMinimising(run) ? "result" : "model";
    this.#download.textContent = `Download ${this.#kind}`;
    this.#report.hidden = isMinimising(run);
    this.element.hidden = offered.hidden = false;
    withdrawn.hidden = true;
    if (hadFocus) offered.focus();
  }
}

function save(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  el("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

function dialog(title, [explanation, fields], confirm, job) {
  const problem = banner();
  const onclick = () => box.close();
  const back = el("button", { type: "button", autofocus: !fields, onclick }, "Back");
  const onsubmit = attempt(problem, async () => {
    clearFaults(form);
    await job().then(onclick, (error) => blameField(error, form));
  });
  const content = [el("h2", title), el("p.muted", explanation), fields, problem];
  const form = el("form.stack", { onsubmit }, content, el("div.row", confirm, back));
  const box = el("dialog.card", { ariaLabel: title }, form);
  return box;
}
