import { linkTo } from "../address.js";
import { read, write } from "../api.js";
import { actionButton, ask } from "../dialogs.js";
import { h } from "../dom.js";
import { isCompleted, reasonOf, sentence, validity, whatBecameOf } from "../fact-words.js";
import { moment, percent } from "../format.js";
import { badge, code, empty, heading, line, pager, pairs } from "../parts.js";
import { region } from "../region.js";
import { captureBox } from "./capture.js";
import { askToErase, wording } from "./fact.js";

export function inbox(viewer) {
  const list = region(async (asked) => {
    const found = await read("inbox", asked);
    return h("div.stack",
      found.total
        ? found.rows.map((card) => (card.facts[0].state === "disputed" ? dispute : proposal)(card, viewer))
        : h("div.card", empty("inbox", "Nothing is waiting", "What agents and captures propose shows here, and so do facts that contradict each other.")),
      pager(found));
  });
  const subtitle = viewer.may.review ? "Proposals stay out of recall until you approve them." : "Proposals stay out of recall until a reviewer approves them.";
  return {
    element: h("div.stack", heading("Inbox", subtitle), h("div.split.wide-first", list.element, captureBox(viewer))),
    show: ({ offset }) => list.show({ offset }),
  };
}

/** The server refuses it if the facts are no longer as they were `seen`. */
const decide = (action, fact, seen, edits = {}) => write(`facts/${action}`, { id: fact.id, seen, ...edits }, { user: fact.user });
const whose = (fact) => (fact.user ? `about ${fact.user}` : "the skill's own");

function proposal({ facts: [fact], target, outcome, effects, seen }, viewer) {
  // Capture keeps the source line as the tag after "captured".
  const quoted = fact.tags[0] === "captured" && fact.tags[1];
  const approve = () => decide("approve", fact, seen);
  const reject = async () => whatBecameOf(await decide("reject", fact, { [fact.id]: fact.state }), "Rejected", "rejected");
  return h("article.card.stack.tight", { "aria-label": "Proposal", "data-key": fact.id },
    h("div.row", badge(fact.proposes), fact.kind === "decision" && badge("decision"), line(whose(fact), fact.agent ?? fact.source, moment(fact.created_at))),
    target ? h("p.prose", h("span.unseen", "Erases: "), h("del", sentence(target))) : h("h2.prose", sentence(outcome.id === fact.id ? outcome : fact)),
    quoted && h("blockquote.note.small.quiet", fact.session && `${fact.session}, `, quoted),
    h("div.small", target ? erasure(target) : approval(fact, outcome, effects, quoted)),
    viewer.may.review && h("div.row.decides",
      target
        ? h("button.danger", { onclick: () => askToErase(target, approve) }, "Approve and erase")
        : [
          actionButton("Approve", async () => whatBecameOf(await approve(), "Approved"), "primary"),
          h("button", { onclick: () => askToEdit({ ...fact, normalized: outcome.id === fact.id ? outcome.normalized : fact.normalized }, seen) }, "Edit"),
        ],
      actionButton("Reject", reject)));
}

const keyAndValue = ({ key, value }) => (key || value) && code([key, value].filter(Boolean).join(" = "));

function erasure(target) {
  return pairs([["Key", keyAndValue(target)], ["It is now", [badge(target.state), " ", validity(target)]], ["If approved", "It is erased for good."]], "wrapping");
}

function approval(fact, outcome, effects, quoted) {
  const isRepeat = outcome.id !== fact.id;
  const others = effects.filter(({ after }) => after.id !== outcome.id);
  const result = isRepeat ? "It joins a fact that is known, which will be " : "It will be ";
  return pairs([
    ["Said as", !quoted && !isRepeat && isCompleted(outcome) && fact.text],
    ["Key", keyAndValue(fact)],
    ["True", validity(outcome)],
    ["Source", fact.source],
    ["Confidence", `${percent(fact.confidence)}${fact.basis === "claim" ? "" : `, as an ${fact.basis}`}`],
    ["Tags", !quoted && [...fact.tags, ...fact.entities].join(", ")],
    ["If approved", [h("p", result, badge(outcome.state), outcome.state !== "current" && h("span.quiet", ` ${reasonOf(outcome)}`)), others.map(effect)]],
  ], "wrapping");
}

function effect({ before, after }) {
  const ends = ["historical", "superseded"].includes(after.state);
  return h("p", h(ends ? "del" : "q", sentence(before)), before.state === after.state ? " stays " : " becomes ", badge(after.state),
    after.valid_until !== before.valid_until && h("span.quiet", ` ${validity({ valid_until: after.valid_until })}`));
}

function dispute({ facts, seen }, viewer) {
  const [first] = facts;
  const settle = (fact) => async () => whatBecameOf(await decide("confirm", fact, seen), "Dispute settled");
  return h("article.card.flush", { "aria-label": "Dispute", "data-key": first.id },
    h("div.card-head.row", badge("disputed"), line(whose(first), first.key && code(first.key),
      h("a", { href: linkTo("facts", { user: first.user, id: first.id }) }, "timeline"))),
    h("div.sides.narrow", facts.map((fact) => h("div.stack.tight",
      h("h2.prose", sentence(fact)),
      line(fact.value && code(fact.value), fact.sources.join(", "), fact.agent, `${percent(fact.confidence)} confident`, validity(fact)),
      viewer.may.review && h("div.row.decides", actionButton("This is right", settle(fact)))))),
    viewer.may.review && h("div.pager", line("The side that you do not pick is marked as never true.")));
}

function askToEdit(fact, seen) {
  const { fields, changed } = wording(fact);
  ask({
    title: "Edit, then approve",
    subject: fact.id,
    body: [fields, h("p.quiet.small", "Other words or another value can change which facts it ends.")],
    confirm: "Approve",
    async submit(values) {
      const { isSame, ...edits } = changed(values);
      return whatBecameOf(await decide("approve", fact, seen, isSame ? {} : edits), isSame ? "Approved" : "Approved as edited");
    },
  });
}
