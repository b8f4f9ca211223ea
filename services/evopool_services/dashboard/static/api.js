// Calls to the store's public API. A failure becomes an error whose message is for the user.

import { forget, token } from "./session.js";

const WRONG_TOKEN = "The store does not accept that token.";
const SENDABLE = /^[!-~]+$/;
const PATIENCE_MS = 60_000; // for a GET, which can be asked again on a new connection

export class ApiError extends Error {
  /** The status is 0 if no answer came from the store itself. `detail` is as the store wrote it. */
  constructor(detail, status, field) {
    super(detail[0].toUpperCase() + detail.slice(1));
    Object.assign(this, { detail, status, field });
  }
}

/** With the same `key`, a request that is sent again changes nothing more. */
export async function request(method, path, { query = {}, body, key, shown = token() } = {}) {
  if (!SENDABLE.test(shown ?? "")) throw refused(shown);
  const search = new URLSearchParams(query).toString();
  const headers = { Authorization: `Bearer ${shown}`, ...(key && { "Idempotency-Key": key }) };
  const signal = method === "GET" ? AbortSignal.timeout(PATIENCE_MS) : null;
  const address = `${path}${search && "?"}${search}`;
  return send(address, { method, body, headers, signal }).catch((error) => {
    throw error.status === 401 ? refused(shown) : error;
  });
}

/** Exchange the code of a sign-in link for the token. */
export async function redeem(code) {
  const headers = { "Evopool-Code": encodeURIComponent(code) };
  return (await (await send("sign-in", { method: "POST", headers })).json()).token;
}

async function send(path, options) {
  const response = await fetch(`v1/${path}`, { ...options, cache: "no-store" }).catch(unanswered);
  if (!response.headers.has("Evopool-Version")) {
    throw new ApiError(`A proxy answered for the store, with status ${response.status}.`, 0);
  }
  if (response.ok) return response;
  const { detail, field } = await response.json().catch(() => ({}));
  const message = detail || `The store answered with status ${response.status}.`;
  throw new ApiError(message, response.status, field);
}

export async function get(path, query) {
  return (await request("GET", path, { query })).json().catch(unanswered);
}

export async function post(path, fields = {}, key) {
  const body = JSON.stringify(fields);
  return (await request("POST", path, { body, key })).json().catch(unanswered);
}

/** `crypto.randomUUID` is missing from a page that came by plain HTTP from another machine. */
export function newKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

function unanswered() {
  throw new ApiError("The store does not answer.", 0);
}

function refused(shown) {
  if (shown !== null && shown === token()) forget(WRONG_TOKEN);
  return new ApiError(WRONG_TOKEN, 401);
}
