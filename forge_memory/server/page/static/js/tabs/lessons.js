import { go, linkTo } from "../address.js";
import { read, write } from "../api.js";
import { ask, field } from "../dialogs.js";
import { h } from "../dom.js";
import { record } from "../format.js";
import { icon } from "../icons.js";
import { badge, empty, heading, listAndDetail, listByState, listRow, searchBox } from "../parts.js";
import { region } from "../region.js";
import { lessonDetail } from "./lesson.js";

const STATES = ["live", "superseded", "retired", "held"];

export function lessons(viewer) {
  const panes = listAndDetail(region(list), region(async ({ id }) => id && lessonDetail(await read("lesson", { id }), viewer)));
  const teachButton = viewer.may.teach && h("button.primary", { onclick: askToTeach }, icon("add"), "Teach a lesson");
  return {
    element: h("div.stack",
      heading("Lessons", "What worked, what to watch for, and the evidence.", teachButton),
      h("div.row", searchBox("Search lessons and their steps", { id: null })),
      panes.element),
    show: ({ q, state, offset, id }) => panes.show({ q, state, offset }, id),
  };
}

async function list(asked) {
  const found = await read("lessons", asked);
  return listByState(found, STATES, asked.state, row, nothing(asked));
}

function row(lesson) {
  return listRow(lesson.id,
    h("strong.clamp", lesson.text),
    h("span.row.small.quiet",
      badge(lesson.state),
      lesson.kind !== "procedure" && badge(lesson.rule ? "rule" : lesson.kind),
      lesson.user && badge("private"),
      record(lesson)));
}

function nothing({ q, state }) {
  if (q || state) return empty("search", "No lesson matches", "A lesson matches when its text, steps, kind or id hold every word.");
  return empty("lessons", "No lessons yet", "A dream makes them from recorded attempts. You can also teach one.");
}

function askToTeach() {
  const lines = (text) => text.split("\n").filter((each) => each.trim());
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
      const facts = Object.fromEntries(lines(environment).map(nameAndValue));
      const rule = { always: Boolean(always), category: category.trim() || null };
      const lesson = await write("lessons", { text, procedure: lines(steps), environment: facts, ...rule });
      go(linkTo("lessons", { id: lesson.id }));
      return always ? "Rule taught." : "Lesson taught.";
    },
  });
}

function nameAndValue(text) {
  const [name, value] = text.split(/=(.*)/).map((part) => part.trim());
  if (!name || !value) throw new Error(`Write the environment as name=value, not “${text}”.`);
  return [name, value];
}
