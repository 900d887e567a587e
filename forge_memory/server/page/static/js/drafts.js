// What is typed in a form is kept, in this browser tab alone, until it is sent or cancelled.

import { here } from "./address.js";

let author;

/** Whoever signs in next in this tab is not shown another's drafts. */
export function keepDraftsOf(tokenId) {
  author = tokenId;
}

/** Fills in the form's draft, and keeps it up to date. */
export function draft(form, name) {
  const key = JSON.stringify([author, here().skill, name]);
  const fields = () => [...form.elements].filter((each) => each.name && each.type !== "file");
  const held = (each) => (each.type === "checkbox" ? "checked" : "value");
  const kept = JSON.parse(sessionStorage.getItem(key)) ?? {};
  for (const each of fields()) if (each.name in kept) each[held(each)] = kept[each.name];

  function save() {
    try {
      sessionStorage.setItem(key, JSON.stringify(Object.fromEntries(fields().map((each) => [each.name, each[held(each)]]))));
    } catch {
      // A paste of many megabytes is over the browser's quota. It stays in the form.
    }
  }

  form.addEventListener("input", save);
  return { save, discard: () => sessionStorage.removeItem(key) };
}
