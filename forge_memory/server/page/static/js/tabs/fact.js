// One fact: its timeline, its log, and what a reviewer can do to it.

import { linkWith } from "../address.js";
import { write } from "../api.js";
import { stretch } from "../bars.js";
import { actionButton, ask } from "../dialogs.js";
import { h } from "../dom.js";
import { isCompleted, reasonOf, sentence, validity, whatBecameOf } from "../fact-words.js";
import { field } from "../fields.js";
import { capital, count, moment, percent, statedDay } from "../format.js";
import { badge, empty, line, pairs, section, toneOf } from "../parts.js";

const LATEST_SHOWN = 50;

export function factDetail({ fact, reason, timeline, events }, viewer) {
  if (!fact) return h("div.card", empty("facts", "This fact was forgotten", capital(reason), "."));
  const admitted = timeline.filter((each) => !each.proposes || each.id === fact.id);
  return h("article.card.stack.loose", { "aria-label": "Fact", "data-key": fact.id },
    h("div.stack.tight",
      h("h2.headline", fact.proposes === "forget" && "A proposal to forget: ", sentence(fact)),
      h("div.row", badge(fact.state), h("span.quiet", reasonOf(fact)))),
    viewer.may.review && fact.proposes !== "forget" && h("div.row.decides", buttons(fact, admitted)),
    pairs([
      ["Key", fact.key && h("code", fact.value ? `${fact.key} = ${fact.value}` : fact.key)],
      ["Said as", isCompleted(fact) && fact.text],
      ["Stated by", fact.sources.join(", ")],
      ["Confidence", `${percent(fact.confidence)}, as ${fact.basis === "claim" ? "a" : "an"} ${fact.basis}`],
      ["Importance", percent(fact.importance)],
      ["Faded", fact.decay >= 0.01 && percent(fact.decay)],
      ["Tags", fact.tags.length > 0 && h("span.row", fact.tags.map((tag) => h("span.tag", tag)))],
    ]),
    section("When it was true", lifetimes(admitted.slice(-LATEST_SHOWN), fact)),
    section("Log", h("ol.history", events.slice(-LATEST_SHOWN).toReversed().map(event)),
      events.length > LATEST_SHOWN && line(`The latest ${LATEST_SHOWN} of ${events.length}.`)));
}

/** Every fact about the same thing, on one scale of time. */
function lifetimes(facts, chosen) {
  const now = Date.now();
  const start = (fact) => Date.parse(fact.valid_from ?? fact.created_at);
  const times = [now, ...facts.map(start), ...facts.map((fact) => Date.parse(fact.valid_until)).filter(Boolean)];
  const [first, last] = [Math.min(...times), Math.max(...times)];
  // The margin on the right shows that a fact with no end runs on past the present.
  const place = (time) => (0.9 * (time - first)) / Math.max(last - first, 1);
  return h("div.stack.tight",
    facts.map((fact) => {
      const from = place(start(fact));
      const neverTrue = ["superseded", "rejected", "proposed"].includes(fact.state);
      const to = fact.valid_until ? place(Date.parse(fact.valid_until)) : 1;
      const text = fact.id === chosen.id ? h("strong", sentence(fact)) : h("a", { href: linkWith({ id: fact.id }) }, sentence(fact));
      return h("div.evidence",
        h("div.row", h("span.grow.clamp", text), h("span.quiet.small", validity(fact)), badge(fact.state)),
        stretch({ from: Math.min(from, to), to: neverTrue ? from : to, now: place(now) }, toneOf(fact.state)));
    }),
    h("div.row.spread.quiet.small", h("span", statedDay(new Date(first).toISOString())), h("span", "The line marks now")));
}

function event(each) {
  return h(`li.${toneOf(each.action)}`, h("div",
    h("p", h("strong", capital(each.action)), each.text && `: ${each.text}`),
    line(moment(each.at), each.source, each.agent && `by ${each.agent}`)));
}

function buttons(fact, timeline) {
  const seen = Object.fromEntries(timeline.map((each) => [each.id, each.state]));
  const mark = (op, done, wanted) => async () =>
    whatBecameOf(await write(`facts/${op}`, { id: fact.id, seen }, { user: fact.user }), done, wanted);
  const forget = h("button.danger", { onclick: () => askToErase(fact, () => write("facts/forget", { id: fact.id }, { user: fact.user })) }, "Forget");
  if (fact.proposes) return forget;
  const confirm = mark("confirm", "Fact confirmed");
  const rivals = timeline.filter((each) => fact.conflicts_with.includes(each.id) || (fact.state === "superseded" && each.id === fact.superseded_by));
  return [
    rivals.some((each) => each.state !== "superseded")
      ? h("button", { onclick: () => askToOverrule(fact, rivals, confirm) }, "Confirm")
      : actionButton("Confirm", confirm),
    h("button", { onclick: () => askToCorrect(fact, seen) }, "Correct"),
    fact.state === "archived" ? actionButton("Restore", mark("restore", "Fact restored")) : actionButton("Archive", mark("archive", "Fact archived", "archived")),
    forget,
  ];
}

/** The fields of a fact's wording, and what to send of them. */
export function wording(fact) {
  const [said, held] = [sentence(fact), fact.value ?? ""];
  const gives = (text) => text.toLowerCase().includes(held.toLowerCase());
  return {
    fields: [
      field("Fact", "text", { lines: 3, required: true, value: said }),
      (fact.key || held) && field(fact.key ? `Value of ${fact.key}` : "Value", "value", { value: held, hint: "Facts with the same value count as one. Optional." }),
    ],
    changed({ text, value = "" }) {
      if (value === held && gives(said) && !gives(text)) throw new Error(`The wording no longer says “${held}”. Change the value too, or clear it.`);
      return { text, value, isSame: text === said && value === held };
    },
  };
}

function askToCorrect(fact, seen) {
  const { fields, changed } = wording(fact);
  ask({
    title: "Correct this fact",
    subject: fact.id,
    body: [h("p.quiet", "The old one is kept, marked as never true."), fields],
    confirm: "Correct",
    async submit(values) {
      const { text, value, isSame } = changed(values);
      if (isSame) throw new Error("Nothing was changed. Change the wording or the value, or cancel.");
      const corrected = await write("facts/correct", { fact: fact.id, text, value, seen }, { user: fact.user });
      return { ...whatBecameOf(corrected, "Fact corrected"), link: linkWith({ id: corrected.id }) };
    },
  });
}

function askToOverrule(fact, rivals, submit) {
  ask({
    title: "Confirm this fact?",
    body: [
      h("p.note.good.prose", sentence(fact)),
      h("p.quiet", "What says otherwise will be marked as never true:"),
      rivals.map((each) => h("p.note.prose", sentence(each))),
    ],
    confirm: "Confirm",
    submit,
  });
}

/** Every erasure asks first. */
export function askToErase(fact, erase) {
  ask({
    title: "Forget this fact?",
    body: [
      h("p.note.prose", sentence(fact)),
      h("p.quiet", `It is erased from every table and the graph, with its ${count(fact.statements.length, "statement")} and any proposal of it. This cannot be undone. `,
        fact.supersedes.length > 0 && "What it replaced stays replaced. ",
        fact.superseded_by && "What replaced it stays, and loses any words that it took from this one unless a reviewer approved them."),
    ],
    confirm: "Forget",
    danger: true,
    async submit() {
      await erase();
      return { message: "Fact forgotten.", link: linkWith({ id: null }) };
    },
  });
}
