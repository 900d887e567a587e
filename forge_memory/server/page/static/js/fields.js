// The fields of forms, and reading what was typed in them.

import { h } from "./dom.js";

let fields = 0;

export function field(label, name, { hint, lines, value = "", code = false, ...attributes } = {}) {
  const id = `field-${++fields}`;
  const shared = { id, name, autocomplete: "off", "aria-describedby": hint && `${id}-hint`, ...attributes };
  const control = lines
    ? h(`textarea.${code ? "code" : ""}`, { rows: lines, ...shared }, value)
    : h("input", { value, ...shared });
  return h("div.field", h("label", { for: id }, label), control, hint && h("p.quiet.small", { id: `${id}-hint` }, hint));
}

/** From lines of name=value. */
export function environmentIn(text) {
  const facts = new Map();
  for (const each of linesOf(text)) {
    const [name, value] = each.split(/=(.*)/).map((part) => part.trim());
    if (!name || !value) throw new Error(`Write the environment as name=value, not “${each}”.`);
    if ((facts.get(name) ?? value) !== value) throw new Error(`The environment gives “${name}” two values, and it can have only one.`);
    facts.set(name, value);
  }
  return Object.fromEntries(facts);
}

export const linesOf = (text) => text.split("\n").filter((each) => each.trim());
