// Two runs, item by item: what regressed, and what was it told?

import { go, linkTo } from "../address.js";
import { read } from "../api.js";
import { openAttempt, story, verdict } from "../attempt.js";
import { form, h } from "../dom.js";
import { count, number } from "../format.js";
import { choices, empty, heading, line, pager } from "../parts.js";
import { region } from "../region.js";

const CHANGES = { regressed: "Regressed", won: "Won", still_failing: "Still failing", still_passing: "Still passing" };

export function comparison(before, after) {
  const body = region(async ({ change = "regressed", offset }) => {
    const found = await read("comparison", { before, after, change, offset });
    const options = Object.entries(CHANGES).map(([value, label]) => [value, `${label} ${number(found.counts[value] ?? 0)}`]);
    return h("div.stack",
      h("div.row.spread", choices("Change", "change", change, options),
        found.not_compared > 0 && line(`${count(found.not_compared, "item")} not compared: one of the runs did not try it, or gave it no verdict.`)),
      found.total ? found.rows.map(pair) : h("div.card", nothing(found.counts)),
      pager(found));
  });
  return {
    element: h("div.stack", heading("Compare runs", h("a", { href: linkTo("runs") }, "All runs"), picker(before, after)), body.element),
    show: ({ change, offset }) => body.show({ change, offset }),
  };
}

/** Any run's id can be typed; the latest are offered. */
function picker(before, after) {
  const known = h("datalist", { id: "run-ids" });
  read("runs").then((found) => known.append(...found.rows.map((run) => h("option", { value: run.id }))), () => known.remove());
  const input = (label, name, value) => h("input", { "aria-label": label, name, value, list: "run-ids", size: 12, required: true, autocomplete: "off" });
  return form("form.row.run-picker", (chosen) => go(linkTo("runs", chosen)),
    input("Earlier run", "before", before), h("span.quiet", "to"), input("Later run", "after", after), known, h("button", "Compare"));
}

function pair({ before, after }) {
  return h("article.card.flush",
    h("div.card-head", h("h2.clamp", after.title || after.item), after.title && line(after.item)),
    h("div.sides", side(before), side(after)));
}

function side(attempt) {
  return h("div.stack",
    h("div.row.spread",
      h("span.row", h("strong", attempt.run), verdict(attempt)),
      h("button", { onclick: () => openAttempt(attempt.id) }, "Open attempt")),
    story(attempt));
}

function nothing(counts) {
  if (Object.keys(counts).length) return empty("passed", "No such items", "Choose another kind of change above.");
  return empty("runs", "Nothing to compare", "No item has a verdict in both runs.");
}
