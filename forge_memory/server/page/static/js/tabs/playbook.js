// The playbook of one environment, as plain text and as a download.

import { go, here, linkWith } from "../address.js";
import { queryRest } from "../api.js";
import { fill, h } from "../dom.js";
import { count, environmentText, number } from "../format.js";
import { icon } from "../icons.js";
import { code, empty, heading, line, otherWaysIn, select } from "../parts.js";
import { region } from "../region.js";

const BUDGETS = [500, 1000, 2000, 4000, 8000, 32000];
const USUAL_BUDGET = 2000;

export function playbook() {
  const places = select("Environment", [], null, (environment) => go(linkWith({ environment })));
  const budgets = select("Budget", BUDGETS.map((tokens) => [tokens, `Up to ${number(tokens)} tokens`]), null, (tokens) => go(linkWith({ tokens })));
  const body = region(async ({ environment, tokens }) => {
    const found = await queryRest("playbook", { environment: Object.fromEntries(new URLSearchParams(environment)), max_tokens: tokens });
    if (environment === here().params.environment) offer(found);
    return h("div.stack", found.text ? preview(found) : h("div.card", nothing(found)), leftOut(found));
  });

  function offer({ environment, other_environments: others }) {
    const options = [environment, ...others].map((facts) =>
      h("option", { value: new URLSearchParams(facts), selected: facts === environment }, environmentText(facts) || "No stated environment"));
    fill(places, options.sort((one, other) => one.text.localeCompare(other.text))).hidden = false;
  }

  places.hidden = true;
  return {
    element: h("div.stack",
      heading("Playbook", "What memory has learned about one environment, to review or to give to an agent."),
      h("div.row", places, budgets),
      body.element),
    show({ environment, tokens }) {
      budgets.value = BUDGETS.includes(Number(tokens)) ? tokens : USUAL_BUDGET;
      return body.show({ environment, tokens: Number(budgets.value) });
    },
  };
}

function preview({ text, ids, tokens, tasks }) {
  return h("article.card.stack", { "aria-label": "Playbook" },
    h("div.row.spread.decides",
      line(count(ids.length, "line"), count(tokens, "token"), `from ${count(tasks, "shared task")}`),
      h("button.primary", { onclick: () => download(text, `${here().skill}-playbook.md`) }, icon("download"), "Download")),
    h("pre.output", text),
    line(["To keep a playbook up to date in a file, use ", code("forge-memory playbook --output AGENTS.md"), "."]));
}

function download(text, name) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/markdown" }));
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

function nothing({ tasks, left_out: unfit }) {
  if (unfit) return empty("playbook", "Nothing fits", "Choose a larger budget.");
  return empty("playbook", "The playbook is empty",
    tasks ? `Nothing recurs yet in ${count(tasks, "task")}.` : ["No dream has read a shared task of this environment. ", otherWaysIn()]);
}

function leftOut({ left_out: unfit, pending }) {
  const omitted = [unfit > 0 && `${count(unfit, "line")} over the budget`, pending > 0 && `${count(pending, "attempt")} that no dream has read`].filter(Boolean);
  return omitted.length > 0 && h("p.note", `Left out: ${omitted.join("; ")}.`);
}
