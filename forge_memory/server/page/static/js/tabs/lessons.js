import { go, linkTo, linkWith } from "../address.js";
import { read, write } from "../api.js";
import { ask } from "../dialogs.js";
import { h } from "../dom.js";
import { environmentIn, field, linesOf } from "../fields.js";
import { environmentText, record } from "../format.js";
import { icon } from "../icons.js";
import { badge, empty, heading, listAndDetail, listByState, listRow, otherWaysIn, searchBox, select } from "../parts.js";
import { region } from "../region.js";
import { lessonDetail } from "./lesson.js";

const STATES = ["live", "superseded", "retired", "held"];
export const KINDS = {
  procedure: "Procedures", pitfall: "Pitfalls", requirement: "Requirements", note: "Notes", workflow: "Workflows",
  taught: "Taught", imported: "Imported", advice: "Advice", repair: "Repairs", shape: "Shapes", incident: "Incidents",
};

export function lessons(viewer) {
  const panes = listAndDetail(region(list), region(async ({ id }) => id && lessonDetail(await read("lesson", { id }), viewer)));
  const teachButton = viewer.may.teach && h("button.primary", { onclick: askToTeach }, icon("add"), "Teach a lesson");
  const kinds = select("Kind", [["", "All kinds"], ...Object.entries(KINDS)], "", (kind) => go(linkWith({ kind, id: null, offset: null })));
  return {
    element: h("div.stack",
      heading("Lessons", "What worked, what to watch for, and the evidence.", teachButton),
      h("div.row", searchBox("Search lessons, their steps and their tasks' ids", { id: null }), kinds),
      panes.element),
    show({ q, state, kind, offset, id }) {
      kinds.value = kind ?? "";
      return panes.show({ q, state, kind, offset }, id);
    },
  };
}

async function list(asked) {
  const found = await read("lessons", asked);
  return listByState(found, STATES, asked.state, row, nothing(asked));
}

function row(lesson) {
  return listRow(lesson.id,
    h("strong.clamp", lesson.text),
    lesson.gist.length > 0 && h("span.small.quiet.one-line", lesson.kind === "pitfall" ? "Way out: " : "Step: ", h("code", lesson.gist.join("; "))),
    h("span.row.small.quiet",
      badge(lesson.state),
      lesson.kind !== "procedure" && badge(lesson.rule ? "rule" : lesson.kind),
      lesson.user && badge("private"),
      lesson.taught_for.map((facts) => Object.keys(facts).length > 0 && h("code.tag", environmentText(facts))),
      record(lesson)));
}

function nothing({ q, state, kind }) {
  if (q || state || kind) return empty("search", "No lesson matches", "A lesson matches when its text, steps, kind or id hold every word, or the id of one of its tasks does.");
  return empty("lessons", "No lessons yet", "A dream makes them from recorded attempts. You can also teach one. ", otherWaysIn());
}

function askToTeach() {
  ask({
    title: "Teach a lesson",
    body: [
      field("Lesson", "text", { lines: 2, required: true, hint: "It is served at once, and credited like any other." }),
      field("Steps", "steps", { lines: 4, code: true, hint: "One command a line. Optional." }),
      field("Environment", "environment", { lines: 2, code: true, hint: "One name=value a line. Leave it empty for any." }),
      h("label.row", h("input", { type: "checkbox", name: "always" }), "Make it a rule, served to every task there"),
      field("Category", "category", { hint: "Limits a rule to the items of one category. Optional." }),
    ],
    confirm: "Teach",
    async submit({ text, steps, environment, always, category }) {
      if (category.trim() && !always) throw new Error("Only a rule has a category. Make it a rule, or leave the category empty.");
      const rule = { always: Boolean(always), category: category.trim() || null };
      const { id } = await write("lessons", { text, procedure: linesOf(steps), environment: environmentIn(environment), ...rule });
      return { ...taught(await read("lesson", { id })), link: linkTo("lessons", { id }) };
    },
  });
}

function taught({ state, rule, reason }) {
  if (state === "live") return { message: rule ? "Rule taught." : "Lesson taught." };
  return { message: `It was stored, but is not served: it is ${state}${reason && ` (${reason})`}.`, tone: "warn" };
}
