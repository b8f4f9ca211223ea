// Calls to the store's public API. A failure becomes an error whose message is for the user.

import { forget, token } from "./session.js";

const WRONG_TOKEN = "The store does not accept that token.";
const SENDABLE = /^[!-~]+$/;

export class ApiError extends Error {
  /** The status is 0 if no answer came from the store itself. */
  constructor(message, status) {
    super(message[0].toUpperCase() + message.slice(1));
    this.status = status;
  }
}

export async function request(method, path, { query = {}, body } = {}) {
  const shown = token();
  if (!SENDABLE.test(shown ?? "")) throw refused(shown);
  const search = new URLSearchParams(query).toString();
  const headers = { Authorization: `Bearer ${shown}` };
  return send(`${path}${search && "?"}${search}`, { method, body, headers }).catch((error) => {
    throw error.status === 401 ? refused(shown) : error;
  });
}

/** Exchange the code of a sign-in link for the token. */
export async function redeem(code) {
  const headers = { "Evopool-Code": encodeURIComponent(code) };
  return (await (await send("sign-in", { method: "POST", headers })).json()).token;
}

async function send(path, options) {
  const response = await fetch(`v1/${path}`, { ...options, cache: "no-store" }).catch(() => {
    throw new ApiError("The store does not answer.", 0);
  });
  if (!response.headers.has("Evopool-Version")) {
    throw new ApiError(`A proxy answered for the store, with status ${response.status}.`, 0);
  }
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new ApiError(
    detail || `The store answered with status ${response.status}.`,
    response.status,
  );
}

export async function get(path, query) {
  return (await request("GET", path, { query })).json();
}

export async function post(path, fields = {}) {
  return (await request("POST", path, { body: JSON.stringify(fields) })).json();
}

function refused(shown) {
  if (shown !== null && shown === token()) forget(WRONG_TOKEN);
  return new ApiError(WRONG_TOKEN, 401);
}
