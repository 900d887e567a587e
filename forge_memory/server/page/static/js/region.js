// A part of the page that loads by itself, and shows that it is loading or that it failed.

import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

/** `show(input)` calls `render(input)` if the input or the data has changed. The latest call wins. */
export function region(render, selector = "div") {
  const element = h(`${selector}.region`, h("div.skeleton", h("span.unseen", "Loading")));
  let shown, turn = 0, drawn = edition;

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
    if (drawn !== edition) settle(element);
    drawn = edition;
    element.setAttribute("aria-busy", "false");
  }

  return { element, show };
}

const SETTLING_MS = 600;
const settling = new WeakMap();
let edition = 0;

/** Buttons that have just appeared under the pointer take no click, or a double click would decide twice. */
export function settle(element) {
  clearTimeout(settling.get(element));
  element.classList.add("settling");
  settling.set(element, setTimeout(() => element.classList.remove("settling"), SETTLING_MS));
}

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
  // The focus must not land on another card's "Approve".
  const card = (control) => control?.closest("article")?.dataset.key;
  const [unique, before] = [namesakes().length === 1, card(focused)];
  replace();
  element.tabIndex = -1;
  ((unique && card(namesakes()[0]) === before && namesakes()[0]) || element).focus({ preventScroll: true });
}
