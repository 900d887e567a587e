// What the page shows is all in its address, #/skill/tab?name=value, so links and the back button work.

export function here() {
  const [path, query] = location.hash.slice(2).split(/\?(.*)/s);
  const [skill = "", tab = ""] = path.split("/");
  return { skill, tab, params: Object.fromEntries(new URLSearchParams(query)) };
}

export function linkTo(tab, params = {}, skill = here().skill) {
  const query = queryOf(params);
  return `#/${skill}/${tab}${query && `?${query}`}`;
}

/** Where the page shows a thing of this kind, as `why` names the kinds. */
export function linkToThing(kind, id) {
  if (kind === "lesson") return linkTo("lessons", { id });
  if (kind === "fact") return linkTo("facts", { id });
  if (kind === "run") return linkTo("runs", { run: id });
  if (kind === "dream") return linkTo("dream", { number: id.replace("D-", "") });
  // Callers choose these ids, so one may also be a run's.
  return linkTo("why", { id: ["item", "attempt"].includes(kind) ? `${kind}:${id}` : id });
}

/** This address, with some parameters changed. Null removes one. */
export function linkWith(changes) {
  const { tab, params } = here();
  return linkTo(tab, { ...params, ...changes });
}

/** Typing and sliding pass `replace`, so that they do not fill the browser's history. */
export function go(link, { replace = false } = {}) {
  if (replace) location.replace(link);
  else location.assign(link);
}

export function queryOf(params) {
  const given = Object.entries(params).filter(([, value]) => value != null && value !== "");
  return new URLSearchParams(given).toString();
}
