// Small pieces that several tabs share.

import { go, here, linkToThing, linkWith } from "./address.js";
import { h } from "./dom.js";
import { capital, number } from "./format.js";
import { icon } from "./icons.js";

const TONES = {
  good: ["live", "created", "revived", "holds", "current", "helps", "falling", "stopped"],
  bad: ["fails", "hurts", "rejected", "forgotten", "forget", "reverted", "rising"],
  warn: ["held", "disputed", "uncertain", "incident", "incomplete", "pitfall", "unverified", "steady"],
  info: ["revised", "proposed", "upcoming", "taught", "rule", "requirement", "matters", "remember", "correct"],
  accent: ["superseded", "recovered"],
};

export const toneOf = (word) => Object.keys(TONES).find((tone) => TONES[tone].includes(word)) ?? "plain";
export const badge = (word, label = word) => h(`span.badge.${toneOf(word)}`, label);
export const section = (title, ...content) => h("section.stack.tight", h("h3", title), content);
export const line = (...parts) => h("p.quiet.small", parts.filter(Boolean).flatMap((part) => [" · ", part]).slice(1));

export function heading(title, subtitle, ...actions) {
  return h("header.row.spread", h("div.grow", h("h1", title), h("p.quiet", subtitle)), h("div.row", actions));
}

export function empty(picture, title, ...advice) {
  return h("div.state", icon(picture), h("strong", title), h("p", advice));
}

export const code = (text) => h("code", text);
export const linkToItem = (id) => h("a", { href: linkToThing("item", id) }, id);

/** Text as a command prints it. Its lines wrap, but a table's rows, which have several gaps, scroll instead. */
export function printed(text) {
  const parts = text.split(/((?:^(?:\S+(?: \S+)* {2,}){3}\S.*\n?)+)/m);
  return h("pre.output", parts.map((part, at) => (at % 2 ? h("span.scroller", part) : part)));
}

/** Advice for a skill with nothing in it. */
export const otherWaysIn = () => ["To start from logs, use ", code("forge-memory import"), ", or ", code("forge-memory migrate"), " for a gemma-forge store."];

/** An id on one line. It is cut in the middle, since ids often differ only at their ends. */
export function shortId(id, kept = 8) {
  const letters = [...id];
  if (letters.length <= kept + 4) return h("span.one-line", id);
  return h("span.short-id", { title: id }, h("span.one-line", letters.slice(0, -kept).join("")), h("span", letters.slice(-kept).join("")));
}

export function environment(facts) {
  const tags = Object.entries(facts).map(([name, value]) => h("code.tag", `${name}=${value}`));
  return tags.length ? h("span.row", tags) : h("span.quiet", "no stated environment");
}

export function pairs(entries, variant = "") {
  const given = entries.filter(([, value]) => value != null && value !== "" && value !== false);
  return h(`dl.pairs.${variant}`, given.map(([name, value]) => [h("dt", name), h("dd", value)]));
}

/** Each column is [heading, classes, cell(row)]. */
export function table(label, columns, rows) {
  return h("div.scroller", h("table", { "aria-label": label },
    h("thead", h("tr", columns.map(([title, classes]) => h(`th.${classes}`, { scope: "col" }, title)))),
    h("tbody", rows.map((row) => h("tr", columns.map(([, classes, cell]) => h(`td.${classes}`, cell(row))))))));
}

export function pager({ total, offset, limit }, parameter = "offset") {
  if (total <= limit && !offset) return null;
  const turn = (label, picture, to, possible) =>
    h("button.square", { "aria-label": label, disabled: !possible, onclick: () => go(linkWith({ [parameter]: to || null })) },
      icon(picture));
  const range = offset < total ? `${number(offset + 1)}–${number(Math.min(offset + limit, total))}` : "None";
  return h("div.pager.row.spread",
    h("span.quiet.small", `${range} of ${number(total)}`),
    h("div.row",
      turn("Previous page", "left", Math.max(Math.min(offset, total) - limit, 0), offset > 0),
      turn("Next page", "right", offset + limit, offset + limit < total)));
}

/** Links that set one parameter. Each option is [value, label]. */
export function choices(label, parameter, chosen, options) {
  return h("nav.choices", { "aria-label": label }, options.map(([value, text]) =>
    h("a", {
      href: linkWith({ [parameter]: value, offset: null }),
      "aria-current": value === (chosen ?? "") && "true",
      "data-key": `${parameter}=${value}`,
    }, text)));
}

export function select(label, options, chosen, onchange) {
  return h("select", { "aria-label": label, onchange: (event) => onchange(event.target.value) },
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));
}

/** Keeps the parameter `q` in step with what is typed. */
export function searchBox(label, alsoClears = {}) {
  let timer;
  const search = () => input.isConnected && go(linkWith({ q: input.value, offset: null, ...alsoClears }), { replace: true });
  const input = h("input.grow", {
    type: "search", "aria-label": label, placeholder: label, maxlength: 500, value: here().params.q,
    oninput() {
      clearTimeout(timer);
      timer = setTimeout(search, 200);
    },
  });
  const follow = () => {
    if (!input.isConnected) removeEventListener("hashchange", follow);
    else if (document.activeElement !== input) input.value = here().params.q ?? "";
  };
  addEventListener("hashchange", follow);
  return input;
}

/** A list beside the details of one of its rows, chosen by the parameter `id`. */
export function listAndDetail(list, detail) {
  const element = h("div.split.browser", h("div.list-pane", list.element), h("div.detail-pane.stack.tight",
    h("div.back", h("button", { onclick: () => go(linkWith({ id: null })) }, icon("left"), "Back to the list")),
    detail.element));

  async function show(listed, id, forDetail = {}) {
    element.classList.toggle("chosen", Boolean(id));
    const listing = list.show(listed);
    if (!id) await listing;
    const rows = () => [...list.element.querySelectorAll("a[data-key]")].filter((row) => row.closest(".list"));
    const chosen = id ?? rows()[0]?.dataset.key;
    await Promise.all([listing, detail.show({ id: chosen, ...forDetail })]);
    if (id !== here().params.id) return;
    for (const row of rows()) row.ariaCurrent = row.dataset.key === chosen ? "true" : null;
    if (id && element.getBoundingClientRect().top < 0) element.scrollIntoView();
  }

  return { element, show };
}

/** A page of rows, under a choice of the states that have any. */
export function listByState(found, states, chosen, row, nothing) {
  const offered = states.filter((state) => found.counts[state] || state === chosen);
  const options = offered.map((state) => [state, `${capital(state)} ${number(found.counts[state] ?? 0)}`]);
  return h("div.card.flush",
    (offered.length > 1 || chosen) && h("div.card-head", choices("State", "state", chosen, [["", "All"], ...options])),
    found.total ? h("ul.list", found.rows.map(row)) : nothing,
    pager(found));
}

export function listRow(id, ...content) {
  return h("li", h("a.stack.tight", { href: linkWith({ id }), "data-key": id }, content));
}
