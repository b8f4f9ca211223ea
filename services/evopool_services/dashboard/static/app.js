// Shows the view that the address names.

import { addressPath } from "./address.js";
import { redeem } from "./api.js";
import { el, emptyState } from "./dom.js";
import {
  askOtherTabs,
  forget,
  session,
  signIn,
  signOutEverywhere,
  takeCodeFromAddress,
  token,
} from "./session.js";
import { newRunView } from "./views/new-run.js";
import { runView } from "./views/run.js";
import { runsView } from "./views/runs.js";
import { signInView } from "./views/sign-in.js";
import { workersView } from "./views/workers.js";

// A view takes a signal that aborts when it is left, and what its pattern captures.
const ROUTES = [
  [/^(?:#\/?)?$/, "Runs", runsView],
  [/^#\/new$/, "New run", newRunView],
  [/^#\/runs\/(\w+)$/, "Run", runView],
  [/^#\/workers$/, "Workers", workersView],
  [/^/, "No such page", () => emptyState("No such page", el("a", { href: "#/" }, "See the runs"))],
];

const main = document.querySelector("main");
const nav = document.querySelector("nav");
let visit = new AbortController();

async function followLink(code) {
  try {
    signIn(await redeem(code));
  } catch (error) {
    if (token()) return show();
    forget(error.message);
    askOtherTabs();
  }
}

function show(event) {
  const code = takeCodeFromAddress();
  if (code !== null) return followLink(code);
  visit.abort();
  visit = new AbortController();
  const [pattern, title, view] = ROUTES.find(([pattern]) => pattern.test(addressPath()));
  document.title = `${token() ? title : "Sign in"} · evopool`;
  nav.hidden = !token();
  for (const link of nav.querySelectorAll("a")) {
    link.ariaCurrent = link.hash === (addressPath() || "#/") ? "page" : null;
  }
  const captured = pattern.exec(addressPath()).slice(1);
  main.replaceChildren(token() ? view(visit.signal, ...captured) : signInView(event?.detail));
  scrollTo(0, 0);
  (main.querySelector("input[autofocus]") ?? main).focus({ preventScroll: true });
}

document.querySelector("#sign-out").onclick = signOutEverywhere;
session.addEventListener("change", show);
addEventListener("hashchange", show);
show();
if (!token()) askOtherTabs();
