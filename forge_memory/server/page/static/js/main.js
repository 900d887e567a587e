// Starts the page, and keeps the tab on show in step with the address.

import { go, here, linkTo } from "./address.js";
import { request, whoAmI } from "./api.js";
import { fill, h } from "./dom.js";
import { keepDraftsOf } from "./drafts.js";
import { capital } from "./format.js";
import { frame } from "./frame.js";
import { code, empty, otherWaysIn } from "./parts.js";
import { failure } from "./region.js";
import { asking } from "./tabs/ask.js";
import { dream } from "./tabs/dream.js";
import { facts } from "./tabs/facts.js";
import { failures } from "./tabs/failures.js";
import { inbox } from "./tabs/inbox.js";
import { lessons } from "./tabs/lessons.js";
import { overview } from "./tabs/overview.js";
import { playbook } from "./tabs/playbook.js";
import { runs } from "./tabs/runs.js";
import { skills } from "./tabs/skills.js";
import { trying } from "./tabs/try.js";
import { why } from "./tabs/why.js";
import { viewerOf } from "./viewer.js";

// Each builds {element, show(params)}. It is built again only when the skill, or one of SUBJECTS, changes.
const TABS = { overview, ask: asking, runs, failures, lessons, playbook, try: trying, dream, facts, inbox, skills };
// Only links lead to "why".
const VIEWS = { ...TABS, why };
const SUBJECTS = ["run", "before", "after", "user", "task"];
const LAST_SKILL = "forge-memory-skill";
const LOOK_FOR_SKILLS_MS = 5000;
const app = document.getElementById("app");

async function start() {
  let [me, names] = await Promise.all([whoAmI(), request("/v1/skills")]);
  const viewer = viewerOf(me);
  const tabs = Object.keys(TABS).filter((tab) => tab !== "skills" || viewer.may.readAcross);
  const shell = frame(viewer, tabs);
  keepDraftsOf(me.id);
  shell.offer(names);
  fill(app, shell.element);
  let view, built, offset;

  function route() {
    if (!names.length) {
      built = null;
      return fill(shell.main, noSkills());
    }
    const { skill, tab, params } = here();
    if (!/^[\w-]+$/.test(skill) || !(tabs.includes(tab) || (tab === "why" && params.id))) {
      const chosen = [skill, localStorage.getItem(LAST_SKILL), names[0]].find((name) => names.includes(name));
      return go(linkTo("overview", {}, chosen), { replace: true });
    }
    const wanted = JSON.stringify([skill, tab, SUBJECTS.map((name) => params[name])]);
    if (wanted !== built) {
      const hadFocus = shell.main.contains(document.activeElement);
      [view, built] = [VIEWS[tab](viewer, params), wanted];
      fill(shell.main, view.element);
      if (hadFocus) shell.main.focus({ preventScroll: true });
      shell.mark(skill, tab);
      shell.countWaiting();
      document.title = `${capital(tab)} · ${skill} · Forge Memory`;
      localStorage.setItem(LAST_SKILL, skill);
      scrollTo(0, 0);
    } else if (params.offset !== offset) {
      scrollTo(0, 0);
    }
    offset = params.offset;
    view.show(params);
  }

  async function lookForSkills() {
    // If this fails, the next thing that the person does fails too, and says why.
    const found = document.hidden ? names : await request("/v1/skills").catch(() => names);
    if (found.join() !== names.join()) {
      shell.offer((names = found));
      route();
    }
    setTimeout(lookForSkills, LOOK_FOR_SKILLS_MS);
  }

  setTimeout(lookForSkills, LOOK_FOR_SKILLS_MS);
  addEventListener("hashchange", route);
  addEventListener("refresh", () => {
    shell.countWaiting();
    route();
  });
  route();
}

function noSkills() {
  return h("div.card", empty("skills", "No skills yet",
    "Run ", code("forge-memory demo"), " for an example, or open ", code('Memory("name")'), " in your harness. ", otherWaysIn()));
}

function startOrExplain() {
  start().catch((error) => fill(app, h("main.gate", failure(error, startOrExplain))));
}

startOrExplain();
