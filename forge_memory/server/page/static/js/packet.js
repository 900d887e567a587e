// The parts of a packet, each with a link to its evidence.

import { linkTo } from "./address.js";
import { h } from "./dom.js";
import { count, percent } from "./format.js";
import { badge, pairs } from "./parts.js";
import { commands, procedure } from "./steps.js";

export const factorList = (factors) =>
  h("div.small", pairs(factors.map((each) => [`${percent(each.value)} ${each.name}`, each.reason]), "wrapping"));

export function lessonLink(id, text, undreamt = []) {
  if (undreamt.includes(id)) return [text, h("span.quiet", " (not yet dreamt)")];
  return h("a", { href: linkTo("lessons", { id }) }, text || id);
}

/** `factors` are the reasons for each part, by id. The `undreamt` ones have no page of their own yet. */
export function packetParts(packet, { factors = {}, undreamt } = {}) {
  const link = (id, text) => lessonLink(id, text, undreamt);
  const part = (id, ...content) => h("div.part.stack.tight", content, factors[id] && factorList(factors[id]));
  return [
    packet.requirements.map((each) => part(each.id,
      h("p", badge(each.taught ? "rule" : "requirement"), " ", link(each.id, each.text),
        each.elsewhere && h("span.quiet", " learned in another environment")),
      commands(each.steps))),
    packet.notes.map((each) => part(each.id,
      h("p", badge("note"), " ", link(each.id, each.read), h("span.quiet", ` showed ${count(each.tasks, "task")}:`)),
      h("pre.output", each.answer))),
    // A pitfall's confidence is in its way out.
    packet.pitfalls.map((each) => part(each.way_out.length > 0 && each.id,
      h("p", badge("pitfall"), " ", link(each.id, each.error),
        h("span.quiet", ` ${count(each.tasks, "task")} met it, from `, h("code", each.action), each.way_out.length > 0 && ". The way out:")),
      commands(each.way_out))),
    packet.files.map((each) => h("p", badge("file"), " ", link(each.lessons[0], each.path),
      h("span.quiet", ` ${count(each.tasks, "like task")} changed it`))),
    packet.lessons.map((lesson) => {
      const workflow = packet.workflows.find((each) => each.lesson === lesson.id);
      const how = workflow ? [", as ", link(workflow.id, `a workflow of ${count(workflow.tasks, "task")}`)] : lesson.adapted && ", adapted from another item";
      return part(lesson.id,
        h("p", link(lesson.id, lesson.text), h("span.quiet", ` ${percent(lesson.confidence)} likely`, how)),
        workflow ? commands(workflow.steps) : lesson.procedure.length > 0 && procedure(lesson, ["incomplete"]));
    }),
    packet.dead_ends.map((each) => h("p.note.bad", `Dead end, ${count(each.failures, "failure")}: `, h("code", each.action))),
  ];
}
