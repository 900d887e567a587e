// The Run Analyst: a question in words, its answer, and the rows that this rests on.

import { go, here, linkTo, linkToThing } from "../address.js";
import { queryRest } from "../api.js";
import { form, h } from "../dom.js";
import { draft } from "../drafts.js";
import { badge, heading, line, printed, section } from "../parts.js";
import { region } from "../region.js";

const EXAMPLES = [
  "What did the agent learn this week?",
  "Which failures recur, and what do they cost?",
  "Why did the last run do worse than the one before?",
  "Is memory helping?",
];

// Coming back from a row must show the answer that led there, and an LLM may not give it twice.
let kept = {};

export function asking(viewer, { q: linked }) {
  const input = h("input.grow", { name: "question", "aria-label": "Question", placeholder: "Ask about runs, failures or lessons", required: true, autocomplete: "off", value: linked });
  const box = form("form.row", send, input, h("button.primary", "Ask"));
  const typed = draft(box, "ask");
  const result = region(async ({ question }) => (question ? answer(question, await answerTo(question)) : examples()));
  let sent = 0, shown = linked ?? "";

  async function answerTo(question) {
    const key = JSON.stringify([here().skill, question]);
    if (kept.key === key) return kept.found;
    const found = await queryRest("ask", { question, timezone: Intl.DateTimeFormat().resolvedOptions().timeZone });
    kept = { key, found };
    if (input.isConnected && input.value === question) typed.discard();
    return found;
  }

  function send({ question }) {
    [kept, sent] = [{}, sent + 1];
    if (question === here().params.q) result.show({ question, sent });
    else go(linkTo("ask", { q: question }));
  }

  function show({ q: question = "" }) {
    // The box follows the address, unless it holds something that has not been asked.
    if (input.value === shown) input.value = question;
    shown = question;
    result.show({ question, sent });
  }

  return { element: h("div.stack", heading("Ask", "The Run Analyst only reads, and shows what each answer rests on."), box, result.element), show };
}

function examples() {
  return h("section.card.flush",
    h("div.card-head", h("h2", "For example")),
    h("ul.list", EXAMPLES.map((q) => h("li", h("a.stack", { href: linkTo("ask", { q }) }, q)))));
}

function answer(question, { text, calls, rows, model, summary, notices }) {
  const understood = `Understood${model ? ` by ${model}` : ""} as: ${calls.map((each) => each.understood).join("; then ")}.`;
  return h("div.stack",
    h("article.card.stack", { "aria-label": "Answer" },
      h("div.stack.tight", h("h2.headline", question), calls.length > 0 && h("p.quiet", understood)),
      notices.map((each) => h("p.note.warn", each)),
      summary && section("In the model's words", h("p.prose", summary)),
      printed(text)),
    rows.length > 0 && h("section.card.flush", { "aria-label": "What it rests on" },
      h("div.card-head", h("h2", "What it rests on")),
      h("ul.list", rows.map(row))));
}

function row({ kind, id, text }) {
  return h("li", h("a.cited", { href: linkToThing(kind, id) },
    badge("", kind === "item" ? "task" : kind), h("div", h("p.toned.accent", id), h("p.clamp", text))));
}
