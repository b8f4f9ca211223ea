// Keeping a view fresh, and saying so when it is not.

import { ApiError } from "./api.js";
import { patch } from "./dom.js";

const RETRY_MS = 2000;
const SLOW_MS = 4000;
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

/**
 * Call `refresh` now, and again after as many milliseconds as it returns, until `signal` aborts.
 * A hidden tab asks for nothing. Gives a function that cuts the wait short.
 */
export function poll(signal, problem, refresh) {
  let wake;
  let freshAt;
  const complain = (message) => {
    const age = freshAt ? ` This page is as of ${CLOCK.format(freshAt)}.` : "";
    patch(problem, message.replace(/\.?$/, ". Trying again…") + age);
  };

  async function refreshOnce() {
    const slow = setTimeout(complain, SLOW_MS, "The store is slow to answer");
    try {
      const wait = await refresh();
      // What an action said of the outage goes with it.
      const said = problem.hasChildNodes() ? document.querySelectorAll(".unanswered") : [];
      for (const banner of [problem, ...said]) patch(banner);
      freshAt = new Date();
      return wait;
    } catch (error) {
      if (!(error instanceof ApiError)) reportError(error);
      complain(error.message);
      return RETRY_MS;
    } finally {
      clearTimeout(slow);
    }
  }

  problem.classList.add("outage"); // the style sheet fades what comes after it
  document.addEventListener("visibilitychange", () => wake(), { signal });
  (async () => {
    while (!signal.aborted) {
      const woken = new Promise((resolve) => (wake = resolve));
      const timer = setTimeout(wake, await refreshOnce());
      await woken;
      clearTimeout(timer);
      if (document.hidden) await new Promise((resolve) => (wake = resolve));
    }
  })();
  return () => wake();
}
