import { linkTo } from "../address.js";
import { read } from "../api.js";
import { interval, meter } from "../bars.js";
import { h } from "../dom.js";
import { capital, count, moment, number, percent, points, share } from "../format.js";
import { badge, empty, heading, line, otherWaysIn, pairs, toneOf } from "../parts.js";
import { region } from "../region.js";
import { runChart, runLegend } from "../run-chart.js";
import { KINDS } from "./lessons.js";

export function overview() {
  const health = region(async () => healthOf(await read("health")));
  const body = region(async () => {
    const data = await read("overview");
    const runs = data.runs.filter((run) => run.judged).reverse();
    return h("div.stack",
      runs.length > 0 && tiles(runs, data),
      h("section.card.stack",
        h("div.row.spread", h("h2", "Pass rate by run"), runs.length > 0 && runLegend()),
        runs.length ? runChart(runs) : empty("overview", "No attempt has a verdict yet",
          "Record attempts with ", h("code", "item.record(…, passed=…)"), ", or run ", h("code", "forge-memory demo"), " to see an example. ", otherWaysIn()),
        runs.length > 0 && line("Wins and regressions count the items that the run before also judged.",
          data.total_runs > runs.length && `Left out: ${count(data.total_runs - runs.length, "run")}, older or without a verdict.`)),
      h("div.columns.wide",
        card("What it knows", knowledge(data.kinds)), card("Measured lift", lift(data.lift)), card("Incidents", incidents(data.incidents)), card("Health", health.element)));
  });
  return {
    element: h("div.stack", heading("Overview", "Is memory helping, and is anything wrong?"), body.element),
    show: () => Promise.all([body.show(), health.show()]),
  };
}

const card = (title, content) => h("section.card.stack", { "aria-label": title }, h("h2", title), content);

function tiles(runs, { lessons, latest: changes }) {
  const [first, last] = [runs[0], runs.at(-1)];
  const trend = (field) => {
    const change = last[field] / last.judged - first[field] / first.judged;
    return first !== last && [h(`span.toned.${change < 0 ? "bad" : "good"}`, `${points(change)} points`), ` over ${runs.length} runs`];
  };
  const tile = (label, value, note, href) =>
    h("a.card.tile", { href }, h("span.quiet", label), h("strong", value), h("span.quiet.small", note));
  const latest = linkTo("runs", { run: last.id });
  const unjudged = last.tasks > last.judged && `; leaves out ${count(last.tasks - last.judged, "item")} without a verdict`;
  return h("div.tiles",
    tile("Latest pass rate", percent(last.passed / last.judged), [trend("passed") || "in the only run so far", unjudged], latest),
    tile("At the first try", percent(last.first_try / last.judged), trend("first_try") || "in the only run so far", latest),
    changes
      ? tile("Regressions", number(changes.counts.lost), against(changes), linkTo("runs", { before: changes.before, after: changes.after }))
      : tile("Regressions", "–", "needs a second run", linkTo("runs")),
    tile("Live lessons", number(lessons.live ?? 0),
      `${number(lessons.superseded ?? 0)} superseded, ${number(lessons.retired ?? 0)} retired${lessons.held ? `, ${number(lessons.held)} held` : ""}`, linkTo("lessons")));
}

function against({ before, counts }) {
  return [`and ${count(counts.won, "win")} against ${before}`, counts.not_compared > 0 && `; ${number(counts.not_compared)} not compared`];
}

function knowledge(kinds) {
  const present = Object.keys(KINDS).filter((kind) => kinds[kind]);
  if (!present.length) return h("p.quiet", "No lesson is live yet.");
  return pairs(present.map((kind) => [h("a", { href: linkTo("lessons", { kind, state: "live" }) }, KINDS[kind]), number(kinds[kind])]), "apart");
}

function lift({ served, withheld, lift: estimate, low, high, conclusion }) {
  if (!served.items && !withheld.items) {
    return h("p.quiet", "Not measured. A rising pass rate can have other causes. To know, start runs with ",
      h("code", "holdout=0.1"), ": a tenth of the items then get no memory, at random.");
  }
  const arm = (name, { items, passed }, tone) => [`${name} (${number(items)})`, meter(share(passed, items), tone)];
  const arms = pairs([arm("With memory", served, "info"), arm("Withheld", withheld, "plain")]);
  if (estimate == null) return [arms, h("p.quiet", "Too few items to tell yet.")];
  const place = (difference) => (difference + 1) / 2;
  const range = `95% interval ${points(low)} to ${points(high)} points`;
  return [
    h("div.stack.tight",
      h("div.row", h("span.tile", h("strong", `${points(estimate)} points`)), badge(conclusion, capital(conclusion))),
      interval({ low: place(low), mean: place(estimate), high: place(high), zero: 0.5 }, toneOf(conclusion), range),
      line(range)),
    arms,
  ];
}

function incidents({ rows, total }) {
  if (!total) return h("p.quiet", "None. When one outside cause fails many tasks in a row, it shows here, and those failures count against no lesson.");
  return [
    rows.map((each) => h("div.note.warn",
      h("a.clamp", { href: linkTo("lessons", { id: each.id }) }, each.text),
      line(count(each.failures, "failure"), moment(each.since)))),
    total > rows.length && line(`and ${number(total - rows.length)} earlier`),
  ];
}

function healthOf({ graph, pending, dream }) {
  return h("div.stack",
    pairs([
      ["Postgres", badge("live", "running")],
      ["Neo4j", badge(graph === "running" ? "live" : graph === "unreachable" ? "held" : "", graph)],
      ["Last dream", dream ? h("a", { href: linkTo("dream") }, moment(dream.at)) : "never"],
      ["Not yet dreamt", count(pending, "write")],
    ], "apart"),
    graph === "unreachable" && h("p.note.warn.small", "Runs and this page need only Postgres. The graph catches up later."));
}
