// The view across skills. Each load is a line in the audit log, so a search waits for its button.

import { go, linkTo, linkWith } from "../address.js";
import { request } from "../api.js";
import { sparkline } from "../bars.js";
import { form, h } from "../dom.js";
import { moment, number, percent } from "../format.js";
import { empty, heading, line, pager, table } from "../parts.js";
import { region } from "../region.js";

export function skills() {
  const body = region(async (asked) => {
    const found = await request("/page/across", asked);
    return h("div.stack",
      asked.q && card("Live lessons that match", matches(found.rows)),
      h("div.card.flush", table("Skills", COLUMNS, found.rows), pager(found)),
      card("Who read across skills", table("Audit log", READ_COLUMNS, found.reads)));
  });
  const label = "Search their lessons";
  const input = h("input.grow", { type: "search", name: "q", "aria-label": label, placeholder: label, maxlength: 500 });
  let searched;
  return {
    element: h("div.stack",
      heading("Skills", "Read by a role that can write nothing, without private items. Each read is logged."),
      form("form.row", (typed) => go(linkWith(typed)), input, h("button", "Search")),
      body.element),
    show({ q, offset }) {
      if (q !== searched) input.value = (searched = q) ?? "";
      return body.show({ q, offset });
    },
  };
}

const card = (title, content) => h("section.card.flush", h("h2.card-head", title), content);

function matches(rows) {
  const found = rows.flatMap(({ skill, matches: lessons }) => lessons.map((lesson) =>
    h("li", h("a.row", { href: linkTo("lessons", { id: lesson.id }, skill) }, h("strong.grow.clamp", lesson.text), line(skill)))));
  return found.length ? h("ul.list", found) : empty("search", "No lesson matches", "A lesson matches when its text holds every word.");
}

const COLUMNS = [
  ["Skill", "", ({ skill }) => h("a", { href: linkTo("overview", {}, skill) }, h("strong", skill))],
  ["Pass rate", "", ({ pass_rates: rates }) => h("span.row", rates.length > 1 && sparkline(rates), percent(rates.at(-1)))],
  ["Runs", "number.wide-only", (each) => number(each.runs)],
  ["Attempts", "number.wide-only", (each) => number(each.attempts)],
  ["Live lessons", "number", (each) => number(each.lessons)],
  ["Last dream", "number.wide-only", (each) => (each.dreamt_at ? moment(each.dreamt_at) : "never")],
];

const READ_COLUMNS = [
  ["When", "", (read) => moment(read.at)],
  ["Who", "", (read) => read.reader],
  ["Search", "", (read) => read.query || h("span.quiet", "none")],
  ["Skills", "number", (read) => number(read.skills)],
];
