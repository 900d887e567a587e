// One attempt: what it was told, what it did, and what the verifier said.

import { linkTo } from "./address.js";
import { read } from "./api.js";
import { drawer } from "./dialogs.js";
import { h } from "./dom.js";
import { count, moment } from "./format.js";
import { icon } from "./icons.js";
import { packetParts } from "./packet.js";
import { environment, line, linkToItem, section } from "./parts.js";
import { region } from "./region.js";
import { actions } from "./steps.js";

export function outcome({ passed, verified, void: isVoid }) {
  if (isVoid) return { word: "void", picture: "void", tone: "plain" };
  if (passed == null) return { word: "no verdict", picture: "unjudged", tone: "plain" };
  const picture = passed ? "passed" : "failed";
  return { word: verified === false ? `${picture}, unverified` : picture, picture, tone: passed ? "good" : "bad" };
}

export function verdict(attempt) {
  const { word, picture, tone } = outcome(attempt);
  return h(`span.badge.${tone}`, icon(picture), word);
}

/** A small square that opens the attempt. */
export function attemptMark(attempt, name) {
  const { word, picture, tone } = outcome(attempt);
  const label = `${name}: ${word}`;
  return h(`button.mark.${tone}.${attempt.verified === false ? "unverified" : ""}`, { "aria-label": label, title: label, onclick: () => openAttempt(attempt.id) }, icon(picture));
}

export function openAttempt(id) {
  const content = region(() => wholeAttempt(id));
  drawer("Attempt", content.element);
  content.show();
}

export async function wholeAttempt(id) {
  const attempt = await read("attempt", { id });
  return h("div.stack.loose",
    h("div.stack.tight",
      h("h2.headline", attempt.title || attempt.item),
      h("div.row", verdict(attempt), environment(attempt.environment)),
      line(h("a", { href: linkTo("runs", { run: attempt.run }) }, attempt.run), linkToItem(attempt.item), moment(attempt.at),
        attempt.score != null && `score ${attempt.score}`, attempt.user && `private to ${attempt.user}`, attempt.id)),
    story(attempt),
    attempt.reflections.length > 0 && section("What the agent wrote", attempt.reflections.map((text) => h("p.note.prose", text))),
    attempt.told.filter((packet) => packet.text).map((packet) =>
      h("details", h("summary", `The packet as served (${count(packet.tokens, "token")})`), h("pre.output", packet.text))));
}

export function story(attempt) {
  const telling = attempt.told.filter((packet) => packet.text || packet.erased || packet.dropped);
  const packets = telling.length ? telling : attempt.told.slice(-1);
  return [
    packets.length === 0 && section("What it was told", h("p.quiet", "Not recorded: the attempt was imported, or made without a recall.")),
    packets.map((packet, at) => section(at ? "What it was told later" : "What it was told", told(packet))),
    section("What it did", actions(attempt.actions)),
    attempt.output && section("Output", h("pre.output", attempt.output)),
  ];
}

function told(packet) {
  if (packet.erased) return h("p.quiet", "Its packet held something that has since been erased.");
  if (packet.withheld) return h("p.quiet", "Nothing: the item was in the run's holdout.");
  if (packet.dropped) return h("p.quiet", "Retention has dropped its packet's content.");
  if (!packet.text) return h("p.quiet", "Nothing: no lesson applied.");
  return packetParts(packet);
}
