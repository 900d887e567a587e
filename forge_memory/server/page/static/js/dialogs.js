// Dialogs, notices, and buttons that write.

import { go } from "./address.js";
import { fill, form, h } from "./dom.js";
import { draft } from "./drafts.js";
import { icon } from "./icons.js";
import { refresh, settle } from "./region.js";

export function notify(message, tone = "") {
  const notice = h(`p.${tone}`, message);
  document.getElementById("notices").append(notice);
  setTimeout(() => notice.remove(), tone ? 12000 : 5000);
}

/** A write returns a message, or {message, tone, link}. The link is followed unless the person has moved on. */
function announce(outcome, startedAt) {
  const { message = outcome, tone, link } = typeof outcome === "string" ? {} : outcome;
  notify(message, tone);
  if (link && location.hash === startedAt && !document.querySelector("dialog[open]")) go(link);
}

/** Runs `write` on a click, one at a time, and announces what it returns. */
export function actionButton(label, write, classes = "") {
  const button = h(`button.${classes}`, {
    async onclick() {
      if (button.ariaDisabled || button.closest("[aria-busy=true]")) return;
      button.ariaDisabled = "true";
      const startedAt = location.hash;
      try {
        announce(await write(), startedAt);
      } catch (error) {
        notify(error.message, "bad");
      }
      button.ariaDisabled = null;
      refresh();
    },
  }, label);
  return button;
}

/**
 * Asks before a write. `submit` gets the form's values; if it fails, the dialog stays open and says why.
 * `subject` sets its draft apart from those of other dialogs with this title. The write waits for `ready`.
 */
export function ask({ title, subject, body, confirm, danger = false, ready, submit }) {
  const problem = h("p.note.bad", { role: "alert", hidden: true });
  const button = h(`button.primary.${danger ? "danger" : ""}`, { disabled: Boolean(ready) }, confirm);
  const cancel = h("button", { type: "button", onclick: leave }, "Cancel");
  const content = form("form.stack", send, h("h2", title), body, problem, h("div.row.buttons", cancel, button));
  const typed = draft(content, [title, subject]);
  const dialog = open("dialog", title, content);
  ready?.then(() => (button.disabled = false));
  if (danger) settle(dialog);

  function leave() {
    if (!button.disabled) typed.discard();
    dialog.close();
  }

  async function send(values) {
    button.disabled = true;
    const startedAt = location.hash;
    try {
      const outcome = await submit(values);
      const wasOpen = dialog.open;
      typed.discard();
      dialog.close();
      announce(outcome, wasOpen && startedAt);
      refresh();
    } catch (error) {
      if (dialog.open) fill(problem, error.message).hidden = false;
      else notify(`“${title}” failed. ${error.message}`, "bad");
      button.disabled = false;
      if (error.status === 409) refresh();
    }
  }
}

export function drawer(title, content) {
  const close = h("button.square.bare", { "aria-label": "Close", onclick: () => dialog.close() }, icon("failed"));
  const dialog = open("dialog.drawer", title, h("div.stack", h("div.row.spread", h("h3", title), close), content));
  dialog.addEventListener("click", (event) => {
    if (event.target === dialog && event.offsetX < 0) dialog.close();
  });
}

function open(selector, title, content) {
  const dialog = h(selector, { "aria-label": title, onclose: () => dialog.remove() }, content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

addEventListener("hashchange", () => document.querySelectorAll("dialog").forEach((dialog) => dialog.close()));
