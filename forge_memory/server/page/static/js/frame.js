// The side bar: the choice of skill, the tabs, and who is signed in.

import { go, here, linkTo } from "./address.js";
import { read, signOut } from "./api.js";
import { notify } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { capital, number } from "./format.js";
import { icon } from "./icons.js";
import { select } from "./parts.js";
import { themeButton } from "./theme.js";

export function frame(viewer, tabs) {
  const main = h("main", { tabindex: -1 });
  const waiting = h("span.waiting", { hidden: true });
  const picker = select("Skill", [], null, (skill) => go(linkTo(here().tab, {}, skill)));
  const links = new Map(tabs.map((tab) => [tab, h("a", icon(tab), capital(tab), tab === "inbox" && waiting)]));
  // A phone's bar has room for the first few tabs. This shows the rest, until one is chosen.
  const more = h("button.bare", { "aria-expanded": "false" }, icon("more"), "More");
  const unfold = (event) => (more.ariaExpanded = more.contains(event.target) && more.ariaExpanded === "false");
  const nav = h("nav", { "aria-label": "Tabs", onclick: unfold }, [...links.values()], more);
  addEventListener("hashchange", () => (more.ariaExpanded = "false"));
  const leave = () => signOut().catch((error) => notify(error.message, "bad"));
  const element = h("div.frame",
    h("button.skip", { onclick: () => main.focus() }, "Skip to the content"),
    h("header.side",
      h("div.brand", h("img", { src: "/page/static/icon.svg", alt: "" }), h("span", "Forge Memory")),
      picker,
      nav,
      h("div.account",
        h("span.quiet.small.one-line", { title: viewer.name }, capital(viewer.role), viewer.user && ` for ${viewer.user}`),
        themeButton(),
        h("button.square.bare", { "aria-label": "Sign out", title: "Sign out", onclick: leave }, icon("leave")))),
    main);

  function offer(skills) {
    picker.hidden = nav.hidden = !skills.length;
    fill(picker, skills.map((skill) => h("option", { value: skill }, skill))).value = here().skill;
  }

  function mark(skill, current) {
    picker.value = skill;
    for (const [tab, link] of links) {
      link.href = linkTo(tab, {}, skill);
      link.ariaCurrent = tab === current ? "page" : null;
    }
  }

  async function countWaiting() {
    const { skill } = here();
    // If this fails, the tab on show fails too, and says why.
    const amount = await read("waiting").catch(() => 0);
    if (skill === here().skill) fill(waiting, number(amount), h("span.unseen", " waiting")).hidden = !amount;
  }

  return { element, main, offer, mark, countWaiting };
}
