// A part of the page that loads by itself, and shows that it is loading or that it failed.

import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

/** `show(input)` calls `render(input)` if the input or the data has changed. The latest call wins. */
export function region(render, selector = "div") {
  const element = h(`${selector}.region`, h("div.skeleton", h("span.unseen", "Loading")));
  let shown, turn = 0;

  async function show(input = {}) {
    const key = JSON.stringify([input, edition]);
    if (key === shown) return;
    shown = key;
    const mine = ++turn;
    element.setAttribute("aria-busy", "true");
    const content = await render(input).catch((error) => failure(error, () => show(input)));
    if (mine !== turn) return;
    if (content?.role === "alert") shown = undefined;
    keepingFocus(element, () => fill(element, content));
    element.setAttribute("aria-busy", "false");
  }

  return { element, show };
}

let edition = 0;

/** After a write: every region on show loads again. */
export function refresh() {
  edition += 1;
  dispatchEvent(new Event("refresh"));
}

export function failure(error, retry) {
  if (error.status === undefined) reportError(error);
  return h("div.card.state.bad", { role: "alert" },
    icon("alert"),
    h("strong", error.status === 404 ? "Not found" : "This could not be loaded"),
    h("p", error.message),
    error.status !== 404 && h("button", { onclick: retry }, "Try again"));
}

// Without this, a keyboard user would be sent back to the top of the page by each reload.
function keepingFocus(element, replace) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  if (!focused) return replace();
  const name = (control) => control.dataset.key ?? control.ariaLabel ?? control.textContent;
  const namesakes = () => [...element.querySelectorAll("a, button:enabled")].filter((each) => name(each) === name(focused));
  // Where several share a name, the focus could land on the next card's "Approve".
  const unique = namesakes().length === 1;
  replace();
  element.tabIndex = -1;
  ((unique && namesakes()[0]) || element).focus({ preventScroll: true });
}
