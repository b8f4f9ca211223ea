// Keeping a view fresh.

import { ApiError } from "./api.js";
import { patch } from "./dom.js";

const RETRY_MS = 2000;

/**
 * Call `refresh` now, and again after as many milliseconds as it returns, until `signal` aborts.
 * A hidden tab asks for nothing. Gives a function that cuts the wait short.
 */
export function poll(signal, problem, refresh) {
  let wake;
  document.addEventListener("visibilitychange", () => wake(), { signal });
  (async () => {
    while (!signal.aborted) {
      const woken = new Promise((resolve) => (wake = resolve));
      const timer = setTimeout(wake, await refreshOnce(problem, refresh));
      await woken;
      clearTimeout(timer);
      if (document.hidden) await new Promise((resolve) => (wake = resolve));
    }
  })();
  return () => wake();
}

async function refreshOnce(problem, refresh) {
  try {
    const wait = await refresh();
    patch(problem);
    return wait;
  } catch (error) {
    if (!(error instanceof ApiError)) reportError(error);
    patch(problem, error.message.replace(/\.?$/, ". Trying again…"));
    return RETRY_MS;
  }
}
