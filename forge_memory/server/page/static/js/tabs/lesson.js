// One lesson: its steps, its evidence and its past.

import { linkTo, linkToThing, linkWith } from "../address.js";
import { query, write } from "../api.js";
import { attemptMark } from "../attempt.js";
import { interval } from "../bars.js";
import { ask } from "../dialogs.js";
import { h } from "../dom.js";
import { field } from "../fields.js";
import { capital, count, decision, moment, number, percent, record } from "../format.js";
import { factorList } from "../packet.js";
import { badge, environment, line, section, toneOf } from "../parts.js";
import { region } from "../region.js";
import { commands, meanings, procedure } from "../steps.js";
import { linkToTry } from "./try.js";

// The kinds that are pooled across tasks, where the words for a procedure would mislead.
const POOLED = {
  pitfall: { steps: "Way out", evidence: "Where its error was met", chance: "that its way out is what gets past the error" },
  requirement: { steps: "Step", evidence: "Where attempts failed without it", chance: "that it is needed" },
  note: { evidence: "Where its read was made", chance: "that the read still gives this answer" },
};

export function lessonDetail(lesson, viewer) {
  const served = ["live", "superseded"].includes(lesson.state);
  const [pooled, isWorkflow] = [POOLED[lesson.kind], lesson.kind === "workflow"];
  return h("article.card.stack.loose", { "aria-label": "Lesson", "data-key": lesson.id },
    h("div.stack.tight",
      h("div.row.spread",
        h("h2.headline.grow", lesson.note ? "What a read showed" : lesson.text || "This lesson is gone"),
        viewer.may.retire(lesson) && served && h("button.danger", { onclick: () => askToRetire(lesson) }, "Retire")),
      h("div.row", badge(lesson.state), line(lesson.rule ? "taught rule" : lesson.kind, lesson.user && `private to ${lesson.user}`, h("code", lesson.id))),
      lesson.reason && h("p.note", capital(lesson.reason))),
    lesson.note && [section("Read", commands([lesson.note.read])), section("Answer, in short", h("pre.output", lesson.note.answer))],
    lesson.procedure.length > 0 && section(pooled?.steps ?? (isWorkflow ? "Steps" : "Procedure"),
      isWorkflow ? [commands(lesson.procedure), line("Each <…> is a slot to fill, and says where its value comes from.")] : [procedure(lesson), meanings(lesson)],
      lesson.abridged && line("Abridged: steps that only looked around, or that failed, were left out.")),
    lesson.state === "live" && lesson.scopes.length > 0 && section("Served to", lesson.scopes.map(scope)),
    !lesson.rule && lesson.taught_for.length > 0 && section("Taught for", lesson.taught_for.map(taughtFor)),
    served && confidence(lesson, pooled),
    served && !pooled && !isWorkflow && lesson.last_pass && inRecall(lesson),
    lesson.evidence.length > 0 && section(pooled?.evidence ?? "Evidence by environment",
      lesson.evidence.map((each) => (pooled ? tally(lesson.kind, each) : evidence(each))),
      lesson.separating_facts.length > 0 && h("p.note.info", `Where it holds and where it fails differ in: ${lesson.separating_facts.join(", ")}`)),
    lesson.attempts.length > 0 && attempts(lesson),
    lesson.related.length > 0 && section("Related lessons", lesson.related.map(related)),
    lesson.decisions.length > 0 && section("Who decided", lesson.decisions.map((each) =>
      line(h("strong", decision(each)), h("a", { href: linkToThing("dream", each.dream) }, each.dream), moment(each.at)))),
    lesson.versions.length > 0 && section("History", h("ol.history", lesson.versions.map(version))));
}

function scope({ category, environment: facts }) {
  return h("div.row", h("span", "Every task", category && [" of the category ", h("code.tag", category)]),
    Object.keys(facts).length > 0 && [h("span", "in"), environment(facts)]);
}

