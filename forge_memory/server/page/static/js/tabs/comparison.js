// Two runs, item by item: what was lost, what differed, and what was it told?

import { go, linkTo } from "../address.js";
import { read, readRest } from "../api.js";
import { openAttempt, story, verdict } from "../attempt.js";
import { form, h } from "../dom.js";
import { capital, number } from "../format.js";
import { lessonLink } from "../packet.js";
import { choices, empty, heading, line, linkToItem, pager, pairs } from "../parts.js";
import { region } from "../region.js";

const CHANGES = { lost: "Lost", won: "Won", not_compared: "Not compared", still_failing: "Still failing", still_passing: "Still passing" };

export function comparison(before, after) {
  const body = region(async ({ change: wanted, offset }) => {
    const change = Object.hasOwn(CHANGES, wanted) ? wanted : "lost";
    const found = await read("comparison", { before, after, change, offset });
    const options = Object.entries(CHANGES).map(([value, label]) => [value, `${label} ${number(found.counts[value])}`]);
    return h("div.stack",
      h("div.row", choices("Change", "change", change, options)),
      found.tasks.length ? found.tasks.map((task) => pair(task, found.attempts)) : h("div.card", nothing(found)),
      pager({ ...found, total: found.counts[change] }));
  });
  return {
    element: h("div.stack", heading("Compare runs", h("a", { href: linkTo("runs") }, "All runs"), picker(before, after)), body.element),
    show: ({ change, offset }) => body.show({ change, offset }),
  };
}

/** Any run's id can be typed; the latest are offered. */
function picker(before, after) {
  const known = h("datalist", { id: "run-ids" });
  readRest("runs").then((found) => known.append(...found.runs.map((run) => h("option", { value: run.id }))), () => known.remove());
  const input = (label, name, value) => h("input", { "aria-label": label, name, value, list: "run-ids", size: 12, required: true, autocomplete: "off" });
  return form("form.row.run-picker", (chosen) => go(linkTo("runs", chosen)),
    input("Earlier run", "before", before), h("span.quiet", "to"), input("Later run", "after", after), known, h("button", "Compare"));
}

function pair(task, attempts) {
  return h("article.card.flush",
    h("div.card-head.stack.tight",
      h("div",
        h("h2.clamp", task.title || task.item),
        line(linkToItem(task.item), task.user && `private to ${task.user}`, task.change === "not_compared" && task.reason)),
      task.change === "lost" && whatDiffered(task)),
    h("div.sides", [task.before, task.after].map((id) => attempts[id] && side(attempts[id]))));
}

function whatDiffered({ reason, differences }) {
  const linked = ({ text, lessons }) => text.split(/([\w-]+)/).map((word) => (lessons.includes(word) ? lessonLink(word) : word));
  return h("section.note.warn.stack.tight", { "aria-label": "What differed" },
    h("h3", "What differed, which need not be the cause"),
    pairs([["Error", reason && h("code", reason)], ...differences.map((each) => [capital(each.kind), linked(each)])], "wrapping"),
    !differences.length && h("p", "The packet, the steps and the stated environment were the same, so look at the target."));
}

function side(attempt) {
  return h("div.stack",
    h("div.row.spread",
      h("span.row", h("strong", attempt.run), verdict(attempt)),
      h("button", { onclick: () => openAttempt(attempt.id) }, "Open attempt")),
    story(attempt));
}

function nothing({ counts }) {
  if (Object.entries(counts).some(([change, items]) => change !== "not_compared" && items)) return empty("passed", "No such items", "Choose another kind of change above.");
  return empty("runs", "Nothing to compare", "No item has a verdict in both runs.");
}
