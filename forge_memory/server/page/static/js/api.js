// Requests to the server: to the REST API, and to the page's own routes for what that does not give.

import { here, queryOf } from "./address.js";

let csrfToken;

export async function whoAmI() {
  const me = await request("/v1/me");
  csrfToken = me.csrf_token;
  return me;
}

export const read = (name, params) => request(`/page/skills/${here().skill}/${name}`, params);
export const readRest = (name, params) => request(`/v1/skills/${here().skill}/${name}`, params);

/** For questions that are too long for an address. They write nothing. */
export const query = (name, body) => post(`/page/skills/${here().skill}/${name}`, body);
export const queryRest = (name, body) => post(`/v1/skills/${here().skill}/${name}`, body);
export const write = (name, body, params) => post(`/v1/skills/${here().skill}/${name}`, body, params);

/** A file is sent as it is, and any other body as JSON. */
function post(path, body, params) {
  const isFile = body instanceof Blob;
  return request(path, params, {
    method: "POST",
    body: isFile ? body : JSON.stringify(body),
    headers: { "Content-Type": isFile ? "application/octet-stream" : "application/json", "X-CSRF-Token": csrfToken },
  });
}

export async function signOut() {
  await request("/sign-out", {}, { method: "POST", redirect: "manual", headers: { "X-CSRF-Token": csrfToken } });
  sessionStorage.clear();
  location.assign("/sign-in");
}

export async function request(path, params = {}, options = {}) {
  const search = queryOf(params);
  const response = await fetch(search ? `${path}?${search}` : path, options).catch(() => {
    throw refusal(0, "The server does not answer. Check that “forge-memory serve” is running.");
  });
  if (response.type === "opaqueredirect" || response.status === 204) return null;
  if (response.ok) return response.json();
  if (response.status === 401) location.assign(`/sign-in${location.hash}`);
  const problem = await response.json().catch(() => ({}));
  throw refusal(response.status, problem.message ?? `The server answered with the status ${response.status}.`);
}

const refusal = (status, message) => Object.assign(new Error(message), { status });
