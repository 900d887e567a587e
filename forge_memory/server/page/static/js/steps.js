// A lesson's procedure and an attempt's actions, as numbered steps.

import { h } from "./dom.js";
import { actionText } from "./format.js";
import { badge } from "./parts.js";

const MARKS = ["recovered", "matters", "incomplete"];
const MEANINGS = {
  recovered: "the passing attempts ran it, and the text leaves it out",
  matters: "the passes had it, and failures lacked it",
  incomplete: "masked, cut, only a shape or with a slot to fill, so it cannot be run as it stands",
};

export function procedure(lesson, marks = MARKS) {
  return h("ol.steps", lesson.procedure.map((step) => {
    const own = marks.filter((mark) => lesson[mark].includes(step));
    return h(`li.${own.includes("recovered") ? "recovered" : ""}`, h("code", step), own.map((mark) => badge(mark)));
  }));
}

export const commands = (steps) => steps.length > 0 && procedure({ procedure: steps }, []);

export function meanings(lesson) {
  const used = MARKS.filter((mark) => lesson[mark].length);
  return h("div.quiet.small", used.map((mark) => h("p", h("strong", mark), `: ${MEANINGS[mark]}.`)));
}

export function actions(list) {
  if (!list.length) return h("p.quiet", "No actions were recorded.");
  return h("ol.steps", list.map((action) =>
    h("li", h("code", actionText(action)), action.ok === false && badge("fails", "failed"), action.output && h("pre", action.output))));
}
