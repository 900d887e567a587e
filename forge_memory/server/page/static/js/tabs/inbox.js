import { linkTo } from "../address.js";
import { read, write } from "../api.js";
import { actionButton, ask } from "../dialogs.js";
import { h } from "../dom.js";
import { moment, percent } from "../format.js";
import { badge, empty, heading, line, pager } from "../parts.js";
import { region } from "../region.js";
import { captureBox } from "./capture.js";
import { validity, wording } from "./fact.js";

export function inbox(viewer) {
  const list = region(async (asked) => {
    const found = await read("inbox", asked);
    const card = ({ facts, target }) => (facts[0].state === "disputed" ? dispute(facts, viewer) : proposal(facts[0], target, viewer));
    return h("div.stack",
      found.total
        ? found.rows.map(card)
        : h("div.card", empty("inbox", "Nothing is waiting", "What agents and captures propose shows here, and so do facts that contradict each other.")),
      pager(found));
  });
  const subtitle = viewer.may.review ? "Proposals stay out of recall until you approve them." : "Proposals stay out of recall until a reviewer approves them.";
  return {
    element: h("div.stack", heading("Inbox", subtitle), h("div.split.wide-first", list.element, captureBox(viewer))),
    show: ({ offset }) => list.show({ offset }),
  };
}

function decide(action, fact, done, more = {}) {
  return async () => {
    await write(`facts/${action}`, { id: fact.id, ...more }, { user: fact.user });
    return done;
  };
}

const whose = (fact) => (fact.user ? `about ${fact.user}` : "the skill's own");

function proposal(fact, target, viewer) {
  const erases = fact.proposes === "forget";
  // Capture keeps the source line as the tag after "captured".
  const quoted = fact.tags[0] === "captured" && fact.tags[1];
  return h("article.card.stack.tight", { "aria-label": "Proposal" },
    h("div.row", badge(fact.proposes), fact.kind === "decision" && badge("decision"), line(whose(fact), fact.agent ?? fact.source, moment(fact.created_at))),
    target && h(`p.prose.${erases ? "" : "quiet"}`, h("span.unseen", erases ? "Erases: " : "Replaces: "), h("del", target.text)),
    !erases && h("h2.prose", fact.text),
    quoted && h("blockquote.note.small.quiet", fact.session && `${fact.session}, `, quoted),
    viewer.may.review && h("div.row",
      actionButton(erases ? "Approve and erase" : "Approve", decide("approve", fact, erases ? "Fact forgotten." : "Approved."), erases ? "danger" : "primary"),
      !erases && h("button", { onclick: () => askToEdit(fact) }, "Edit"),
      actionButton("Reject", decide("reject", fact, "Rejected."))));
}

function dispute(facts, viewer) {
  const [first] = facts;
  return h("article.card.flush", { "aria-label": "Dispute" },
    h("div.card-head.row", badge("disputed"), line(whose(first), first.key && h("code", first.key),
      h("a", { href: linkTo("facts", { user: first.user, id: first.id }) }, "timeline"))),
    h("div.sides.narrow", facts.map((fact) => h("div.stack.tight",
      h("h2.prose", fact.text),
      line(fact.sources.join(", "), `${percent(fact.confidence)} confident`, validity(fact)),
      viewer.may.review && h("div.row", actionButton("This is right", decide("confirm", fact, "Dispute settled.")))))));
}

function askToEdit(fact) {
  const { fields, changed } = wording(fact);
  ask({
    title: "Edit, then approve",
    body: fields,
    confirm: "Approve",
    submit: (values) => decide("approve", fact, "Approved as edited.", changed(values))(),
  });
}
