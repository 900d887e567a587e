// One fact: its timeline, its log, and what a reviewer can do to it.

import { go, linkWith } from "../address.js";
import { write } from "../api.js";
import { stretch } from "../bars.js";
import { actionButton, ask, field } from "../dialogs.js";
import { h } from "../dom.js";
import { capital, day, moment, percent } from "../format.js";
import { badge, empty, line, pairs, section, toneOf } from "../parts.js";

const LATEST_SHOWN = 50;

export function factDetail({ fact, reason, timeline, events }, viewer) {
  if (!fact) return h("div.card", empty("facts", "This fact was forgotten", capital(reason), "."));
  return h("article.card.stack.loose", { "aria-label": "Fact" },
    h("div.stack.tight",
      h("h2.headline", fact.text || "A proposal to forget"),
      h("div.row", badge(fact.state), h("span.quiet", reason))),
    viewer.may.review && h("div.row", buttons(fact)),
    pairs([
      ["Key", fact.key && h("code", fact.value ? `${fact.key} = ${fact.value}` : fact.key)],
      ["Stated by", fact.sources.join(", ")],
      ["Confidence", `${percent(fact.confidence)}, as ${fact.basis === "claim" ? "a" : "an"} ${fact.basis}`],
      ["Importance", percent(fact.importance)],
      ["Faded", fact.decay >= 0.01 && percent(fact.decay)],
      ["Tags", fact.tags.length > 0 && h("span.row", fact.tags.map((tag) => h("span.tag", tag)))],
    ]),
    section("When it was true", lifetimes(timeline.filter((each) => each.text).slice(-LATEST_SHOWN), fact)),
    section("Log", h("ol.history", events.slice(-LATEST_SHOWN).toReversed().map(event)),
      events.length > LATEST_SHOWN && line(`The latest ${LATEST_SHOWN} of ${events.length}.`)));
}

export function validity({ valid_from: from, valid_until: until }) {
  return [from && `from ${day(from)}`, until && `until ${day(until)}`].filter(Boolean).join(" ");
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
      const text = fact.id === chosen.id ? h("strong", fact.text) : h("a", { href: linkWith({ id: fact.id }) }, fact.text);
      return h("div.evidence",
        h("div.row", h("span.grow.clamp", text), h("span.quiet.small", validity(fact)), badge(fact.state)),
        stretch({ from: Math.min(from, to), to: neverTrue ? from : to, now: place(now) }, toneOf(fact.state)));
    }),
    h("div.row.spread.quiet.small", h("span", day(first)), h("span", "The line marks now")));
}

function event(each) {
  return h(`li.${toneOf(each.action)}`, h("div",
    h("p", h("strong", capital(each.action)), each.text && `: ${each.text}`),
    line(moment(each.at), each.source, each.agent)));
}

function buttons(fact) {
  const mark = (label, done) => actionButton(label, async () => {
    await write(`facts/${label.toLowerCase()}`, { id: fact.id }, { user: fact.user });
    return done;
  });
  const forget = h("button.danger", { onclick: () => askToForget(fact) }, "Forget");
  if (fact.proposes) return forget;
  return [
    mark("Confirm", "Fact confirmed."),
    h("button", { onclick: () => askToCorrect(fact) }, "Correct"),
    fact.state === "archived" ? mark("Restore", "Fact restored.") : mark("Archive", "Fact archived."),
    forget,
  ];
}

/** The fields of a fact's wording, and what to send of them. */
export function wording(fact) {
  return {
    fields: [
      field("Fact", "text", { lines: 3, required: true, value: fact.text }),
      fact.key && field(`Value of ${fact.key}`, "value", { hint: fact.value && `It was “${fact.value}”. Optional.` }),
    ],
    changed: ({ text, value }) => ({ text, value: value || (text === fact.text ? fact.value : null) }),
  };
}

function askToCorrect(fact) {
  const { fields, changed } = wording(fact);
  ask({
    title: "Correct this fact",
    body: [h("p.quiet", "The old one is kept, marked as never true."), fields],
    confirm: "Correct",
    async submit(values) {
      const corrected = await write("facts/correct", { fact: fact.id, ...changed(values) }, { user: fact.user });
      go(linkWith({ id: corrected.id }));
      return "Fact corrected.";
    },
  });
}

function askToForget(fact) {
  ask({
    title: "Forget this fact?",
    body: [h("p.note.clamp", fact.text), h("p.quiet", "It is erased from every table and the graph. This cannot be undone.")],
    confirm: "Forget",
    danger: true,
    async submit() {
      await write("facts/forget", { id: fact.id }, { user: fact.user });
      go(linkWith({ id: null }), { replace: true });
      return "Fact forgotten.";
    },
  });
}
