import { go, linkTo } from "../address.js";
import { read, readRest } from "../api.js";
import { attemptMark } from "../attempt.js";
import { meter } from "../bars.js";
import { notify } from "../dialogs.js";
import { fill, h } from "../dom.js";
import { count, moment, number, percent, share } from "../format.js";
import { badge, choices, empty, environment, heading, line, otherWaysIn, pager, searchBox, shortId, table } from "../parts.js";
import { region } from "../region.js";
import { comparison } from "./comparison.js";

const RUNS_PER_PAGE = 25;

export function runs(viewer, { run, before, after }) {
  if (before && after) return comparison(before, after);
  return run ? oneRun(run) : allRuns();
}

function allRuns() {
  const body = region(async (asked) => {
    const found = await readRest("runs", { ...asked, limit: RUNS_PER_PAGE });
    if (!found.total) {
      return h("div.card", empty("runs", "No runs yet", "A run shows here with its first attempt. Start one with ", h("code", "memory.run()"), ". ", otherWaysIn()));
    }
    return h("div.card.flush", table("Runs", COLUMNS, found.runs), pager({ ...found, limit: RUNS_PER_PAGE }));
  });
  return {
    element: h("div.stack", heading("Runs", "Wins and regressions are against the run before, on the items that both judged."), body.element),
    show: ({ offset }) => body.show({ offset }),
  };
}

const signed = (amount, sign, tone) => (amount ? h(`strong.toned.${tone}`, sign + number(amount)) : h("span.quiet", "0"));

function wonAndLost(run) {
  if (!run.compared) return run.previous && line("none shared");
  return [
    signed(run.won, "+", "good"), h("span.quiet", " / "), signed(run.lost, "−", "bad"),
    run.compared < run.tasks && line(`on ${number(run.compared)} of ${number(run.tasks)}`),
  ];
}

const COLUMNS = [
  ["Run", "", (run) => [h("a.run-name", { href: linkTo("runs", { run: run.id }), "aria-label": run.id }, shortId(run.id)), h("div.wide-only", line(moment(run.started_at), run.open && "open"))]],
  ["Environment", "wide-only", (run) => environment(run.environment)],
  ["Passed", "", (run) => meter(share(run.passed, run.judged))],
  ["First try", "number.wide-only", (run) => percent(share(run.first_try, run.judged))],
  ["Items", "number.wide-only", (run) => [number(run.judged), run.judged < run.tasks && line(`+${number(run.tasks - run.judged)} unjudged`)]],
  ["Attempts", "number.wide-only", (run) => number(run.attempts)],
  ["Won / lost", "number", wonAndLost],
  [h("span.unseen", "Comparison"), "number.wide-only", (run) => run.previous &&
    h("a", { href: linkTo("runs", { before: run.previous, after: run.id }), "aria-label": `Compare ${run.id} with ${run.previous}` }, "Compare")],
];

function oneRun(id) {
  const about = region(async () => {
    const run = await read("run", { id });
    return h("div.row.spread",
      h("div.row", environment(run.environment), line(moment(run.started_at), run.open && "open", run.target,
        run.holdout > 0 && `${percent(run.holdout)} held out`)),
      h("div.row",
        h("a.button", { href: linkTo("failures", { run: id }) }, "Its errors"),
        run.previous && h("button", { onclick: () => go(linkTo("runs", { before: run.previous, after: id })) }, "Compare with the run before")));
  });
  const items = region(async (asked) => {
    const found = await read("run/items", { id, ...asked });
    return h("div.card.flush",
      h("div.card-head.row.spread",
        choices("Items", "failed", asked.failed, [["", "All items"], ["true", "Never passed"]]),
        line("Open an attempt to see what it was told.")),
      found.total ? table("Items", itemColumns(id), found.rows) : empty("search", "No item matches", "Clear the search, or show all items."),
      pager(found));
  });
  return {
    element: h("div.stack",
      heading(id, h("a", { href: linkTo("runs") }, "All runs")), about.element, h("div.row", searchBox("Search items")), items.element),
    show: ({ q, failed, offset }) => Promise.all([about.show(), items.show({ q, failed, offset })]),
  };
}

const itemColumns = (run) => [
  ["Item", "", (item) => [h("div.clamp", item.title || item.id), line(item.title && item.id, item.category, item.user && `private to ${item.user}`)]],
  ["Shown", "wide-only", ({ attempts }) => {
    if (attempts.some((each) => each.withheld)) return badge("held", "withheld");
    if (!attempts.some((each) => each.asked)) return h("span.quiet", "not recorded");
    const most = Math.max(...attempts.map((each) => each.shown));
    return h("span.quiet", most ? count(most, "lesson") : "no lesson");
  }],
  ["Attempts", "tries", (item) => marks(run, item)],
];

/** The first pass and the latest attempts, with a button for the rest. */
function marks(run, item) {
  const drawn = (attempts) => attempts.map((each) => attemptMark(each, `${item.id}, attempt ${each.number}`));
  const showAll = () => read("run/attempts", { id: run, key: item.key })
    .then((all) => fill(element, drawn(all)).firstChild?.focus(), (error) => notify(error.message, "bad"));
  const hidden = item.tries - item.attempts.length;
  const element = h("div.marks",
    hidden > 0 && h("button.more", { "aria-label": `Show all ${item.tries} attempts on ${item.id}`, onclick: showAll }, `+${number(hidden)}`),
    drawn(item.attempts));
  return element;
}
