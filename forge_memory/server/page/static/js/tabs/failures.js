// The errors that recur, and the tasks that fail most.

import { linkTo, linkToThing } from "../address.js";
import { readRest } from "../api.js";
import { verdict } from "../attempt.js";
import { h } from "../dom.js";
import { failureCard } from "../failure.js";
import { count, number } from "../format.js";
import { choices, empty, heading, line, linkToItem, otherWaysIn, pager, table } from "../parts.js";
import { region } from "../region.js";

const PER_PAGE = 10;
const DAY_MS = 86_400_000;
const SPANS = [["", "All time"], ["30", "30 days"], ["7", "7 days"], ["1", "24 hours"]];

export function failures(viewer, { run }) {
  const body = region(async ({ days, offset }) => {
    const isSpan = days && SPANS.some(([value]) => value === days);
    const since = isSpan ? new Date(Date.now() - days * DAY_MS).toISOString() : null;
    const found = await readRest("failures", { run, since, offset, limit: PER_PAGE });
    return h("div.stack",
      h("div.row.spread", !run && choices("Span", "days", days, SPANS), line(`${count(found.attempts, "attempt")}, of which ${number(found.failed)} failed`)),
      found.total ? errors(found) : h("div.card", nothing(found, run, isSpan)),
      leftOut(found),
      found.tasks.length > 0 && failingTasks(found),
      pager({ offset: found.offset, total: Math.max(found.total, found.total_tasks), limit: PER_PAGE }));
  });
  const about = run
    ? ["The errors of ", h("a", { href: linkTo("runs", { run }) }, run), ". ", h("a", { href: linkTo("failures") }, "All runs")]
    : "The errors that recur, those that the most tasks met first.";
  return {
    element: h("div.stack", heading("Failures", about), body.element),
    show: ({ days, offset }) => body.show({ days, offset }),
  };
}

function errors({ failures: listed, periods }) {
  return [
    listed.map((each) => failureCard(each, periods, h("a", { href: linkToThing("failure", each.id) }, "See its attempts"))),
    listed.length > 0 && line("Each column stands for about as many attempts, not as many days. The trend sets the later half against the earlier."),
  ];
}

function nothing({ attempts }, run, isSpan) {
  if (run) return empty("passed", "No errors", "No step or verifier printed one in this run.");
  if (attempts) return empty("passed", "No error recurs", "An error shows here once two attempts have met it.");
  return isSpan ? empty("search", "No attempt in this span", "Choose a longer one.") : empty("failures", "No attempts yet", otherWaysIn());
}

function leftOut({ failures: listed, total, cut, rare, unread }) {
  const omitted = [
    total > listed.length && `${count(total - listed.length, "error")} on other pages`,
    cut && "the rarest errors, as there are too many to rank",
    rare > 0 && `${count(rare, "error")} of steps that only one attempt met`,
    unread > 0 && `the errors of ${count(unread, "attempt")} that no dream has read`,
  ].filter(Boolean);
  return omitted.length > 0 && h("p.note", `Left out: ${omitted.join("; ")}.`);
}

const TASK_COLUMNS = [
  ["Task", "", (task) => [h("div.clamp", task.title), line(linkToItem(task.item), task.user && `private to ${task.user}`)]],
  ["Failed", "number", (task) => number(task.failures)],
  ["Passed", "number.wide-only", (task) => number(task.passes)],
  ["Last", "number", (task) => verdict({ passed: task.last_passed })],
];

function failingTasks({ tasks, total_tasks: total }) {
  const title = "The tasks that failed most";
  return h("section.card.flush",
    h("div.card-head.row.spread", h("h2", title), total > tasks.length && line(`${number(tasks.length)} of ${number(total)}`)),
    table(title, TASK_COLUMNS, tasks));
}
