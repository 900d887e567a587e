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
      attempt.told.filter((packet) => packet.text).map((packet) =>
        h("details", h("summary", `The packet as served (${count(packet.tokens, "token")})`), h("pre.output", packet.text))));
  });
  drawer("Attempt", content.element);
  content.show();
}

export function story(attempt) {
  const telling = attempt.told.filter((packet) => packet.text || packet.erased);
  const packets = telling.length ? telling : attempt.told.slice(-1);
  return [
    packets.length === 0 && section("What it was told", h("p.quiet", "It did not ask memory.")),
    packets.map((packet, at) => section(at ? "What it was told later" : "What it was told", told(packet))),
    section("What it did", actions(attempt.actions)),
    attempt.output && section("Output", h("pre.output", attempt.output)),
  ];
}

function told(packet) {
  if (packet.erased) return h("p.quiet", "Its packet held something that has since been erased.");
  if (packet.withheld) return h("p.quiet", "Nothing: the item was in the run's holdout.");
  if (!packet.text) return h("p.quiet", "Nothing: no lesson applied.");
  const link = (id, text) => h("a", { href: linkTo("lessons", { id }) }, text || id);
  return [
    packet.requirements.map((each) => [
      h("p", badge(each.taught ? "rule" : "requirement"), " ", link(each.id, each.text),
        each.elsewhere && h("span.quiet", " learned in another environment")),
      commands(each.steps),
    ]),
    packet.notes.map((each) => [
      h("p", badge("note"), " ", link(each.id, each.read), h("span.quiet", ` showed ${count(each.tasks, "task")}:`)),
      h("pre.output", each.answer),
    ]),
    packet.pitfalls.map((each) => [
      h("p", badge("pitfall"), " ", link(each.id, each.error),
        h("span.quiet", ` ${count(each.tasks, "task")} met it, from `, h("code", each.action), each.way_out.length > 0 && ". The way out:")),
      commands(each.way_out),
    ]),
    packet.files.map((each) => h("p", badge("file"), " ", link(each.lessons[0], each.path),
      h("span.quiet", ` ${count(each.tasks, "like task")} changed it`))),
    packet.lessons.map((lesson) => {
      const workflow = packet.workflows.find((each) => each.lesson === lesson.id);
      const how = workflow ? [", as ", link(workflow.id, `a workflow of ${count(workflow.tasks, "task")}`)] : lesson.adapted && ", adapted from another item";
      return [
        h("p", link(lesson.id, lesson.text), h("span.quiet", ` ${percent(lesson.confidence)} likely`, how)),
        workflow ? commands(workflow.steps) : lesson.procedure.length > 0 && procedure(lesson, ["incomplete"]),
      ];
    }),
    packet.dead_ends.map((each) => h("p.note.bad", `Dead end, ${count(each.failures, "failure")}: `, h("code", each.action))),
  ];
}