function taughtFor(facts) {
  if (!Object.keys(facts).length) return h("p", "Any environment");
  return h("div.row", environment(facts), h("span.quiet.small", "Elsewhere it counts for less, until it has passed."));
}

/** Recall weighs rivals and undreamt attempts too, so it is asked, and not second-guessed. */
function inRecall({ id, last_pass: task }) {
  const answer = region(async () => {
    const tried = await query("try", { task: task.item, environment: task.environment, user: task.user });
    const { lessons, requirements } = tried.packet;
    const [part, left] = [[...lessons, ...requirements], tried.passed_over].map((parts) => parts.find((each) => each.id === id));
    return h(`p.note.${part ? "good" : "warn"}`,
      "On ", h("code", task.item), ", the task of its latest pass, ",
      part ? `it is served, as ${percent(part.confidence)} likely. ` : `it is not served${left ? `: ${left.reason}` : ""}. `,
      h("a", { href: linkToTry(task) }, "See that packet"));
  }, "div.brief");
  answer.show();
  return section("In recall now", answer.element);
}

function confidence(lesson, pooled) {
  if (lesson.confidence == null || lesson.kind === "incident") return null;
  if (lesson.kind === "pitfall" && !lesson.procedure.length) return h("p.quiet", "No way out is known that holds for other tasks.");
  const chance = pooled?.chance ?? `that following it passes${lesson.passes ? ", on the task of its latest pass" : ""}`;
  return section("Confidence",
    h("p", h("strong", percent(lesson.confidence)), ` ${chance}.`, lesson.factors.length > 1 && " It is the product of:"),
    factorList(lesson.factors));
}

function tally(kind, each) {
  return h("div.row.spread", environment(each.environment), h("span", record({ kind, passes: each.passes, followed: each.passes + each.failures })));
}

function evidence(each) {
  const range = `90% interval ${percent(each.low)} to ${percent(each.high)}`;
  return h("div.evidence",
    h("div.row.spread", h("span.row", environment(each.environment), badge(each.verdict)), h("span", h("span.quiet", "estimated pass rate "), h("strong", percent(each.mean)))),
    interval(each, toneOf(each.verdict), range),
    line(`${number(each.passes)} passed`, `${number(each.failures)} failed`, each.unverified > 0 && `${number(each.unverified)} unverified`, range));
}

function attempts({ attempts: newestFirst, more, kind }) {
  return section("Attempts, oldest first",
    h("div.marks", newestFirst.toReversed().map((each) => attemptMark(each, `${each.item} in ${each.run}`))),
    more > 0 && line(`and ${count(more, "earlier attempt")}`),
    kind === "pitfall" && line("Each met the error. Its mark is the verdict on the whole attempt."),
    kind === "note" && line("Each made the read or ended the note. Its mark is the verdict on the whole attempt."));
}

function related(other) {
  return h(`div.note.${other.reason ? "accent" : "plain"}`,
    h("p", `${other.relation} `, h("a", { href: linkTo("lessons", { id: other.id }) }, other.text || other.id)),
    other.reason && h("div.row.small.quiet", other.environment && environment(other.environment), other.reason));
}

function version(each) {
  return h(`li.${toneOf(each.what)}`, h("div",
    h("p", h("strong", capital(each.what)), `: ${each.why}`),
    line(`version ${each.version}`, h("a", { href: linkTo("dream", { number: each.dream }) }, `D-${each.dream}`), moment(each.at))));
}

function askToRetire(lesson) {
  ask({
    title: "Retire this lesson?",
    subject: lesson.id,
    body: [
      h("p.note.clamp", lesson.text),
      h("p.quiet", "It will not be served again, whatever evidence comes later, and nor will lessons that were learned by following it. Its history stays."),
      field("Reason", "reason"),
    ],
    confirm: "Retire",
    danger: true,
    async submit({ reason }) {
      await write("lessons/retire", { lesson: lesson.id, reason });
      return { message: "Lesson retired.", link: linkWith({ id: lesson.id }) };
    },
  });
}
