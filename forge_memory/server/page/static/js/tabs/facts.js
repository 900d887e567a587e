import { go, linkTo } from "../address.js";
import { read, readRest, write } from "../api.js";
import { ask } from "../dialogs.js";
import { form, h } from "../dom.js";
import { sentence, validity, whatBecameOf } from "../fact-words.js";
import { field } from "../fields.js";
import { icon } from "../icons.js";
import { badge, code, empty, heading, line, listAndDetail, listByState, listRow, searchBox, select } from "../parts.js";
import { region } from "../region.js";
import { factDetail } from "./fact.js";

const STATES = ["current", "uncertain", "disputed", "upcoming", "historical", "superseded", "archived", "rejected"];

export function facts(viewer, { user: named }) {
  const user = viewer.user ?? named;
  const whose = region(async () => picker(await read("users"), user), "div.inline");
  const panes = listAndDetail(
    region((asked) => list(user, asked)),
    region(async ({ id }) => id && factDetail(await readRest("facts/why", { id, user }), viewer)));
  const add = viewer.may.review && h("button.primary", { onclick: () => askToAdd(viewer, user) }, icon("add"), "Add a fact");
  return {
    element: h("div.stack",
      heading("Facts", "What was stated, by whom, and when it was true.", add),
      h("div.row", !viewer.user && whose.element, searchBox("Search facts", { id: null })),
      panes.element),
    show: ({ q, state, offset, id }) => Promise.all([viewer.user || whose.show(), panes.show({ q, state, offset }, id)]),
  };
}

/** A menu of users, and a box for the rest where there are too many to list. */
function picker({ rows, total }, user) {
  const users = new Set(["", user ?? "", ...rows.map((row) => row.user)]);
  const options = [...users].map((name) => [name, name || "The skill's own"]);
  const menu = select("Whose facts", options, user ?? "", (chosen) => go(linkTo("facts", { user: chosen })));
  if (total <= rows.length) return menu;
  return form("form.row", (typed) => go(linkTo("facts", { user: typed.user.trim() })),
    menu, h("input", { name: "user", "aria-label": "Another user's id", placeholder: "Another user's id" }));
}

async function list(user, asked) {
  const found = await read("facts", { user, ...asked });
  return h("div.stack.tight",
    listByState(found, STATES, asked.state, row, !found.total && (await nothing(user, asked))),
    found.cut && line("Only the best matches are listed and counted."));
}

function row(fact) {
  return listRow(fact.id,
    h("strong.clamp", sentence(fact)),
    h("span.row.small.quiet", badge(fact.state), validity(fact)));
}

async function nothing(user, { q, state }) {
  if (q || state) return empty("search", "No fact matches", "Try other words, or another state.");
  const others = (await read("users")).rows.filter((each) => each.user && each.user !== user).slice(0, 5);
  if (!others.length) return empty("facts", "No facts yet", "Agents state them with ", code("facts.remember()"),
    ", the inbox takes them from transcripts, and ", code("forge-memory facts import"), " reads them from a file.");
  return empty("facts", user ? "This user has no facts" : "The skill has no facts of its own", "See those of ",
    others.map((each, index) => [index > 0 && ", ", h("a", { href: linkTo("facts", each) }, each.user)]), ".");
}

function askToAdd(viewer, shown) {
  ask({
    title: "Add a fact",
    subject: shown,
    body: [
      field("Fact", "text", { lines: 2, required: true }),
      h("div.columns.narrow", field("Key", "key", { hint: "Such as appointment.day. Optional." }), field("Value", "value", { hint: "Such as Friday. Optional." })),
      field("True from", "from", { type: "date", hint: "It ends a fact with this key that began earlier. One that was given no date began when it was stated." }),
      !viewer.user && field("User", "user", { value: shown ?? "", placeholder: "The skill's own", hint: "Whom it is about. The user may be new." }),
    ],
    confirm: "Add",
    async submit({ text, key, value, from, user: typed = shown }) {
      const user = typed === shown ? shown : typed.trim();
      const fact = await write("facts", { text, key: key.trim() || null, value, valid_from: from ? await startOf(from) : null }, { user });
      if (!fact.id) throw new Error(`It was not stored: ${fact.reason}.`);
      const done = fact.statements.length > 1 ? "Added to a fact that was already known" : "Fact added";
      return { ...whatBecameOf(fact, done), link: linkTo("facts", { user, id: fact.id }) };
    },
  });
}

/** In the viewer's time zone. "From today" is from now, so that it follows what was stated earlier today. */
async function startOf(date) {
  const midnight = new Date(`${date}T00:00`);
  return midnight.toDateString() === new Date().toDateString() ? read("now") : midnight;
}
