// The form for those who come without a sign-in link.

import { request } from "../api.js";
import { attempt, banner, el, field, patch } from "../dom.js";
import { signIn } from "../session.js";

export function signInView(reason) {
  const input = el("input", {
    type: "password",
    autocomplete: "off",
    required: true,
    autofocus: true,
  });
  const problem = banner();
  patch(problem, reason);
  const onsubmit = attempt(problem, async () => {
    const shown = input.value.trim();
    await request("GET", "workers", { shown });
    signIn(shown);
  });
  return el(
    "form.card.stack.sign-in",
    { onsubmit },
    el("h1", "Sign in"),
    el("p.muted", "Open a link from ", el("code", "evopool-store link"), ", or paste the token."),
    field("Token", input, [el("code", "evopool-store token"), " prints it where the store runs."]),
    problem,
    el("button.primary", "Sign in"),
  );
}
