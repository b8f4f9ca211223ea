// Calls to the store's public API. A failure becomes an error whose message is for the user.

import { forget, token } from "./session.js";

const WRONG_TOKEN = "The store does not accept that token.";
const SENDABLE = /^[!-~]+$/;

export class ApiError extends Error {
  /** The status is 0 if no answer came. */
  constructor(message, status) {
    super(message[0].toUpperCase() + message.slice(1));
    this.status = status;
  }
}

export async function request(method, path, { query = {}, body } = {}) {
  const shown = token();
  if (!SENDABLE.test(shown ?? "")) throw refused(shown);
  const search = new URLSearchParams(query).toString();
  const response = await fetch(`v1/${path}${search && "?"}${search}`, {
    method,
    body,
    headers: { Authorization: `Bearer ${shown}` },
    cache: "no-store",
  }).catch(() => {
    throw new ApiError("The store does not answer.", 0);
  });
  if (response.status === 401) throw refused(shown);
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({})); // a proxy's error is no JSON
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
