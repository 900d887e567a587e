import { go, here, linkTo } from "../address.js";
import { read, write } from "../api.js";
import { actionButton, ask } from "../dialogs.js";
import { h } from "../dom.js";
import { capital, count, decision, moment, number } from "../format.js";
import { icon } from "../icons.js";
import { graphLegend, lessonGraph } from "../lesson-graph.js";
import { badge, empty, heading, line, otherWaysIn, pager } from "../parts.js";
import { region } from "../region.js";

const CAUSES = { teach: "A person taught a lesson", retire: "A person retired a lesson" };

export function dream(viewer) {
  const slider = timeSlider();
  const body = region(async (asked) => {
    const data = await read("dream", asked);
    if (asked.number === here().params.number) slider.follow(data.dream);
    if (!data.dream) {
      return h("div.card", empty("dream", "No dreams yet", "A dream turns new attempts into lessons. The server starts one when a run ends. ", otherWaysIn()));
    }
    return h("div.stack",
      h("section.card.stack", summary(data.dream, viewer), data.graph.lessons.length > 0 && drawing(data)),
      changes(data.changes));
  });
  const start = viewer.may.review && actionButton([icon("dream"), "Dream now"], async () => {
    // Setting Neo4j up takes minutes. The graph catches up when it is next used.
    const report = await write("dreams", { graph: (await read("health")).graph === "running" });
    const message = report.attempts || report.changes.length ? `${report.id} made ${count(report.changes.length, "change")}.` : "There was nothing new to dream about.";
    return { message, link: linkTo("dream") };
  });
  return {
    element: h("div.stack", heading("Dream", "What each pass changed, and on what evidence.", start), slider.element, body.element),
    show: ({ number, offset }) => body.show({ number, offset }),
  };
}

function timeSlider() {
  let timer;
  const move = () => {
    describe();
    clearTimeout(timer);
    timer = setTimeout(() => {
      timer = null;
      if (input.isConnected) go(linkTo("dream", { number: input.value }), { replace: true });
    }, 60);
  };
  const step = (label, picture, by) =>
    h("button.square", { "aria-label": label, onclick: () => move(input.stepUp(by)) }, icon(picture));
  const input = h("input", { type: "range", min: 1, "aria-label": "Time", oninput: move });
  const place = h("span.quiet.small.number");
  const element = h("div.slider", { hidden: true }, step("Earlier dream", "left", -1), input, step("Later dream", "right", 1), place);

  function describe() {
    place.textContent = `${input.value} of ${input.max}`;
    input.ariaValueText = `Dream ${place.textContent}`;
  }

  function follow(shown) {
    element.hidden = !shown || shown.latest === 1;
    if (!shown || timer) return;
    input.max = shown.latest;
    input.value = shown.number;
    describe();
  }

  return { element, follow };
}

function summary(shown, viewer) {
  const cause = shown.cause === "dream" ? `Read ${count(shown.attempts, "attempt")}` : CAUSES[shown.cause] ?? capital(shown.cause);
  const undoable = viewer.may.revert && shown.revertible;
  return h("div.row.spread.decides",
    h("div", h("div.row", h("h2", `Memory after ${shown.id}`), shown.held && badge("reverted")), line(cause, moment(shown.at), ...shown.decisions.map(decision))),
    undoable && (shown.held
      ? actionButton("Release", async () => `${shown.id} counts again: ${changed(await write("dreams/release", { id: shown.id }))}`)
      : h("button.danger", { onclick: () => askToRevert(shown) }, "Revert")));
}

function drawing({ graph, dream: shown }) {
  const counts = shown.held ? "It is reverted, so its attempts are not drawn. The list below tells what it found then." : "Counts leave out what has since been reverted or erased.";
  return [lessonGraph(graph, shown), h("div.row.spread", graphLegend(), line(graph.cut && "Only the lessons that changed last are drawn.", counts))];
}

function changes(found) {
  return h("section.card.flush", { "aria-label": "Changes" },
    h("div.card-head.row.spread",
      h("h2", "What it changed"),
      h("div.row", Object.entries(found.counts).map(([what, lessons]) => badge(what, `${number(lessons)} ${what}`)))),
    found.total
      ? h("ul.list", found.rows.map((change) => h("li", h("a.stack.tight", { href: linkTo("lessons", { id: change.lesson }) },
        h("span.row", badge(change.what), h("strong.grow.clamp", change.text || change.lesson)),
        h("span.quiet.small", capital(change.why))))))
      : empty("dream", "No lesson changed", "The evidence that it read neither taught nor tested a lesson."),
    pager(found));
}

function changed({ changes }) {
  const tally = Object.entries(Object.groupBy(changes, (each) => each.what)).map(([what, found]) => `${number(found.length)} ${what}`);
  return `${count(changes.length, "lesson")} changed${tally.length ? ` (${tally.join(", ")})` : ""}.`;
}

function foreseen({ counts, live_before: before, live_after: after }) {
  return h("div.stack.tight",
    h("div.row", Object.entries(counts).map(([what, lessons]) => badge(what, `${number(lessons)} ${what}`))),
    before > 0 && after === 0
      ? h("p.note.bad", `No lesson will stay in service: ${count(before, "live lesson")} now, and none afterwards.`)
      : h("p.note", `${count(before, "live lesson")} now, and ${number(after)} afterwards.`));
}

function askToRevert(shown) {
  const preview = region(async () => foreseen(await read("dream/revert", { id: shown.id })), "div.brief");
  ask({
    title: `Revert ${shown.id}?`,
    body: [h("p.quiet", "Lessons are derived again without the evidence that this dream read. The attempts stay, and you can release them later."), preview.element],
    ready: preview.show(),
    confirm: "Revert",
    danger: true,
    async submit() {
      const report = await write("dreams/revert", { id: shown.id });
      if (report.id === "D-0") return `${shown.id} had already been reverted.`;
      return { message: `${shown.id} was reverted: ${changed(report)}`, link: linkTo("dream") };
    },
  });
}
