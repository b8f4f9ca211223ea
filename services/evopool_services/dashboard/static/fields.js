// Fields that are named after the API's options, and the store's complaints in the form's words.

import { el, field, patch, select } from "./dom.js";

// The store writes an option as `"name"` or `"name": VALUE`, in JSON.
const TEXT = String.raw`"(?:[^"\\]|\\.)*"`;
const OPTION = new RegExp(String.raw`"(\w+)"(?:: (\[(?:${TEXT}|[^"\]])*\]|${TEXT}|[\w.-]*\w))?`, "g");

export function textField(label, name, placeholder, hint) {
  return field(label, el("input", { name, placeholder, autocapitalize: "off" }), hint);
}

export function numberField(label, name, placeholder = "automatic") {
  return field(label, el("input", { name, type: "number", step: "any", placeholder }));
}

export function choiceField(label, name, options) {
  return field(label, select({ name }, options));
}

export function budgetFields(placeholder) {
  return [
    numberField("Seconds", "seconds", placeholder),
    numberField("Evaluations", "evaluations", placeholder),
  ];
}

/** The named fields under `parent` that are filled in, as the API takes them. */
export function filledIn(parent) {
  const filled = [...parent.querySelectorAll("[name]")].filter(({ value }) => value.trim());
  // A seed may have more digits than a number holds, and the store reads text as well.
  return Object.fromEntries(filled.map(({ name, value }) => [name, value.trim()]));
}

/** Write the options that a message names as `form` labels them. `phrases` has those it lacks. */
export function inOwnWords(message, form, phrases = {}) {
  return message.replace(OPTION, (written, name, json) => {
    const control = form.elements.namedItem(name);
    if (!control) return Object.hasOwn(phrases, name) ? phrases[name] : written;
    const label = `“${control.closest(".field").firstChild.textContent}”`;
    if (!json) return label;
    const value = [JSON.parse(json)].flat().join("; ");
    const option = [...(control.options ?? [])].find((one) => one.value === value);
    return `${label}: ${option?.text ?? value}`;
  });
}

/** Name the field that a refusal is about, if that is known. */
export function fieldAtFault({ detail, field }) {
  return field ?? /^(?:the|unknown) (form|loss|preset)\b/.exec(detail)?.[1];
}

/** Show the store's refusal beside the field that it is about. Any other is thrown on. */
export function blameField(error, form, phrases) {
  if (error.status !== 422) throw error;
  const control = form.elements.namedItem(fieldAtFault(error));
  const message = inOwnWords(error.detail.replace(`${error.field}: `, ""), form, phrases);
  const sentence = message[0].toUpperCase() + message.slice(1);
  if (!control) throw new Error(sentence);
  const box = control.closest(".field");
  const note = el("small.fault", { role: "alert", id: `${control.name}-fault` });
  patch(note, sentence);
  note.classList.toggle("aligned", sentence.includes("\n")); // it points at a character
  box.after(note);
  control.ariaInvalid = "true";
  control.setAttribute("aria-describedby", note.id);
  control.addEventListener("input", () => clearFaults(form), { once: true });
  box.closest("details")?.toggleAttribute("open", true);
  control.focus();
  note.scrollIntoView({ block: "nearest" });
}

export function clearFaults(form) {
  for (const note of form.querySelectorAll(".fault")) note.remove();
  for (const control of form.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
}
