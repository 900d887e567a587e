// One error: what it cost, how it went over time, and the way out.

import { linkToThing } from "./address.js";
import { columns } from "./bars.js";
import { h } from "./dom.js";
import { count, moment, number, timeLabels } from "./format.js";
import { badge, code, line, linkToItem, section } from "./parts.js";
import { commands } from "./steps.js";

/** `periods` are those that its counts are for. */
export function failureCard(failure, periods, linkToAttempts) {
  return h("article.card.stack", { "aria-label": "Failure" },
    h("div.stack.tight",
      h("div.row.spread", h("h2.headline.grow", code(failure.error)), badge(failure.trend)),
      line(failure.source === "step" ? h("span.clamp", "From ", code(failure.action)) : "From the verifier")),
    h("div.columns", cost(failure), overTime(failure, periods, linkToAttempts), wayOut(failure)));
}

function cost({ tasks, steps, attempts, failed, items }) {
  return section("Cost",
    h("p", h("strong", `${count(tasks, "task")} and ${count(steps, "step")}`), `, in ${count(attempts, "attempt")}, of which ${number(failed)} failed.`),
    line(...items.map(linkToItem), tasks > items.length && `and ${number(tasks - items.length)} more`));
}

function overTime({ counts, trend, last_at: last }, periods, linkToAttempts) {
  const labels = periods.map((each, at) => `${number(counts[at] ?? 0)} of ${count(each.attempts, "attempt")} from ${moment(each.start)} to ${moment(each.end)}`);
  const ends = timeLabels([periods[0].start, periods.at(-1).end]);
  return section("Attempts that met it",
    h("div", columns(counts, labels, trend === "stopped" ? "plain" : "bad"), h("div.row.spread.quiet.small", ends.map((text) => h("span", text)))),
    line(`Last met ${moment(last)}`, linkToAttempts));
}

function wayOut({ lesson, incident, way_out: steps, way_out_tasks: tasks }) {
  const link = (text) => h("a", { href: linkToThing("lesson", lesson) }, text);
  if (incident) return section("Way out", h("p", "The cause was outside the tasks. ", link("See the incident")));
  return section("Way out", commands(steps),
    h("p.quiet", steps.length ? `It worked on ${count(tasks, "task")}. ` : "None is known. ", lesson && link("See the lesson")));
}
