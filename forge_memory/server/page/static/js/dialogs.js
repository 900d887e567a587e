// Dialogs, notices, and buttons that write.

import { fill, form, h } from "./dom.js";
import { icon } from "./icons.js";
import { refresh } from "./region.js";

let fields = 0;

export function notify(message, tone = "") {
  const notice = h(`p.${tone}`, message);
  document.getElementById("notices").append(notice);
  setTimeout(() => notice.remove(), tone ? 12000 : 5000);
}

/** Runs `write` on a click, one at a time, and shows the message that it returns. */
export function actionButton(label, write, classes = "") {
  const button = h(`button.${classes}`, {
    async onclick() {
      if (button.ariaDisabled) return;
      button.ariaDisabled = "true";
      try {
        notify(await write());
      } catch (error) {
        notify(error.message, "bad");
      }
      button.ariaDisabled = null;
      refresh();
    },
  }, label);
  return button;
}

/** Asks before a write. `submit` gets the form's values; if it fails, the dialog stays open and says why. */
export function ask({ title, body, confirm, danger = false, submit }) {
  const problem = h("p.note.bad", { role: "alert", hidden: true });
  const button = h(`button.primary.${danger ? "danger" : ""}`, confirm);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const dialog = open("dialog", title, form("form.stack", send, h("h2", title), body, problem, h("div.row.buttons", cancel, button)));

  async function send(values) {
    button.disabled = true;
    try {
      const message = await submit(values);
      dialog.close();
      notify(message);
      refresh();
    } catch (error) {
      fill(problem, error.message).hidden = false;
      button.disabled = false;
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

export function field(label, name, { hint, lines, value = "", code = false, ...attributes } = {}) {
  const id = `field-${++fields}`;
  const shared = { id, name, autocomplete: "off", "aria-describedby": hint && `${id}-hint`, ...attributes };
  const control = lines
    ? h(`textarea.${code ? "code" : ""}`, { rows: lines, ...shared }, value)
    : h("input", { value, ...shared });
  return h("div.field", h("label", { for: id }, label), control, hint && h("p.quiet.small", { id: `${id}-hint` }, hint));
}

function open(selector, title, content) {
  const dialog = h(selector, { "aria-label": title, onclose: () => dialog.remove() }, content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

addEventListener("hashchange", () => document.querySelectorAll("dialog").forEach((dialog) => dialog.close()));
