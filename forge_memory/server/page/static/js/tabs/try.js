// The packet that a task would get now, and why. Nothing is stored.

import { linkTo } from "../address.js";
import { query, read } from "../api.js";
import { fill, form, h } from "../dom.js";
import { draft } from "../drafts.js";
import { environmentIn, field } from "../fields.js";
import { capital, count, environmentText, percent } from "../format.js";
import { lessonLink, packetParts } from "../packet.js";
import { empty, heading, line, section } from "../parts.js";
import { region } from "../region.js";

const MOST_PASSED_OVER = 8;

export const linkToTry = ({ item, environment, user }) => linkTo("try", { task: item, environment: environmentText(environment, "\n"), user });

export function trying(viewer, linked) {
  const result = region(async ({ asked }) => h("div.card", asked ? answer(await query("try", asked)) : invitation()));
  const problem = h("p.note.bad", { role: "alert", hidden: true });
  const box = form("form.card.stack", send, { "aria-label": "Try a task" },
    field("Task", "task", { lines: 3, required: true, hint: "A new task in words, or the id or title of one that was recorded." }),
    field("Environment", "environment", { lines: 2, code: true, hint: "One name=value a line. At first, that of the latest attempt." }),
    field("Error", "error", { lines: 2, code: true, hint: "What the last step printed, if it failed. Optional." }),
    h("div.columns.narrow",
      field("Category", "category", { placeholder: "None" }),
      !viewer.user && field("User", "user", { placeholder: "None" })),
    problem,
    h("div.row", h("button.primary", "Show its packet")));
  let tries = 0;

  function send({ task, environment, error, category, user }) {
    try {
      const asked = { task, error, environment: environmentIn(environment), category: category.trim() || null, user: user?.trim() || null };
      problem.hidden = true;
      result.show({ asked, tries: ++tries }).then(reveal);
    } catch (failure) {
      fill(problem, failure.message).hidden = false;
    }
  }

  /** On a phone, the answer is below the form. */
  function reveal() {
    if (result.element.getBoundingClientRect().top > innerHeight / 2) result.element.scrollIntoView();
  }

  draft(box, "try");
  if (linked.task) {
    for (const each of box.elements) if (each.name) each.value = linked[each.name] ?? "";
    send(Object.fromEntries(new FormData(box)));
  } else {
    result.show();
    if (!box.elements.task.value) suggestEnvironment(box.elements.environment);
  }
  return {
    element: h("div.stack",
      heading("Try", "The packet that a task would get now. A try is not stored, and counts as no evidence."),
      h("div.split", box, result.element)),
    show() {},
  };
}

async function suggestEnvironment(control) {
  const facts = await read("environment").catch(() => ({}));
  if (!control.value && document.activeElement !== control) control.value = environmentText(facts, "\n");
}

const invitation = () => empty("try", "Describe a task", "You will see what an agent would be told, the reasons for each part, and what was left out.");

function answer(tried) {
  const { packet, passed_over: left, why_empty: why } = tried;
  return h("article.stack.loose", { "aria-label": "Packet" },
    section("What it would be told", packet.text ? packetParts(packet, tried) : h("p.note", `Nothing: ${why}.`)),
    left.length > 0 && section("What was left out",
      left.slice(0, MOST_PASSED_OVER).map((each) => h("div.note.plain",
        h("p.clamp", lessonLink(each.id, each.text, tried.undreamt)),
        line(each.confidence != null && `${percent(each.confidence)} likely`, capital(each.reason)))),
      left.length > MOST_PASSED_OVER && line(`and ${count(left.length - MOST_PASSED_OVER, "less likely lesson")}`)),
    packet.text && section(`As the agent would get it (${count(packet.tokens, "token")})`, h("pre.output", packet.text)));
}
