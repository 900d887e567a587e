// Draws attempts, the lessons that rest on them, and which lesson replaced which.
// The nodes are ordinary elements, so text wraps and the keyboard reaches them; the edges are drawn over them.

import { linkTo } from "./address.js";
import { openAttempt, outcome } from "./attempt.js";
import { fill, h, onResize, svg } from "./dom.js";
import { capital, number, record } from "./format.js";
import { icon } from "./icons.js";
import { badge, shortId, toneOf } from "./parts.js";

export function lessonGraph({ lessons, replacements }, dream) {
  const nodes = new Map(lessons.map((lesson) => [lesson.id, node(lesson, dream, replacements, lessons)]));
  const origins = lessons.map((lesson) => lesson.attempts.map((attempt) => ({ attempt, lesson, element: origin(attempt) })));
  const edges = svg("svg", { "aria-hidden": "true" });
  const graph = h("div.graph", { role: "group", "aria-label": "Graph of lessons" }, edges,
    lessons.map((lesson, index) => h("div.lane",
      h("div.origins", origins[index].map((each) => each.element), unshown(lesson)),
      nodes.get(lesson.id))));

  return onResize(graph, () => {
    const frame = graph.getBoundingClientRect();
    const side = (element, which) => {
      const box = element.getBoundingClientRect();
      return [box[which] - frame.left, box.top + box.height / 2 - frame.top];
    };
    fill(edges,
      origins.flat().map(({ attempt, lesson, element }) =>
        provenance(side(element, "right"), side(nodes.get(lesson.id), "left"), attempt)),
      replacements.map((each) =>
        replacement(side(nodes.get(each.old), "right"), side(nodes.get(each.new), "right"), frame.width)));
  });
}

export function graphLegend() {
  return h("ul.row.legend.small.quiet",
    h("li.plain", "Learned from"), h("li.plain.dashed", "Followed by"), h("li.accent", "Replaced by"));
}

function node(lesson, dream, replacements, lessons) {
  const isNews = lesson.dream === dream.number && !["credited", "linked"].includes(lesson.what);
  const replaced = replacements.find((each) => each.old === lesson.id);
  const successor = replaced && lessons.find((each) => each.id === replaced.new);
  return h(`a.node.stack.${toneOf(lesson.what)}.${isNews ? "news" : ""}.${lesson.state === "live" ? "" : "past"}`,
    { href: linkTo("lessons", { id: lesson.id }) },
    h("strong.clamp", lesson.text || "(erased)"),
    h("span.row.small.quiet",
      badge(lesson.state),
      isNews && lesson.what !== lesson.state && badge(lesson.what),
      lesson.kind !== "procedure" && badge(lesson.kind),
      // The counts are of today's evidence, which has none of a reverted dream's.
      !dream.held && record(lesson)),
    replaced && h("span.small.quiet", h("span.unseen", `Replaced by “${successor.text}” `), capital(replaced.reason)));
}

function origin(attempt) {
  const { word, picture, tone } = outcome(attempt);
  const label = `${attempt.taught ? "Learned from" : "Followed by"} ${attempt.item} in ${attempt.run}: ${word}`;
  return h(`button.origin.${tone}`, { "aria-label": label, title: label, onclick: () => openAttempt(attempt.id) },
    icon(picture), shortId(attempt.item, 15), h("span.quiet", shortId(attempt.run, 6)));
}

function unshown({ more, attempts }) {
  if (more) return h("span.quiet.small", `+${number(more)}`, h("span.wide-only", more === 1 ? " more attempt" : " more attempts"));
  return !attempts.length && h("span.quiet.small.wide-only", "No attempts behind it");
}

function provenance([x1, y1], [x2, y2], attempt) {
  const middle = (x1 + x2) / 2;
  return svg(`path.edge.${outcome(attempt).tone}.${attempt.taught ? "" : "dashed"}`,
    { d: `M${x1},${y1} C${middle},${y1} ${middle},${y2} ${x2},${y2}` });
}

function replacement([x, y1], [, y2], width) {
  const reach = Math.min(width - x + 6, 64);
  return svg("g.accent",
    svg("path.edge.replaces", { d: `M${x},${y1} C${x + reach},${y1} ${x + reach},${y2} ${x + 9},${y2}` }),
    svg("path.solid", { d: `M${x + 2},${y2} l10,-6 v11 z` }),
    svg("text", { x: x + reach * 0.75 + 10, y: (y1 + y2) / 2 + 4 }, "replaced by"));
}
