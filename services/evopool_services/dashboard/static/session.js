// The token. It lasts as long as the tab, and a new tab asks the open ones for it.

const KEY = "evopool-token";
// A tab that shows another page hears no message. So a token is kept with the time of the last
// signing out, which all tabs share, and is void once that has changed.
const SIGNED_OUT = "evopool-signed-out";
const tabs = new BroadcastChannel(KEY);

/** Fires "change" on signing in or out. */
export const session = new EventTarget();

export function token() {
  const isVoid = sessionStorage.getItem(SIGNED_OUT) !== localStorage.getItem(SIGNED_OUT);
  if (isVoid) sessionStorage.clear();
  return sessionStorage.getItem(KEY);
}

export function signIn(given) {
  sessionStorage.clear();
  sessionStorage.setItem(KEY, given);
  const signedOut = localStorage.getItem(SIGNED_OUT);
  if (signedOut) sessionStorage.setItem(SIGNED_OUT, signedOut);
  session.dispatchEvent(new Event("change"));
}

/** Sign this tab out. The sign-in form shows the reason. */
export function forget(reason) {
  sessionStorage.clear();
  // Later, since a view may call this while it is still being built.
  queueMicrotask(() => session.dispatchEvent(new CustomEvent("change", { detail: reason })));
}

export function signOutEverywhere() {
  localStorage.setItem(SIGNED_OUT, Date.now());
  forget();
}

/** Take the code out of a sign-in link, and give it. It is null if the address is no such link. */
export function takeCodeFromAddress() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code !== null) history.replaceState(null, "", "#/");
  return code;
}

export function askOtherTabs() {
  tabs.postMessage({ wanted: true });
}

tabs.onmessage = ({ data }) => {
  if (data.wanted && token()) tabs.postMessage({ token: token() });
  else if (data.token && !token()) signIn(data.token);
};
addEventListener("storage", ({ key }) => key === SIGNED_OUT && forget());
addEventListener("pageshow", ({ persisted }) => persisted && !token() && forget());
