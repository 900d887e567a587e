// What an id names, for the kinds that have no tab of their own: a task, an attempt, an error, a packet.

import { linkTo, linkToThing } from "../address.js";
import { readRest } from "../api.js";
import { attemptMark, wholeAttempt } from "../attempt.js";
import { h } from "../dom.js";
import { failureCard } from "../failure.js";
import { capital, count, moment } from "../format.js";
import { packetParts } from "../packet.js";
import { heading, line, printed, section, shortId, table } from "../parts.js";
import { region } from "../region.js";

const BODIES = { attempt: async ({ id }) => h("div.card", await wholeAttempt(id)), failure, packet };

export function why() {
  const body = region(async ({ id }) => {
    const told = await readRest("why", { id });
    return h("div.stack", heading(told.kind === "item" ? "Task" : capital(told.kind), told.id), await (BODIES[told.kind] ?? inWords)(told));
  });
  return { element: body.element, show: ({ id }) => body.show({ id }).then(() => scrollTo(0, 0)) };
}

function inWords(told) {
  return [attempts(told.attempts, "Its latest attempts"), h("div.card", printed(told.text))];
}

async function failure(told) {
  const { periods } = await readRest("failures", { limit: 0 });
  const earlier = told.failure.attempts - told.attempts.length;
  return [
    failureCard(told.failure, periods),
    attempts(told.attempts, "The attempts that met it"),
    earlier > 0 && line(`Left out: ${count(earlier, "earlier attempt")}.`),
  ];
}

function packet(told) {
  const nothing = told.packet ? `Nothing: ${told.why_empty}.` : `${capital(told.reason)}. ${told.text}`;
  return h("div.card.stack.loose",
    section("What it told", told.packet?.text ? packetParts(told.packet) : h("p.note", nothing)),
    told.packet?.text && section(`As served (${count(told.packet.tokens, "token")})`, h("pre.output", told.text)));
}

const COLUMNS = [
  ["Task", "", (each) => [h("a", { href: linkToThing("item", each.item) }, each.item), line(moment(each.at))]],
  ["Run", "", (each) => h("a.run-name", { href: linkTo("runs", { run: each.run }), "aria-label": each.run }, shortId(each.run))],
  ["Attempt", "number", (each) => attemptMark(each, `${each.item} in ${each.run}`)],
];

function attempts(oldestFirst, title) {
  return oldestFirst.length > 0 && h("section.card.flush", h("div.card-head", h("h2", title)), table(title, COLUMNS, oldestFirst.toReversed()));
}
