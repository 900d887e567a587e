// Requests to the server. Reads go to the page's own routes, and writes to the REST API.

import { here, queryOf } from "./address.js";

let csrfToken;

export async function whoAmI() {
  const me = await request("/v1/me");
  csrfToken = me.csrf_token;
  return me;
}

export const read = (name, params) => request(`/page/skills/${here().skill}/${name}`, params);
export const readRest = (name, params) => request(`/v1/skills/${here().skill}/${name}`, params);

/** A file is sent as it is, and any other body as JSON. */
export function write(name, body, params) {
  const isFile = body instanceof Blob;
  return request(`/v1/skills/${here().skill}/${name}`, params, {
    method: "POST",
    body: isFile ? body : JSON.stringify(body),
    headers: { "Content-Type": isFile ? "application/octet-stream" : "application/json", "X-CSRF-Token": csrfToken },
  });
}

export async function signOut() {
  await request("/sign-out", {}, { method: "POST", redirect: "manual", headers: { "X-CSRF-Token": csrfToken } });
  location.assign("/sign-in");
}

export async function request(path, params = {}, options = {}) {
  const query = queryOf(params);
  const response = await fetch(query ? `${path}?${query}` : path, options).catch(() => {
    throw refusal(0, "The server does not answer. Check that “forge-memory serve” is running.");
  });
  if (response.type === "opaqueredirect" || response.status === 204) return null;
  if (response.ok) return response.json();
  if (response.status === 401) location.assign("/sign-in");
  const problem = await response.json().catch(() => ({}));
  throw refusal(response.status, problem.message ?? `The server answered with the status ${response.status}.`);
}

const refusal = (status, message) => Object.assign(new Error(message), { status });
