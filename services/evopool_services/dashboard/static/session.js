// The token. It lasts as long as the tab, and a new tab asks the open ones for it.

const KEY = "evopool-token";
const tabs = new BroadcastChannel(KEY);

/** Fires "change" on signing in or out. */
export const session = new EventTarget();

export const token = () => sessionStorage.getItem(KEY);

export function signIn(given) {
  sessionStorage.setItem(KEY, given);
  session.dispatchEvent(new Event("change"));
}

/** Sign this tab out. The sign-in form shows the reason. */
export function forget(reason) {
  sessionStorage.removeItem(KEY);
  // Later, since a view may call this while it is still being built.
  queueMicrotask(() => session.dispatchEvent(new CustomEvent("change", { detail: reason })));
}

export function signOutEverywhere() {
  tabs.postMessage({ signOut: true });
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
  if (data.signOut) forget();
  else if (data.wanted && token()) tabs.postMessage({ token: token() });
  else if (data.token && !token()) signIn(data.token);
};
