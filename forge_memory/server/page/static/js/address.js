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
