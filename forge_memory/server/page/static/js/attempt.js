// One attempt: what it was told, what it did, and what the verifier said.

import { linkTo } from "./address.js";
import { read } from "./api.js";
import { drawer } from "./dialogs.js";
import { h } from "./dom.js";
import { count, moment, percent } from "./format.js";
import { icon } from "./icons.js";
import { badge, environment, line, section } from "./parts.js";
import { region } from "./region.js";
import { actions, commands, procedure } from "./steps.js";

export function outcome({ passed }) {
  if (passed == null) return { word: "no verdict", picture: "unjudged", tone: "plain" };
  return passed ? { word: "passed", picture: "passed", tone: "good" } : { word: "failed", picture: "failed", tone: "bad" };
}

export function verdict(attempt) {
  const { word, picture, tone } = outcome(attempt);
  return h(`span.badge.${tone}`, icon(picture), attempt.void ? "void" : word);
}

/** A small square that opens the attempt. */
export function attemptMark(attempt, name) {
  const { word, picture, tone } = outcome(attempt);
  const label = `${name}: ${word}`;
  return h(`button.mark.${tone}`, { "aria-label": label, title: label, onclick: () => openAttempt(attempt.id) }, icon(picture));
}

export function openAttempt(id) {
  const content = region(async () => {
    const attempt = await read("attempt", { id });
    return h("div.stack.loose",
      h("div.stack.tight",
        h("h2.headline", attempt.title || attempt.item),
        h("div.row", verdict(attempt), !attempt.verified && badge("uncertain", "unverified"), environment(attempt.environment)),
        line(h("a", { href: linkTo("runs", { run: attempt.run }) }, attempt.run), attempt.item, moment(attempt.at),
          attempt.score != null && `score ${attempt.score}`, attempt.user && `private to ${attempt.user}`, attempt.id)),
      story(attempt),
      attempt.reflections.length > 0 && section("What the agent wrote", attempt.reflections.map((text) => h("p.note.prose", text))),
      attempt.told?.text && h("details", h("summary", `The packet as served (${count(attempt.told.tokens, "token")})`),
        h("pre.output", attempt.told.text)));
  });
  drawer("Attempt", content.element);
  content.show();
}

export function story(attempt) {
  return [
    section("What it was told", told(attempt)),
    section("What it did", actions(attempt.actions)),
    attempt.output && section("Output", h("pre.output", attempt.output)),
  ];
}

function told({ told: packet, erased }) {
  if (erased) return h("p.quiet", "Its packet held something that has since been erased.");
  if (!packet) return h("p.quiet", "It did not ask memory.");
  if (packet.withheld) return h("p.quiet", "Nothing: the item was in the run's holdout.");
  if (!packet.text) return h("p.quiet", "Nothing: no lesson applied.");
  const link = (id, text) => h("a", { href: linkTo("lessons", { id }) }, text || id);
  return [
    packet.requirements.map((each) => [
      h("p", badge(each.taught ? "rule" : "requirement"), " ", link(each.id, each.text),
        each.elsewhere && h("span.quiet", " learned in another environment")),
      commands(each.steps),
    ]),
    packet.pitfalls.map((each) => [
      h("p", badge("pitfall"), " ", link(each.id, each.error),
        h("span.quiet", ` ${count(each.tasks, "task")} met it, from `, h("code", each.action), each.way_out.length > 0 && ". The way out:")),
      commands(each.way_out),
    ]),
    packet.lessons.map((lesson) => [
      h("p", link(lesson.id, lesson.text),
        h("span.quiet", ` ${percent(lesson.confidence)} likely`, lesson.adapted && ", adapted from another item")),
      lesson.procedure.length > 0 && procedure(lesson, ["incomplete"]),
    ]),
    packet.dead_ends.map((each) => h("p.note.bad", `Dead end, ${count(each.failures, "failure")}: `, h("code", each.action))),
  ];
}
